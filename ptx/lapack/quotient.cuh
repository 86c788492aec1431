// Dividing many numbers by one, with the bits of a plain division and a third of its FP64 instructions.
#pragma once

#include "ptx/lapack/arithmetic.h"

// A divisor with its reciprocal, or with zero if that would not serve.
struct QuickDivisor {
    divisor plain;
    double reciprocal;
};

// Then no quotient or remainder of two such numbers overflows or underflows.
SHARED_FN bool is_moderate(double x) {
    constexpr uint32_t ONE = 1023;
    constexpr uint32_t REACH = 480;
    return (uint32_t)(double_bits(x) << 1 >> 53) - (ONE - REACH) <= 2 * REACH;
}

SHARED_FN QuickDivisor quick_divisor(divisor d) { return {d, is_moderate(d.size) ? 1 / d.size : 0}; }

// x / d.plain.size, in three operations. One correction rounds it correctly: Brisebarre, Muller and Raina,
// "Accelerating correctly rounded floating-point division when the divisor is known in advance".
SHARED_FN double quotient(double x, const QuickDivisor &d) {
    const bool is_zero = !(double_bits(x) << 1);
    if (!double_bits(d.reciprocal) || !(is_moderate(x) || is_zero)) return x / d.plain.size;
    const double first = x * d.reciprocal;
    const double corrected = fma(fma(-first, d.plain.size, x), d.reciprocal, first);
    return is_zero ? first : corrected; // which would lose a zero's sign
}

template <int PARTS> SHARED_FN value quickly_divided(value x, const QuickDivisor &d) {
    const value top = numerator_of(PARTS, x, d.plain);
    return {quotient(top.re, d), PARTS == 2 ? quotient(top.im, d) : 0};
}
