#include "policy/native.h"

#include <math.h>
#include <sys/param.h>

static const double NATIVE_FIXED = 5e-6; // seconds a call, fitted to `sunzi bench` on an H100 and an H200
// At the break-even count, the multiply stage takes this share of the time, at a size of about 4096.
static const double MULTIPLY_SHARE = 0.75;
enum { HIGHEST_BREAK_EVEN = 1000 };

// What the libraries' LAPACK routines take beside their flops, and what they hand to cuBLAS. BLAS has zeros. The times
// and rates are fitted to `sunzi bench` on an H200.
static const struct library_routine {
    double seconds_a_column; // of k, whose steps wait for each other
    double growth;           // of that, for each unit of the square root of m
    double batch_rate;       // the most flops a second of one multiprocessor in a batch, or 0 for no such limit
    double fp64_share;       // of the flops, which its own kernels do at SHARE_ORDER; a batch's do them all
    double efficiency;       // of the other flops, against a large emulated product; 0 if there are none
} library_routines[SUNZI_FORMS] = {
    // clang-format off
    [SUNZI_FORM_POTRF] = {.seconds_a_column = 0.33e-6, .batch_rate = 42e9, .fp64_share = 1},
    [SUNZI_FORM_POTRS] = {.batch_rate = 9e9, .fp64_share = 0.023, .efficiency = 0.8},
    [SUNZI_FORM_POTRI] = {.growth = 0.037e-6, .fp64_share = 0.101, .efficiency = 0.3},
    [SUNZI_FORM_TRTRI] = {.growth = 0.030e-6, .fp64_share = 0.171, .efficiency = 0.3},
    [SUNZI_FORM_GETRF] = {.seconds_a_column = 1.15e-6, .growth = 0.029e-6, .batch_rate = 8e9, .fp64_share = 0.032,
                          .efficiency = 0.2},
    [SUNZI_FORM_GETRS] = {.batch_rate = 9e9, .fp64_share = 0.022, .efficiency = 0.8},
    [SUNZI_FORM_GETRI] = {.batch_rate = 9e9, .fp64_share = 1},
    [SUNZI_FORM_GEQRF] = {.seconds_a_column = 1.7e-6, .growth = 0.06e-6, .fp64_share = 0.045, .efficiency = 0.12},
    [SUNZI_FORM_ORGQR] = {.seconds_a_column = 0.77e-6, .fp64_share = 0.045, .efficiency = 0.12},
    [SUNZI_FORM_ORMQR] = {.seconds_a_column = 0.62e-6, .fp64_share = 0.045, .efficiency = 0.12},
    // clang-format on
};

// A routine keeps blocks of a fixed width for itself, so its share falls as 1 / k.
static const double SHARE_ORDER = 4096;
static const double COMPLEX_STEP = 1.2; // how much longer a complex column takes
// Ordinary data takes 14 moduli. The libraries' thin products go by digits, so complex ones gain no more.
static const double INT8_OPERATIONS_A_FLOP = 14;

// The spectral routines, whose reductions are half bound by memory. SYEVD is fitted to times on an H200. The other
// rows rest on a few times each, and are set low, which leans to forwarding.
static const struct spectral_routine {
    struct library_routine steps; // with no vectors
    double seconds_a_vector;      // more for each of the k, when any are wanted
    double passes;                // of a matrix-vector product over the block that is left, at each step
    // Of iterations that sunzi_flops leaves out, in units of k^3 real ones. With no vectors there are half as many.
    double iteration_flops, iteration_bytes;
} spectral_routines[SUNZI_FORMS] = {
    // clang-format off
    [SUNZI_FORM_SYEVD] = {{.seconds_a_column = 4e-6, .growth = 0.14e-6, .fp64_share = 0.12, .efficiency = 0.17},
                          .seconds_a_vector = 1e-6, .passes = 1},
    [SUNZI_FORM_SYGVD] = {{.seconds_a_column = 5e-6, .growth = 0.14e-6, .fp64_share = 0.09, .efficiency = 0.2},
                          .seconds_a_vector = 1e-6, .passes = 1},
    [SUNZI_FORM_SYEVJ] = {{.seconds_a_column = 40e-6}, .iteration_flops = 100, .iteration_bytes = 35},
    [SUNZI_FORM_SYGVJ] = {{.seconds_a_column = 40e-6}, .iteration_flops = 100, .iteration_bytes = 35},
    [SUNZI_FORM_GESVD] = {{.seconds_a_column = 35e-6, .fp64_share = 0.2, .efficiency = 0.17},
                          .seconds_a_vector = 40e-6, .passes = 2},
    [SUNZI_FORM_GESVDJ] = {{.seconds_a_column = 30e-6}, .iteration_flops = 250, .iteration_bytes = 70},
    [SUNZI_FORM_GESVDP] = {{.seconds_a_column = 23e-6, .fp64_share = 0.05, .efficiency = 0.3},
                           .seconds_a_vector = 6e-6, .passes = 1, .iteration_flops = 25},
    // clang-format on
};

