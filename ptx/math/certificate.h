// The certificate: the moduli that a tile needs. docs/accuracy.md has the proof.
// Sizes here are relative to the product of a row's and a column's norm. Single-precision operations round alike on the
// host and the GPU, and each bound carries a factor that outweighs them.
#ifndef SUNZI_PTX_MATH_CERTIFICATE_H
#define SUNZI_PTX_MATH_CERTIFICATE_H

#include "ptx/constants.h"
#include "ptx/math/scheme.h"

// A tile's need is a modulus count or one of these.
enum {
    NEED_NOTHING = 0,            // outside the triangle
    NEED_MORE = MOST_MODULI + 1, // no count is certified so far
    NEED_FP64,                   // NaN, Inf or a possible overflow, whatever the count
    NEEDS
};

// What some number of moduli gives A and B.
struct grid {
    int32_t limit[2]; // the scale that a line's norm is brought up to
    float error[2];   // a bound on a grid step, times the growth of the other side's norm, in units of u
};

SHARED_FN float root_length(const struct scheme *s) { return sqrtf((float)s->length); }

// A scale at or above the root of the length. Rounding moves each entry by less than a step, and a norm by less than
// this many.
SHARED_FN int32_t rounding_norm(const struct scheme *s) {
    return (33 - leading_zeros((uint32_t)s->length)) / 2 * OCTAVE;
}

// On a fine grid, rounding adds under 2^-11 of the limit to a norm, which the range allows for. A scaled norm exceeds
// half the limit, so it grows by under 2^-10.
SHARED_FN bool is_fine(const struct scheme *s, int32_t limit) { return limit >= rounding_norm(s) + 11 * OCTAVE; }

// On a coarse grid a norm may double, and the limit is halved to make room. Dithering keeps within that while it adds
// at most half the limit. Below, entries are rounded to nearest, which at most doubles each.
SHARED_FN bool is_dithered(const struct scheme *s, int32_t limit) { return limit >= rounding_norm(s) + OCTAVE; }

#define FINE_GROWTH (1 + 0x1p-9F)
#define COARSE_GROWTH 2.01F

// `whole` is the worst over all of A and of B. An operand that is exact in few bits leaves the rest to the other.
SHARED_FN struct grid make_grid(const struct rules *t, const struct scheme *s, int moduli, const int32_t whole[2]) {
    const struct range range = RANGES[s->paired][moduli];
    struct grid grid = {{range.root, range.root}, {0, 0}};
    UNROLL for (int side = 0; side < 2; side++) {
        const int32_t power = (whole[side] + OCTAVE - 1) / OCTAVE * OCTAVE;
        if (power > range.root || whole[1 - side] <= range.root) continue;
        grid.limit[side] = power;
        grid.limit[1 - side] = range.product - power;
    }
    float growth = FINE_GROWTH;
    UNROLL for (int side = 0; side < 2; side++) {
        if (whole[side] <= grid.limit[side] || is_fine(s, grid.limit[side])) continue;
        grid.limit[side] -= OCTAVE;
        growth = COARSE_GROWTH;
    }
    // A scaled norm exceeds half the limit, so a step is under 2 / limit of it.
    UNROLL for (int side = 0; side < 2; side++) {
        const int exponent = max_int(t->precision + 1 - (grid.limit[side] >> 16), -120);
        grid.error[side] = bits_float((uint32_t)(exponent + 127) << 23) / scale_fraction(grid.limit[side]) * growth;
    }
    return grid;
}

// The power of two that brings a line's norm just under the limit.
SHARED_FN int line_shift(int32_t limit, int32_t norm) { return (limit - norm) >> 16; }

// The same for the split, which scales a line with NaN or Inf away to zero.
SHARED_FN int split_shift(int32_t limit, int32_t norm) {
    return is_regular(norm) ? line_shift(limit, norm) : -2 * NONFINITE_EXPONENT;
}

