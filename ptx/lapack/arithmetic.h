// Real and complex arithmetic in FP64, as the kernels and the C model both round it.
#ifndef SUNZI_PTX_LAPACK_ARITHMETIC_H
#define SUNZI_PTX_LAPACK_ARITHMETIC_H

#include "ptx/base/view.h"

SHARED_FN struct value value_of(double re, double im) {
    const struct value x = {re, im};
    return x;
}

SHARED_FN bool is_zero_value(struct value x) { return !((double_bits(x.re) | double_bits(x.im)) << 1); }

SHARED_FN struct value sum_of(int parts, struct value x, struct value y) {
    return value_of(x.re + y.re, parts == 2 ? x.im + y.im : 0);
}

SHARED_FN struct value times_real(int parts, struct value x, double y) {
    return value_of(x.re * y, parts == 2 ? x.im * y : 0);
}

SHARED_FN struct value times(int parts, struct value x, struct value y) {
    if (parts == 1) return value_of(x.re * y.re, 0);
    return value_of(fma(-x.im, y.im, x.re * y.re), fma(x.im, y.re, x.re * y.im));
}

SHARED_FN struct value negated(struct value x) { return value_of(negated_if(true, x.re), negated_if(true, x.im)); }

// sum - x y.
SHARED_FN struct value subtract_product(int parts, struct value sum, struct value x, struct value y) {
    sum.re = fma(-x.re, y.re, sum.re);
    if (parts == 1) return sum;
    sum.re = fma(x.im, y.im, sum.re);
    sum.im = fma(-x.im, y.re, fma(-x.re, y.im, sum.im));
    return sum;
}

SHARED_FN struct value conjugated(struct value x) {
    x.im = negated_if(true, x.im);
    return x;
}

// A diagonal entry, ready for Smith's division, which squares nothing and so does not overflow needlessly.
struct divisor {
    double ratio, size; // the smaller part over the larger, and |entry|^2 over the larger
    bool imaginary;     // the larger part is the imaginary one
};

SHARED_FN struct divisor make_divisor(int parts, struct value x) {
    struct divisor d = {0, x.re, false};
    if (parts == 1) return d;
    d.imaginary = fabs(x.im) > fabs(x.re);
    const double larger = d.imaginary ? x.im : x.re;
    const double smaller = d.imaginary ? x.re : x.im;
    d.ratio = smaller / larger;
    d.size = fma(smaller, d.ratio, larger);
    return d;
}

// What is then divided by the size.
SHARED_FN struct value numerator_of(int parts, struct value x, struct divisor d) {
    if (parts == 1) return x;
    if (d.imaginary) return value_of(fma(x.re, d.ratio, x.im), fma(x.im, d.ratio, -x.re));
    return value_of(fma(x.im, d.ratio, x.re), fma(-x.re, d.ratio, x.im));
}

SHARED_FN struct value divided(int parts, struct value x, struct divisor d) {
    const struct value top = numerator_of(parts, x, d);
    return value_of(top.re / d.size, parts == 2 ? top.im / d.size : 0);
}

// Then no quotient or remainder of two such numbers overflows or underflows.
SHARED_FN bool is_moderate(double x) {
    enum { FIELD_OF_UNITY = 1023, REACH = 480 };
    return (uint32_t)(double_bits(x) << 1 >> 53) - (FIELD_OF_UNITY - REACH) <= 2 * REACH;
}

// x / y in three operations, and rounded as a division is if both are moderate: Brisebarre, Muller and Raina,
// "Accelerating correctly rounded floating-point division when the divisor is known in advance".
SHARED_FN double corrected_quotient(double x, double y, double reciprocal) {
    const double first = x * reciprocal;
    return fma(fma(-first, y, x), reciprocal, first);
}

SHARED_FN struct value reciprocal_of(int parts, struct value x) {
    return divided(parts, value_of(1, 0), make_divisor(parts, x));
}

#endif
