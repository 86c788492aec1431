// Dividing many numbers by one, with the bits of a plain division and a third of its FP64 instructions.
#pragma once

#include "ptx/lapack/arithmetic.h"

// A divisor with its reciprocal, or with zero if that would not serve.
struct QuickDivisor {
    divisor plain;
    double reciprocal;
};

SHARED_FN QuickDivisor quick_divisor(divisor d) { return {d, is_moderate(d.size) ? 1 / d.size : 0}; }

// x / d.plain.size.
SHARED_FN double quotient(double x, const QuickDivisor &d) {
    const bool is_zero = !(double_bits(x) << 1);
    if (!double_bits(d.reciprocal) || !(is_moderate(x) || is_zero)) return x / d.plain.size;
    return is_zero ? x * d.reciprocal : corrected_quotient(x, d.plain.size, d.reciprocal); // which loses a zero's sign
}

template <int PARTS> SHARED_FN value quickly_divided(value x, const QuickDivisor &d) {
    const value top = numerator_of(PARTS, x, d.plain);
    return {quotient(top.re, d), PARTS == 2 ? quotient(top.im, d) : 0};
}