// What a tile can bear, in units of u.
struct allowance {
    float steps; // the sum of the two grid steps, for the proved bound
    float rms;   // the usual error
};

// No entry's rms error may pass this many u |A||B|, however unlike the likely value its |A||B| is.
#define WORST_RMS 2.4F

// Given a lower bound on |A||B|, and its likely value.
SHARED_FN struct allowance allowance_for(const struct rules *t, const struct scheme *s, float lower, float likely) {
    const float length = (float)s->length;
    const float certain = max_float(lower, 0);
    const float roundings = t->refines ? 3 : 1; // of the result, which the bound of `length` must cover too
    const struct allowance allowed = {(length - roundings) / sqrtf(length) * 0.999F * certain,
                                      min_float(WORST_RMS * certain, t->usual_error * max_float(likely, certain))};
    return allowed;
}

// Against the norms, every tile may have the steps that ordinary data is given.
#define NORM_STEPS 1.5F

// Dithering errs with a variance of a sixth of a step squared, so this is the root of (a^2 + b^2) / 6, at most 9% over.
// The squares themselves could underflow.
SHARED_FN float rms_of_steps(float a, float b) { return (max_float(a, b) + 0.415F * min_float(a, b)) * 0.4083F; }

// Partial sums in FP64 stay under the product of the norms, and our result under 4 times it for each of two products.
enum { LARGEST_NORMS = 1018 };

// Only a line whose norm has at most this exponent has its finite spikes masked.
enum { LARGEST_MASKED_NORM = 500 };

// The exponent of a belt's largest norm, spikes included.
SHARED_FN int reach_of(struct belt belt) {
    return belt.flags & MASKED ? max_int(belt.norm >> 16, LARGEST_MASKED_NORM) : belt.norm >> 16;
}

// A tile's need if that does not depend on the grids, and otherwise 0.
SHARED_FN int plain_need(const struct rules *t, const struct scheme *s, struct belt a, struct belt b) {
    if (a.norm == NONFINITE_NORM || b.norm == NONFINITE_NORM || reach_of(a) + reach_of(b) > LARGEST_NORMS)
        return NEED_FP64;
    if (t->fixed) return s->most;
    return a.norm == ZERO_NORM || b.norm == ZERO_NORM ? FEWEST_MODULI : 0;
}

SHARED_FN bool tile_holds(const struct rules *t, struct grid grid, struct belt a, struct belt b,
                          struct allowance allowed) {
    // A permutation hands on the other operand's very bits, if it takes any.
    if (!(a.flags & b.flags & MIXES) && allowed.steps < INFINITY) allowed.steps = 0;
    if (t->norm_bound) {
        allowed.steps = NORM_STEPS;
        allowed.rms = INFINITY;
    }
    const float step_a = a.whole > grid.limit[0] ? grid.error[0] : 0;
    const float step_b = b.whole > grid.limit[1] ? grid.error[1] : 0;
    return !(step_a + step_b > allowed.steps || rms_of_steps(step_a, step_b) > allowed.rms);
}

// The fewest moduli from which on the tile holds. grids[n] is for n moduli.
SHARED_FN int tile_need(const struct rules *t, const struct scheme *s, const struct grid *grids, struct belt a,
                        struct belt b, struct allowance allowed) {
    if (plain_need(t, s, a, b)) return plain_need(t, s, a, b);
    int need = NEED_MORE;
    for (int n = s->most; n >= FEWEST_MODULI && tile_holds(t, grids[n], a, b, allowed); n--) need = n;
    return need;
}

// First check. Two vectors at angles s and t from the all-ones vector are at most s + t apart, in whatever order their
// entries meet, so |A||B| is at least cos(s + t), for the real part and for the imaginary one.
SHARED_FN float angle_bound(struct belt a, struct belt b) {
    return a.cosine * b.cosine - sqrtf(1 - a.cosine * a.cosine) * sqrtf(1 - b.cosine * b.cosine) - 0x1p-16F;
}

