// Sums of exact products in double-double, after Ogita, Rump and Oishi's Dot2. Verification takes its references from
// them, and a precision above 53 bits its uncertified entries.
#ifndef SUNZI_PTX_MATH_WIDE_H
#define SUNZI_PTX_MATH_WIDE_H

#include "ptx/math/fallback.h"

struct wide {
    double high, low;
};

SHARED_FN struct wide to_wide(double x) {
    const struct wide w = {x, 0};
    return w;
}

// Knuth's two-sum of the high parts.
SHARED_FN struct wide wide_sum(struct wide x, struct wide y) {
    const double high = x.high + y.high;
    const double taken = high - x.high;
    const struct wide sum = {high, x.low + ((x.high - (high - taken)) + (y.high - taken) + y.low)};
    return sum;
}

SHARED_FN struct wide exact_product(double x, double y) {
    const struct wide product = {x * y, fma(x, y, -(x * y))};
    return product;
}

// sum += x y, with the real part in sum[0].
SHARED_FN void add_exact_product(struct wide sum[2], int parts, struct value x, struct value y) {
    sum[0] = wide_sum(sum[0], exact_product(x.re, y.re));
    if (parts == 1) return;
    sum[0] = wide_sum(sum[0], exact_product(-x.im, y.im));
    sum[1] = wide_sum(wide_sum(sum[1], exact_product(x.re, y.im)), exact_product(x.im, y.re));
}

// Two-sum turns an infinity into NaN, so whatever is not finite comes from the plain chain, as in native FP64.
SHARED_FN double narrow(struct wide x, double plain) {
    const double rounded = x.high + x.low;
    return isfinite(plain) && isfinite(rounded) ? rounded : plain;
}

// An entry of A B. Carrying `low` over after each run keeps it under 2^-41 |A||B|, so a term costs under 2^-93 |A||B|.
SHARED_FN struct value wide_entry(const struct job *job, int parts, int member, int row, int column) {
    enum { RUN = 1024 };
    const struct sunzi_product *p = &job->product;
    const struct span all = has_terms(job) ? entry_positions(job, row, column) : span_of(0, 0);
    struct wide sum[2] = {{0, 0}, {0, 0}};
    struct value plain = {0, 0};
    for (int first = all.first; first < all.end; first += RUN) {
        double *a = member_of(&p->a, parts, member);
        double *b = member_of(&p->b, parts, member);
        for (int at = first, end = min_int(first + RUN, all.end); at < end; at++) {
            const struct value x = read_operand(&p->a, parts, a, row, at);
            const struct value y = read_operand(&p->b, parts, b, at, column);
            add_exact_product(sum, parts, x, y);
            plain = add_product(parts, plain, x, y);
        }
        UNROLL for (int part = 0; part < 2; part++) {
            sum[part] = wide_sum(to_wide(sum[part].high), to_wide(sum[part].low));
        }
    }
    const struct value result = {narrow(sum[0], plain.re), narrow(sum[1], plain.im)};
    return result;
}

#endif
