// From a double to an integer on the grid, to its residues, and from an INT32 sum back to a residue.
#ifndef SUNZI_PTX_MATH_RESIDUE_H
#define SUNZI_PTX_MATH_RESIDUE_H

#include "ptx/math/scan.h"

// Under this limit, every integer fits its eight digits at offset 0.
enum { NARROW_LIMIT = 62 * OCTAVE };

// 256^offset times the sum of eight signed bytes d_j 256^j.
struct digits {
    uint32_t low, high;
    int32_t offset;
};

// Rounding to nearest errs alike on entries that share their low bits, so the errors of a dot product can pile up.
// Adding a scrambled fraction and then truncating is unbiased on any data, and leaves an exact entry exact.
struct dither {
    uint32_t key, factor;
};

// The key comes from the line's sums and not from its number, so equal lines give equal results, in A or in B.
// Without `scrambled` the fraction is one half.
SHARED_FN struct dither dither_of(struct line line, bool scrambled) {
    const uint32_t key = pick(float_bits(line.cosine) + ((uint32_t)line.norm << 16), UINT32_MAX);
    const struct dither d = {key, scrambled ? 0x85ebca77U : 0};
    return d;
}

// In units of 2^-32, for double number `at` of the line.
SHARED_FN uint32_t dither_fraction(struct dither d, uint32_t at) {
    const uint32_t x = d.key + at * 0x9e3779b1U;
    return (x ^ x >> 16) * d.factor + 0x80000000U;
}

// |x| 2^shift + fraction 2^-32, truncated, with the sign of x. Unless `wide`, it must be under 2^62.
SHARED_FN struct digits to_digits(struct number x, int shift, uint32_t fraction, bool wide) {
    const int top = x.exponent + shift;
    const int offset = wide && top > 61 ? (top - 54) >> 3 : 0;
    // At least 2, and at most 9 when there is an offset, so no set bit is lost then.
    const uint32_t drop = 63 - top + 8 * offset;
    const uint32_t rest = (uint32_t)wide_right(x.mantissa, drop - 32) | (uint32_t)wide_left(x.mantissa, 32 - drop);
    const uint64_t integer = wide_right(x.mantissa, drop) + (((uint64_t)rest + fraction) >> 32);
    const uint64_t bias = twice_over(digit_bias(x.negative));
    const uint64_t bytes = (integer + bias) ^ bias;
    struct digits d = {(uint32_t)bytes, (uint32_t)(bytes >> 32), offset};
    return d;
}

// A number congruent to the digits' value.
SHARED_FN int32_t fold_digits(struct digits d, uint32_t low_weights, uint32_t high_weights) {
    return dot4(d.low, low_weights, dot4(d.high, high_weights, 0));
}

// The residue of a folded number to which the modulus's `lift` has been added. The reciprocal errs upward by under
// 2^-23 / p, which less than 2^23 times over cannot take the quotient to the next integer.
// Residues lie in [0, p): unsigned operands make the tensor cores draw less power, which on Hopper is 1% more speed.
SHARED_FN uint32_t lifted_residue(int32_t lifted, const struct modulus *p) {
    return small_remainder((uint32_t)lifted, p->divisor, p->reciprocal);
}

// From an element's folded parts. A complex one has two planes, re + s im and re - s im.
SHARED_FN uint32_t plane_residue(const int32_t *folded, int parts, int plane, const struct modulus *p) {
    const int32_t x = parts == 1 ? folded[0] : plane ? folded[0] - folded[1] : folded[0] + folded[1];
    return lifted_residue(x + p->lift, p);
}

// 2^15 * 255^2 < 2^31.
enum { LONGEST_SUM = 1 << 15 };

SHARED_FN uint32_t sum_residue(uint32_t x, const struct modulus *p) {
    return lifted_residue(mixed_dot4(x, p->window.weights[0][0], p->lift), p);
}

// Four sums modulo p, a byte each. The bytes of `a` and `b` are under p.
SHARED_FN uint32_t add_residues(uint32_t a, uint32_t b, uint32_t p) {
    const uint32_t each = 0x01010101;
    uint32_t raised = a + (256 - p) * each;
    uint32_t wraps = ((raised & b) + ((raised ^ b) >> 1 & 0x7f * each)) >> 7 & each; // the top bit of the mean
    return a + b - wraps * p;
}

#endif