// |A||B| is likely cos s cos t times `agreement`, a sampled correlation of A's and B's magnitudes.
SHARED_FN struct allowance angle_allowance(const struct rules *t, const struct scheme *s, struct belt a, struct belt b,
                                           float agreement) {
    return allowance_for(t, s, angle_bound(a, b), a.cosine * b.cosine * agreement);
}

// For a tile whose errors may be measured against 2^cushion. No tile takes fewer moduli than ordinary data for that.
SHARED_FN struct allowance cushion_allowance(const struct rules *t, const struct scheme *s, struct belt a,
                                             struct belt b, int cushion) {
    enum { LEAST_EXPONENT = -120 };
    const int exponent = min_int(cushion - (a.norm >> 16) - (b.norm >> 16), 0);
    const float size = exponent < LEAST_EXPONENT ? 0 : bits_float((uint32_t)(127 + exponent) << 23);
    return allowance_for(t, s, size * (1 - 0x1p-20F) / (scale_fraction(a.norm) * scale_fraction(b.norm)), 0);
}

// What the second check could show at best, for data whose |A||B| is `fall` bits under that of normal entries, 2 / pi.
SHARED_FN struct allowance hopeful_allowance(const struct rules *t, const struct scheme *s, int fall) {
    return allowance_for(t, s, 0.62F * bits_float((uint32_t)(127 - fall) << 23), 0);
}

// |x| / norm times 2^bias, at most, but no nonzero entry goes under 2^-62.
SHARED_FN float relative_size(struct number x, int32_t norm, int bias) {
    if (!x.mantissa || !is_regular(norm)) return 0;
    uint32_t field = (uint32_t)max_int(x.exponent - (norm >> 16) + bias, -61) + 127;
    float size = bits_float(field << 23 | ((uint32_t)(x.mantissa >> 40) & 0x7fffff));
    return size * ((1 - 0x1p-20F) / scale_fraction(norm));
}

enum { PROBES = 1024, PROBE_ONE = 1024 };

// One product of two entries, each over its line's mean magnitude. It averages PROBE_ONE when they are unrelated.
SHARED_FN int probe_value(const struct scheme *s, struct number x, struct line a, struct number y, struct line b) {
    float first = relative_size(x, a.norm, 0) * root_length(s) / a.cosine;
    float second = relative_size(y, b.norm, 0) * root_length(s) / b.cosine;
    return (int)(min_float(first * second, 32) * PROBE_ONE);
}

// The mean's standard deviation is 0.04 on normal data, so 0.12 keeps chance from costing a modulus.
SHARED_FN float agreement_of(int sum, int count) {
    return count ? min_float((float)sum / (float)(count * PROBE_ONE) + 0.12F, 1) : 0;
}

// Second check: the product of magnitudes in BF16, scaled by 2^60 a side so that no term overflows or vanishes.
SHARED_FN uint32_t magnitude(struct number x, int32_t norm) { return float_bits(relative_size(x, norm, 60)) >> 16; }

// A lower bound on |A||B| from a sum of magnitudes that the tensor cores made.
SHARED_FN float magnitude_bound(const struct scheme *s, float sum) {
    // An addition in FP32 errs upward by under 2^-22 of the sum, and by no more than the term that it adds.
    const float lower = sum * 0x1p-120F * max_float(1 - (float)s->length * 0x1p-22F, 0.49F);
    return lower - root_length(s) * 0x1p-117F; // less what the floor on magnitudes added
}

// `least` is a tile's smallest nonzero sum of magnitudes, or infinity: a zero sum has no nonzero term, and is exact.
SHARED_FN struct allowance product_allowance(const struct rules *t, const struct scheme *s, float least) {
    const struct allowance any = {INFINITY, INFINITY};
    return least == INFINITY ? any : allowance_for(t, s, magnitude_bound(s, least), 0);
}

#endif
