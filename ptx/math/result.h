// D = alpha X + beta C + bias: the only FP64 arithmetic on the emulated path.
#ifndef SUNZI_PTX_MATH_RESULT_H
#define SUNZI_PTX_MATH_RESULT_H

#include "ptx/base/view.h"

// The flags come from integer comparisons, and spare the usual cases their FP64 instructions.
struct coefficient {
    struct value value;
    bool is_real, is_zero, is_one;
};

struct scalars {
    struct coefficient alpha, beta;
};

SHARED_FN struct coefficient coefficient_of(bool is_complex, const struct sunzi_scalar *s) {
    const double *device = (const double *)s->device;
    struct coefficient f = {{device ? device[0] : s->value[0], 0}, true, false, false};
    if (is_complex && !s->is_real) f.value.im = negated_if(s->conjugate, device ? device[1] : s->value[1]);
    uint64_t re = double_bits(f.value.re);
    f.is_real = !(double_bits(f.value.im) << 1);
    f.is_zero = f.is_real && !(re << 1);
    f.is_one = f.is_real && re == (uint64_t)0x3ff << 52;
    return f;
}

SHARED_FN struct coefficient read_coefficient(const struct sunzi_product *p, const struct sunzi_scalar *s) {
    return coefficient_of(p->is_complex, s);
}

SHARED_FN struct scalars read_scalars(const struct sunzi_product *p) {
    struct scalars s = {read_coefficient(p, &p->alpha), read_coefficient(p, &p->beta)};
    return s;
}

SHARED_FN bool is_written(const struct sunzi_product *p, int row, int column) {
    return row < (int)p->m && column < (int)p->n && in_triangle(p->triangle, row, column);
}

// Part `from` of an element of A meets part from ^ to of B's to make part `to` of the sum. This is its sign.
SHARED_FN bool is_negated(bool conjugate_a, bool conjugate_b, int from, int to) {
    return (from && conjugate_a) ^ (from != to && conjugate_b) ^ (from && !to);
}

// Adds the real product of one part of A and one of B to the complex one.
SHARED_FN struct value add_part_product(const struct sunzi_product *p, struct value sum, int of_a, int of_b, double x) {
    x = negated_if(is_negated(p->a.conjugate, p->b.conjugate, of_a, of_a ^ of_b), x);
    if (of_a == of_b)
        sum.re += x;
    else
        sum.im += x;
    return sum;
}

// The sum over steps and slices.
SHARED_FN double add_doubles(double x, double y) { return x + y; }

// With beta = 0, C is not read.
SHARED_FN struct value read_c(const struct sunzi_product *p, const struct scalars *s, int parts, int member, int row,
                              int column) {
    struct value c = {0, 0};
    if (!s->beta.is_zero) c = read_entry(&p->c, parts, member, row, column);
    if (p->hermitian && row == column) c.im = 0;
    return c;
}

// f x + y.
SHARED_FN struct value scale_add(const struct coefficient *f, int parts, struct value x, struct value y) {
    if (parts == 2 && !f->is_real) {
        y.re = fma(-f->value.im, x.im, y.re);
        y.im = fma(f->value.im, x.re, y.im);
    }
    y.re = fma(f->value.re, x.re, y.re);
    if (parts == 2) y.im = fma(f->value.re, x.im, y.im);
    return y;
}

// alpha x + beta c.
SHARED_FN struct value scaled_sum(const struct scalars *s, int parts, struct value x, struct value c) {
    const struct value nothing = {-0.0, -0.0}; // adding it changes no number, not even a zero's sign
    if (s->beta.is_zero) c = nothing;
    if (!s->beta.is_zero && !s->beta.is_one) c = scale_add(&s->beta, parts, c, nothing);
    return !s->beta.is_zero || !s->alpha.is_one ? scale_add(&s->alpha, parts, x, c) : x;
}

// Also makes a Hermitian diagonal real.
SHARED_FN struct value with_bias(const struct sunzi_product *p, int parts, int member, int row, int column,
                                 struct value x) {
    if (p->bias.data) {
        struct value bias = read_entry(&p->bias, parts, member, row, column);
        x.re += bias.re;
        if (parts == 2) x.im += bias.im;
    }
    if (parts == 2 && p->hermitian && row == column) x.im = 0;
    return x;
}

SHARED_FN struct value finish_entry(const struct sunzi_product *p, const struct scalars *s, int parts, int member,
                                    int row, int column, struct value x, struct value c) {
    return with_bias(p, parts, member, row, column, scaled_sum(s, parts, x, c));
}

#endif
