// The demo's data and its measure of error. Matrices are n x n and column-major.
#ifndef DEMO_MATRICES_H
#define DEMO_MATRICES_H

#include <stddef.h>

struct matrices {
    size_t n;
    double *a, *b, *c;
};

// In units of 2^-53 (|A||B|)_ij, in which any FP64 product is within about n. NaN if a sampled entry is.
struct product_error {
    double max, rms;
};

// A and B are uniform in [-1, 1) and the same in every run; C is zero. Exits if there is no memory.
struct matrices matrices_create(size_t n);
void matrices_destroy(struct matrices *matrices);

// How far C is from A B, on the same sample of entries in every run.
struct product_error matrices_error(const struct matrices *matrices);

// Of A x = b, where x is C's first column and b is B's: how far A x is from b, in units of 2^-53 |A||x|.
struct product_error matrices_residual(const struct matrices *matrices);

#endif
