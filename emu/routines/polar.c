// The unitary factor of a polar decomposition. Each step keeps X's singular vectors, and moves its values towards 1.
//
// A weighted Halley step, as in the QDWH of Nakatsukasa, Bai and Gygi, raises the small values a thousandfold. It takes
// a Cholesky factorisation and two solves, which are slow beside products. So once few values are small, the scaled
// Newton-Schulz steps of Chen and Chow take over.
#include "emu/routines/svd.h"

// A Halley step maps x to x (a + b x^2) / (1 + c x^2), with b = (a - 1)^2 / 4 and c = a + b - 1. That keeps [0, 1], and
// maps all of it from 1/8000 on to over HALLEY_LOW. A larger `a` would leave errors that the polish cannot remove.
static const double HALLEY_A = 1025;
static const double HALLEY_B = 262144;
static const double HALLEY_C = 263168;
static const double HALLEY_LOW = 0.12;

struct iteration {
    struct sunzi_view x, spare, square; // the first two change places
};

double sunzi_norm_of(struct walk *walk, struct sunzi_view x, double factor, double usual) {
    const size_t stacked = walk->stacked;
    double *norms = stack_doubles(walk, x.columns);
    double *whole = stack_doubles(walk, 1);
    add_column_norms(walk, (struct column_norms){x, factor, NULL, norms});
    add_column_norms(walk, (struct column_norms){column_at(norms, x.columns), 1, NULL, whole});
    double norm = usual;
    sunzi_look(walk, &norm, whole, sizeof norm);
    walk->stacked = stacked;
    return norm;
}

// The Frobenius norm of (X' X)^2 is the 2-norm's fourth power, or up to sqrt(n) times that.
static double bound_on_norm(struct walk *walk, const struct iteration *it) {
    sunzi_copy(walk, shifted_gram(walk, 1, it->x, 0, it->square), it->spare);
    return sqrt(sqrt(sunzi_norm_of(walk, shifted_gram(walk, 1, it->spare, 0, it->square), 1, 1)));
}

// Returns the sum of 1 / (1 + c x^2) over the values that X had, which counts those under about 1/500. The noise is as
// large as a rounding error. It gives a singular X, whose zeros no step could raise, some values to start from.
static double halley_step(struct walk *walk, const struct iteration *it, uint32_t seed, double usual_small) {
    const double order = (double)it->x.rows;
    const size_t stacked = walk->stacked;
    int32_t *info = sunzi_stack_bytes(walk, sizeof *info);
    // I + c X' X = L L'
    const struct sunzi_view l = lower(shifted_gram(walk, HALLEY_C, it->x, 1, it->square));
    sunzi_walk_cholesky(walk, &(struct sunzi_system){.a = hermitian_lower(l), .info = info, .info_count = 1});
    // Y = X L'^-1
    sunzi_copy(walk, it->x, it->spare);
    sunzi_trsm(walk, ONE, conjugate(l), transposed(it->spare));
    const double norm = sunzi_norm_of(walk, it->spare, 1, sqrt((order - usual_small) / HALLEY_C));
    // X = b / c X + (a - b / c) Y L^-1
    sunzi_trsm(walk, scalar_of(HALLEY_A - HALLEY_B / HALLEY_C), transposed(l), transposed(it->spare));
    add_blending(walk, (struct blending){it->spare, it->x, HALLEY_B / HALLEY_C, 2 * ROUNDOFF / sqrt(order), seed});
    walk->stacked = stacked;
    return order - HALLEY_C * norm * norm;
}

// Steps for values between `low` and 1. Returns whether X became unitary, which it does not if some were far lower.
static bool newton_schulz(struct walk *walk, struct iteration *it, double low) {
    enum { MOST_STEPS = 32 };
    const double LAST_DEFECT = 0x1p-27; // a step squares it
    const double ARRIVED = 1 - 0x1p-16;
    const double LOWEST = 0x1p-7; // a step maps 1 to the new `low`, and so magnifies its errors by the reciprocal
    for (int step = 0; step < MOST_STEPS && !walk->stopped; step++) {
        // D = I - X' X
        const struct sunzi_view d = shifted_gram(walk, -1, it->x, 1, it->square);
        const double defect = sunzi_norm_of(walk, d, 1, (1 - low) * sqrt((double)d.rows));
        const double proved_low = defect < 1 ? sqrt(1 - defect) : 0;
        low = low > ARRIVED && sunzi_has_data(walk) ? proved_low : MAX(low, proved_low);
        if (low < LOWEST) return false;
        // X = s X (3 I - s^2 X' X) / 2, for the scale that gives `low` and 1 the same image
        const double s = defect <= LAST_DEFECT ? 1 : sqrt(3 / (1 + low + low * low));
        sunzi_multiply_add(walk, scalar_of(s * s * s / 2), scalar_of(s * (3 - s * s) / 2),
                           (struct operands){it->x, d, it->x, it->spare});
        *it = (struct iteration){it->spare, it->x, it->square};
        if (defect <= LAST_DEFECT) return true;
        low = s * low * (3 - s * s * low * low) / 2;
    }
    return false;
}

// A few small values are first taken to be evenly spaced, as a random matrix's are. The least of k is then about 3 / k
// after the step, and seldom under an eighth of that. If that proves wrong, Halley steps go on until none is small.
static bool iterate(struct walk *walk, struct iteration *it, double usual_small) {
    enum { MOST_HALLEY_STEPS = 12 }; // seven raise the noise's least value
    const double FEW = 32;
    const double NONE = 0.5;
    const double LOW_TIMES_COUNT = 0.4;
    double tolerated = FEW;
    for (uint32_t step = 0; step < MOST_HALLEY_STEPS && !walk->stopped; step++) {
        const double small = halley_step(walk, it, step, step ? 0 : usual_small);
        if (!isfinite(small)) return false;
        if (small > tolerated) continue;
        if (newton_schulz(walk, it, MIN(HALLEY_LOW, LOW_TIMES_COUNT / MAX(small, 1)))) return true;
        tolerated = NONE;
    }
    return false;
}

void sunzi_polar_factor(struct walk *walk, struct sunzi_view x, const struct sunzi_view spares[2], double usual_small) {
    struct iteration it = {x, spares[0], spares[1]};
    const double bound = bound_on_norm(walk, &it);
    if (bound == 0) {
        sunzi_set_identity(walk, x, 0);
        return;
    }
    scale_into(walk, x, 1 / bound, x);
    if (!iterate(walk, &it, usual_small)) sunzi_find(walk, SUNZI_FAILED_CHECK);
    if (it.x.at.data != x.at.data) sunzi_copy(walk, it.x, x);
}
