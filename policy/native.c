#include "policy/native.h"

#include <sys/param.h>

static const double NATIVE_FIXED = 5e-6; // seconds a call, fitted to `sunzi bench` on an H100 and an H200
// At the break-even count, the multiply stage takes this share of the time, at a size of about 4096.
static const double MULTIPLY_SHARE = 0.75;
enum { HIGHEST_BREAK_EVEN = 1000 };

// What the libraries' LAPACK routines take beside their flops, and what they hand to cuBLAS. BLAS has zeros.
static const struct library_routine {
    double seconds_a_column;       // of k, whose steps wait for each other
    double batch_seconds_a_column; // the same for a batch, whose members take each step together
    double fp64_share;             // of the flops, which its own kernels do at SHARE_ORDER; a batch's do them all
    double efficiency;             // of the other flops, against a large emulated product; 0 if there are none
} library_routines[SUNZI_FORMS] = {
    // clang-format off
    [SUNZI_FORM_POTRF] = {.seconds_a_column = 0.3e-6, .batch_seconds_a_column = 0.3e-6, .fp64_share = 1},
    [SUNZI_FORM_POTRS] = {.fp64_share = 0.023, .efficiency = 0.8},
    [SUNZI_FORM_POTRI] = {.seconds_a_column = 1.0e-6, .fp64_share = 0.101, .efficiency = 0.3},
    [SUNZI_FORM_TRTRI] = {.seconds_a_column = 0.5e-6, .fp64_share = 0.171, .efficiency = 0.3},
    [SUNZI_FORM_GETRF] = {.seconds_a_column = 3.8e-6, .batch_seconds_a_column = 0.5e-6, .fp64_share = 0.032,
                          .efficiency = 0.3},
    [SUNZI_FORM_GETRS] = {.fp64_share = 0.022, .efficiency = 0.8},
    [SUNZI_FORM_GETRI] = {.fp64_share = 1},
    [SUNZI_FORM_GEQRF] = {.seconds_a_column = 9.5e-6, .fp64_share = 0.045, .efficiency = 0.17},
    [SUNZI_FORM_ORGQR] = {.seconds_a_column = 1.5e-6, .fp64_share = 0.045, .efficiency = 0.17},
    [SUNZI_FORM_ORMQR] = {.seconds_a_column = 1.5e-6, .fp64_share = 0.045, .efficiency = 0.17},
    // clang-format on
};

// A routine keeps blocks of a fixed width for itself, so its share falls as 1 / k.
static const double SHARE_ORDER = 4096;
static const double COMPLEX_STEP = 1.3; // how much longer a complex column takes
// Ordinary data takes 14 moduli. A complex multiply-add is four real ones, and takes two products for each of 15.
static const double INT8_OPERATIONS_A_FLOP[2] = {14, 2 * 15 / 4.0};

static const struct library_routine *routine_of(const struct sunzi_shape *shape) {
    return &library_routines[sunzi_form_of(shape->routine)];
}

static double waiting_time(const struct sunzi_shape *shape) {
    const struct library_routine *routine = routine_of(shape);
    const double seconds = shape->batch > 1 ? routine->batch_seconds_a_column : routine->seconds_a_column;
    return (double)shape->k * seconds * (shape->is_complex ? COMPLEX_STEP : 1);
}

static double computing_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return sunzi_flops(shape) / card->fp64_rate;
}

static double moving_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return sunzi_bytes(shape) / card->bandwidth;
}

bool sunzi_is_memory_bound(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return moving_time(card, shape) >= waiting_time(shape) + computing_time(card, shape);
}

static double time_with(const struct sunzi_card *card, const struct sunzi_shape *shape, double computing) {
    return NATIVE_FIXED + MAX(moving_time(card, shape), waiting_time(shape) + computing);
}

double sunzi_native_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return time_with(card, shape, computing_time(card, shape));
}

double sunzi_forwarded_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    const struct library_routine *routine = routine_of(shape);
    if (routine->efficiency == 0 || shape->batch > 1) return sunzi_native_time(card, shape);
    const double share = MIN(routine->fp64_share * SHARE_ORDER / (double)shape->k, 1);
    const double large_rate = MULTIPLY_SHARE * card->int8_rate / INT8_OPERATIONS_A_FLOP[shape->is_complex];
    const double inner_rate = MAX(routine->efficiency * large_rate, card->fp64_rate);
    return time_with(card, shape, sunzi_flops(shape) * (share / card->fp64_rate + (1 - share) / inner_rate));
}

int sunzi_break_even(double int8_rate, double fp64_rate, int usual_moduli) {
    double count = MULTIPLY_SHARE * int8_rate / fp64_rate;
    if (count > HIGHEST_BREAK_EVEN) return HIGHEST_BREAK_EVEN;
    return count < usual_moduli + 1 ? usual_moduli + 1 : (int)count;
}