static const struct spectral_routine *spectral_of(const struct sunzi_shape *shape) {
    return &spectral_routines[sunzi_form_of(shape->routine)];
}

static double parts_of(const struct sunzi_shape *shape) { return shape->is_complex ? 2 : 1; }

// The entries that matrix-vector products read, which no faster GEMM helps.
static double streamed_entries(const struct sunzi_shape *shape) {
    const double k = (double)shape->k, longer = (double)MAX(shape->m, shape->n);
    return spectral_of(shape)->passes * (double)shape->batch * (longer * k * k / 2 - k * k * k / 6);
}

static double streamed_flops(const struct sunzi_shape *shape) {
    return 2 * parts_of(shape) * parts_of(shape) * streamed_entries(shape);
}

static double iterated_cubes(const struct sunzi_shape *shape) {
    const double k = (double)shape->k;
    return (double)shape->batch * k * k * k / (shape->vectors ? 1 : 2);
}

static double library_flops(const struct sunzi_shape *shape) {
    if (!sunzi_is_spectral(shape->routine)) return sunzi_flops(shape);
    const double iterated = spectral_of(shape)->iteration_flops * iterated_cubes(shape);
    return sunzi_flops(shape) + parts_of(shape) * parts_of(shape) * iterated;
}

// What a spectral routine spends beside its steps and its flops. A batch is given its traffic alone.
static double spectral_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    if (!sunzi_is_spectral(shape->routine)) return 0;
    const struct spectral_routine *routine = spectral_of(shape);
    const double bytes = sizeof(double) * streamed_entries(shape) + routine->iteration_bytes * iterated_cubes(shape);
    const double steps = shape->vectors && shape->batch == 1 ? (double)shape->k : 0;
    return parts_of(shape) * bytes / card->bandwidth +
           steps * routine->seconds_a_vector * (shape->is_complex ? COMPLEX_STEP : 1);
}

static const struct library_routine *routine_of(const struct sunzi_shape *shape) {
    if (sunzi_is_spectral(shape->routine)) return &spectral_of(shape)->steps;
    return &library_routines[sunzi_form_of(shape->routine)];
}

static double waiting_time(const struct sunzi_shape *shape) {
    const struct library_routine *routine = routine_of(shape);
    if (shape->batch > 1) return 0; // its members fill the waits
    const double seconds = routine->seconds_a_column + routine->growth * sqrt((double)shape->m);
    return (double)shape->k * seconds * (shape->is_complex ? COMPLEX_STEP : 1);
}

static double computing_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    const double batch_rate = shape->batch > 1 ? routine_of(shape)->batch_rate * card->multiprocessors : 0;
    const double rate =
        batch_rate > 0 ? MIN(batch_rate * parts_of(shape) * parts_of(shape), card->fp64_rate) : card->fp64_rate;
    return library_flops(shape) / rate;
}

static double moving_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return sunzi_bytes(shape) / card->bandwidth;
}

bool sunzi_is_memory_bound(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return moving_time(card, shape) >= waiting_time(shape) + computing_time(card, shape);
}

static double time_with(const struct sunzi_card *card, const struct sunzi_shape *shape, double computing) {
    return NATIVE_FIXED + MAX(moving_time(card, shape), waiting_time(shape) + spectral_time(card, shape) + computing);
}

double sunzi_native_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return time_with(card, shape, computing_time(card, shape));
}

// A spectral routine's inner products are many and small, so their rate falls with the order.
static double efficiency_of(const struct sunzi_shape *shape) {
    static const double FULL_RATE_ORDER = 8192;
    const double efficiency = routine_of(shape)->efficiency;
    return sunzi_is_spectral(shape->routine) ? efficiency * MIN((double)shape->k / FULL_RATE_ORDER, 1) : efficiency;
}

double sunzi_forwarded_time(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    const struct library_routine *routine = routine_of(shape);
    if (routine->efficiency == 0 || shape->batch > 1) return sunzi_native_time(card, shape);
    const double share = MIN(routine->fp64_share * SHARE_ORDER / (double)shape->k, 1);
    const double large_rate = MULTIPLY_SHARE * card->int8_rate / INT8_OPERATIONS_A_FLOP;
    const double inner_rate = MAX(efficiency_of(shape) * large_rate, card->fp64_rate);
    const double streamed = streamed_flops(shape), blocked = library_flops(shape) - streamed;
    return time_with(card, shape, (streamed + blocked * share) / card->fp64_rate + blocked * (1 - share) / inner_rate);
}

int sunzi_break_even(double int8_rate, double fp64_rate, int usual_moduli) {
    double count = MULTIPLY_SHARE * int8_rate / fp64_rate;
    if (count > HIGHEST_BREAK_EVEN) return HIGHEST_BREAK_EVEN;
    return count < usual_moduli + 1 ? usual_moduli + 1 : (int)count;
}
