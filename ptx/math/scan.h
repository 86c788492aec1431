// The scan's arithmetic: what is known of a line, which is a row of A or a column of B. A complex line is read
// three ways: each part alone, and both as one real line of twice the length.
#ifndef SUNZI_PTX_MATH_SCAN_H
#define SUNZI_PTX_MATH_SCAN_H

#include "ptx/math/number.h"
#include "ptx/math/tables.h"

enum { GROUP = 16 }; // the doubles that one thread holds at a time

enum { SUM_BITS = 12 };

// In units of 2^(top - SUM_BITS): ones <= sum |x| and squares >= sum x^2. A term is at most 2^26, so 2^32 of them fit.
struct sums {
    int32_t top; // the largest exponent
    int32_t low; // the exponent of the lowest set bit
    uint64_t ones, squares;
};

SHARED_FN struct sums no_sums(void) {
    struct sums none = {ZERO_EXPONENT, NONFINITE_EXPONENT, 0, 0};
    return none;
}

// Of one part of a group's elements.
SHARED_FN struct sums sum_group(const struct number x[GROUP], int parts, int part) {
    struct sums s = no_sums();
    uint32_t ones = 0;
    uint32_t squares = 0;
    uint32_t lowest = UINT32_MAX; // over ZERO_EXPONENT / 2, so that a zero wraps around to the top
    UNROLL for (int i = part; i < GROUP; i += parts) s.top = max_int(s.top, x[i].exponent);
    UNROLL for (int i = part; i < GROUP; i += parts) {
        uint32_t high = (uint32_t)(x[i].mantissa >> 32);
        uint32_t low = (uint32_t)x[i].mantissa;
        uint32_t below = shift_out(high, s.top + (31 - SUM_BITS) - x[i].exponent);
        ones += below;
        squares += below * below;
        uint32_t bit = x[i].exponent + (low ? -63 : -31) + trailing_zeros(low ? low : high) - ZERO_EXPONENT / 2;
        lowest = bit < lowest ? bit : lowest;
    }
    if (s.top != ZERO_EXPONENT) s.low = (int32_t)lowest + ZERO_EXPONENT / 2;
    s.ones = ones;
    s.squares = squares + 2 * ones + GROUP / parts; // the sum of (below + 1)^2
    return s;
}

// Commutative but not associative, so the order is part of the definition: see sunzi_model_scan_line in the C model.
SHARED_FN struct sums merge_sums(struct sums a, struct sums b) {
    struct sums large = a.top >= b.top ? a : b;
    struct sums small = a.top >= b.top ? b : a;
    int gap = large.top - small.top;
    large.low = min_int(a.low, b.low);
    large.ones += small.ones >> min_int(gap, 63);
    large.squares += (small.squares >> min_int(2 * gap, 63)) + 1;
    return large;
}

enum { ZERO_NORM = ZERO_EXPONENT * OCTAVE, NONFINITE_NORM = NONFINITE_EXPONENT * OCTAVE };

struct line {
    int32_t norm; // a scale at or above the 2-norm, or one of the two values above
    float cosine; // at most |x|_1 / (sqrt(length) norm): the cosine between the magnitudes and the all-ones vector
};

// What holds for some line of a belt.
enum {
    HAS_REAL_PART = 1,
    HAS_IMAGINARY_PART = 2,
    LOPSIDED = 4, // the norms of its two parts are LOPSIDED_OCTAVES or more apart
    MIXES = 8,    // it is neither zero nor a line of a permutation, which has one entry, a power of two
    MASKED = 16,  // it has spikes, which its norm leaves out
};

// At this gap, the moduli that it adds to two paired products cost about as much as four products apart.
enum { LOPSIDED_OCTAVES = 12 };

// The worst case over some lines.
struct belt {
    int32_t norm;  // the largest
    int32_t whole; // the largest norm of a finite line once scaled so that its lowest set bit is 1
    float cosine;  // the smallest, over finite lines that are not zero
    uint32_t flags;
};

SHARED_FN bool is_regular(int32_t norm) { return norm != ZERO_NORM && norm != NONFINITE_NORM; }

// The 1 + f of a scale.
SHARED_FN float scale_fraction(int32_t scale) { return bits_float(0x3f800000U | ((uint32_t)scale & 0xffff) << 7); }

