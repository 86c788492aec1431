// Plain complex matrices, for working out residuals. They last until forget_matrices().
#ifndef SUNZI_TESTS_ENGINE_DENSE_H
#define SUNZI_TESTS_ENGINE_DENSE_H

#include "ptx/base/view.h"

// Each of these takes the first member of any view, and gives a general matrix with contiguous columns.
struct sunzi_view dense_copy(struct sunzi_view x);
struct sunzi_view dense_product(struct sunzi_view a, struct sunzi_view b);
struct sunzi_view dense_identity(int64_t order);

// The largest 1-norm of a column.
double one_norm(struct sunzi_view x);

// That of x - y, or NaN if either has one.
double distance(struct sunzi_view x, struct sunzi_view y);

void forget_matrices(void);

#endif
