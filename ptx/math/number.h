// A double taken apart, so that the scan and the split need no FP64 instruction.
#ifndef SUNZI_PTX_MATH_NUMBER_H
#define SUNZI_PTX_MATH_NUMBER_H

#include "ptx/base/portable.h"

// Finite exponents lie within +-1074, and a rebalancing shift within +-1100, so these two stand well clear.
enum { ZERO_EXPONENT = -8192, NONFINITE_EXPONENT = 8192 };

// In place of a shift: the other operand is zero all along this position, so the entry cannot matter.
enum { DROPPED = 1 << 14 };

// mantissa * 2^(exponent - 63). The mantissa's top bit is set unless the number is zero, and its low 11 bits are clear.
struct number {
    uint64_t mantissa;
    int32_t exponent;
    bool negative;
};

// The upper word of a double, without its sign.
SHARED_FN uint32_t upper_size(uint64_t bits) { return (uint32_t)(bits >> 32) & 0x7fffffff; }

// The exponent field less 1, which is under NORMAL_FIELDS unless the number is zero, subnormal or not finite.
SHARED_FN uint32_t lowered_field(uint64_t bits) { return ((uint32_t)(bits >> 52) & 0x7ff) - 1; }
enum { NONFINITE_FIELD = 0x7ff, NORMAL_FIELDS = NONFINITE_FIELD - 1 };

SHARED_FN struct number unpack_normal(uint64_t bits) {
    struct number x = {bits << 11 | (uint64_t)1 << 63, (int32_t)lowered_field(bits) - 1022, (bool)(bits >> 63)};
    return x;
}

SHARED_FN struct number unpack(uint64_t bits) {
    struct number x = unpack_normal(bits);
    const bool is_zero = !(bits << 1); // zeros are common, so they take no branch
    x.mantissa = is_zero ? 0 : x.mantissa;
    x.exponent = is_zero ? ZERO_EXPONENT : x.exponent == 1024 ? NONFINITE_EXPONENT : x.exponent;
    if (x.exponent != -1023) return x;
    const uint64_t fraction = x.mantissa << 1;
    const uint32_t high = (uint32_t)(fraction >> 32);
    const int zeros = leading_zeros(high ? high : (uint32_t)fraction) + (high ? 0 : 32);
    x.mantissa = fraction << (zeros & 63);
    x.exponent = -1023 - zeros;
    return x;
}

// unpack(bits).exponent, with no branch.
SHARED_FN int exponent_of(uint64_t bits) {
    const int field = (int)(upper_size(bits) >> 20);
    const int zeros = upper_size(bits) ? leading_zeros(upper_size(bits)) : 32 + leading_zeros((uint32_t)bits);
    const int small = bits << 1 ? -1011 - zeros : ZERO_EXPONENT;
    return field == NONFINITE_FIELD ? NONFINITE_EXPONENT : field ? field - 1023 : small;
}

// A number's height is its exponent and 7 bits of its fraction, in one integer that orders as the magnitudes do.
enum { HEIGHT_BITS = 7, ZERO_HEIGHT = ZERO_EXPONENT * 128, NONFINITE_HEIGHT = NONFINITE_EXPONENT * 128 };

SHARED_FN int32_t height_of(struct number x) { return x.exponent * 128 + (int32_t)(x.mantissa >> 56 & 127); }

// From the middle of the height's range.
SHARED_FN struct number number_of_height(int32_t height) {
    const uint64_t mantissa = (uint64_t)((height & 127) * 2 + 257) << 55;
    const struct number x = {height == ZERO_HEIGHT ? 0 : mantissa, height >> HEIGHT_BITS, false};
    return x;
}

#define DIGIT_BIAS 0x80808080U

// Adding 128 to each byte and taking it off again without a borrow turns two's complement into signed digits. With the
// complement of that bias, the same two steps also negate.
SHARED_FN uint32_t digit_bias(bool negative) { return negative ? ~DIGIT_BIAS : DIGIT_BIAS; }

SHARED_FN uint64_t twice_over(uint32_t word) { return (uint64_t)word << 32 | word; }

// A's entries take 2^shift and B's 2^-shift, which leaves every product as it was.
SHARED_FN struct number rebalanced(struct number x, int shift, int side) {
    if (x.exponent == ZERO_EXPONENT || x.exponent == NONFINITE_EXPONENT) return x;
    x.exponent = shift == DROPPED ? ZERO_EXPONENT : x.exponent + (side ? -shift : shift);
    x.mantissa = shift == DROPPED ? 0 : x.mantissa;
    return x;
}

#endif