SHARED_FN struct line describe_line(struct sums s, float root_length) {
    struct line line = {s.top == ZERO_EXPONENT ? ZERO_NORM : NONFINITE_NORM, 1};
    if (s.top == ZERO_EXPONENT || s.top == NONFINITE_EXPONENT) return line;
    // Adding 2 in the scale's last place outweighs the truncation and both roundings.
    uint32_t above = (float_bits(sqrtf((float)s.squares)) >> 7) + 2;
    line.norm = (int32_t)above + (s.top - SUM_BITS - 127) * OCTAVE;
    line.cosine = (float)s.ones / (root_length * bits_float(above << 7)) * (1 - 0x1p-20F);
    return line;
}

SHARED_FN struct belt belt_of(struct line line, struct sums s) {
    struct belt belt = {line.norm, 0, line.cosine, 0};
    if (!is_regular(line.norm)) return belt;
    belt.whole = line.norm - s.low * OCTAVE;
    // With top = low every entry that is not zero is 2^top, and `ones` counts them exactly.
    belt.flags = s.top == s.low && s.ones == 1 << SUM_BITS ? 0 : MIXES;
    return belt;
}

SHARED_FN struct belt merge_belts(struct belt a, struct belt b) {
    struct belt belt = {max_int(a.norm, b.norm), max_int(a.whole, b.whole), min_float(a.cosine, b.cosine),
                        a.flags | b.flags};
    return belt;
}

// All that the scan makes of one line.
struct description {
    struct line line[3]; // by reading: see reading_of
    struct belt belt[2]; // with a scale for each part, and with one for both
};

// `s` has the sums of each part. A real line fills in only the first of each.
SHARED_FN struct description describe_parts(const struct sums s[2], int parts, int depth) {
    struct description d;
    d.line[0] = d.line[1] = d.line[2] = describe_line(s[0], sqrtf((float)depth));
    d.belt[0] = d.belt[1] = belt_of(d.line[0], s[0]);
    if (parts == 1) return d;
    const struct sums both = merge_sums(s[0], s[1]);
    d.line[1] = describe_line(s[1], sqrtf((float)depth));
    d.line[2] = describe_line(both, sqrtf(2 * (float)depth));
    d.belt[0] = merge_belts(d.belt[0], belt_of(d.line[1], s[1]));
    d.belt[1] = belt_of(d.line[2], both);
    const int32_t gap = max_int(d.line[0].norm, d.line[1].norm) - min_int(d.line[0].norm, d.line[1].norm);
    d.belt[0].flags |= (d.line[0].norm != ZERO_NORM ? HAS_REAL_PART : 0) |
                       (d.line[1].norm != ZERO_NORM ? HAS_IMAGINARY_PART : 0) |
                       (gap >= LOPSIDED_OCTAVES * OCTAVE ? LOPSIDED : 0);
    return d;
}

// Rebalancing. An operand's profile at a position along k is the largest weight of its entries there.
SHARED_FN int profile_weight(struct number x, int32_t norm) {
    return x.mantissa && is_regular(norm) ? x.exponent - (norm >> 16) : ZERO_EXPONENT;
}

SHARED_FN int balancing_shift(int profile_a, int profile_b) {
    return profile_a == ZERO_EXPONENT || profile_b == ZERO_EXPONENT ? DROPPED : (profile_b - profile_a) >> 1;
}

// The least and greatest shift. A dropped position that is not zero on both sides stretches them without limit.
struct spread {
    int32_t least, greatest;
};

SHARED_FN struct spread no_spread(void) {
    struct spread none = {NONFINITE_EXPONENT, ZERO_EXPONENT};
    return none;
}

SHARED_FN struct spread widen(struct spread s, int profile_a, int profile_b) {
    int shift = balancing_shift(profile_a, profile_b);
    if (shift != DROPPED) s.least = min_int(s.least, shift);
    if (shift != DROPPED || profile_a != profile_b) s.greatest = max_int(s.greatest, shift);
    return s;
}

// Chance alone spreads the shifts by 2 or 3, and undoing that gains less than the second scan costs.
SHARED_FN bool worth_rebalancing(struct spread s) { return s.greatest - s.least >= 4; }

#endif
