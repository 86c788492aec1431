// The arithmetic of QR's panel, which the kernels and the C model share. A column's reflector is H = I - tau v v', as
// in LAPACK. It takes the column's entries x under the diagonal to zero, and its diagonal entry alpha to a real beta.
//
// One pass over the rows gives x' x and each x' a, so a column needs only one exchange. Each share first scales its x
// by a power of two, so that x' x neither overflows nor underflows, and x' a is about as large as a.
#ifndef SUNZI_PTX_LAPACK_QR_H
#define SUNZI_PTX_LAPACK_QR_H

#include "ptx/lapack/panel.h"
#include "ptx/math/number.h"

// QR of a panel, as LAPACK's GEQR2.
struct qr_panel {
    struct panel panel;
    struct sunzi_view tau; // the panel's own
};

// A level is an exponent, counted from the least subnormal number's. Were a subnormal x not scaled up to 1, its terms
// in x' a would underflow.
enum { ALL_ZERO = 0, FRACTION_LEVELS = 52, FIELD_OF_ONE = 1023, LEVEL_OF_ONE = FIELD_OF_ONE + FRACTION_LEVELS };

// A huge x is scaled further down, to a norm under 1 even with 2^31 parts, so that x' a stays under the norm of a.
enum { HUGE_FIELD = FIELD_OF_ONE + 512, HEADROOM_LEVELS = 17 };

SHARED_FN int level_of(struct value x) {
    const uint64_t re = double_bits(x.re) << 1 >> 1;
    const uint64_t im = double_bits(x.im) << 1 >> 1;
    const uint64_t larger = re > im ? re : im;
    const int field = (int)(larger >> FRACTION_LEVELS);
    if (field) return field + FRACTION_LEVELS + (field > HUGE_FIELD ? HEADROOM_LEVELS : 0);
    return larger >> 32 ? 64 - leading_zeros((uint32_t)(larger >> 32)) : 32 - leading_zeros((uint32_t)larger);
}

// Zero where it would not be normal.
SHARED_FN double power_of_two(int exponent) { return bits_double((uint64_t)max_int(exponent + FIELD_OF_ONE, 0) << 52); }

// In two steps if the power is not normal.
SHARED_FN struct value times_power_of_two(int parts, struct value x, int exponent) {
    const int normal = min_int(max_int(exponent, 1 - FIELD_OF_ONE), FIELD_OF_ONE);
    if (normal != exponent) x = times_real(parts, x, power_of_two(exponent - normal));
    return times_real(parts, x, power_of_two(normal));
}

SHARED_FN struct value scaled_to(int parts, struct value x, int level) {
    return times_power_of_two(parts, x, LEVEL_OF_ONE - level);
}

// sum + conj(x) a.
SHARED_FN struct value add_dot_term(int parts, struct value sum, struct value x, struct value a) {
    return subtract_product(parts, sum, negated(conjugated(x)), a);
}

// Over some rows, with x scaled to `level`: x' x, and x' a for one column a.
struct dots {
    double square;
    struct value cross;
    int32_t level;
};

SHARED_FN struct dots no_dots(int level) {
    const struct dots none = {0, {0, 0}, level};
    return none;
}

enum { SHARES_AT_ONCE = 4 * WARP_SIZE }; // that are brought to one level and added

// The level of `low` is no higher.
SHARED_FN struct dots add_lower_dots(int parts, struct dots sum, struct dots low) {
    const double scale = power_of_two(low.level - sum.level);
    sum.square = fma(low.square, power_of_two(2 * (low.level - sum.level)), sum.square);
    sum.cross.re = fma(low.cross.re, scale, sum.cross.re);
    if (parts == 2) sum.cross.im = fma(low.cross.im, scale, sum.cross.im);
    return sum;
}

SHARED_FN struct dots merge_dots(int parts, struct dots x, struct dots y) {
    return add_lower_dots(parts, x.level < y.level ? y : x, x.level < y.level ? x : y);
}

struct reflector {
    double beta;
    struct value tau;
    struct value scale; // v is this times x, scaled to `level`
    int32_t level;
    struct value weight; // H' takes v times this off the column a
};

// `top` is the entry of a in alpha's row.
SHARED_FN struct reflector reflector_of(int parts, struct value alpha, struct value top, struct dots dots) {
    struct reflector h = {alpha.re, {0, 0}, {0, 0}, LEVEL_OF_ONE, {0, 0}};
    if (dots.level == ALL_ZERO && is_zero_value(value_of(0, alpha.im))) return h;
    dots = merge_dots(parts, dots, no_dots(level_of(alpha)));
    alpha = scaled_to(parts, alpha, dots.level);
    const double norm = sqrt(add_dot_term(parts, value_of(dots.square, 0), alpha, alpha).re);
    const double beta = negated_if(!(double_bits(alpha.re) >> 63), norm);
    const struct value gap = value_of(alpha.re - beta, alpha.im); // at least `norm`, with no cancellation
    h.beta = times_power_of_two(1, value_of(beta, 0), dots.level - LEVEL_OF_ONE).re;
    h.tau = value_of(-gap.re / beta, parts == 2 ? -gap.im / beta : 0);
    h.scale = reciprocal_of(parts, gap);
    h.level = dots.level;
    h.weight = times(parts, conjugated(h.tau), add_dot_term(parts, top, h.scale, dots.cross));
    return h;
}

SHARED_FN struct value reflector_entry(int parts, struct value x, struct value scale, int level) {
    return times(parts, scaled_to(parts, x, level), scale);
}

#endif
