// Seeded SVD problems on host memory, hard ones among them, and the errors of their solutions.
#ifndef SUNZI_TESTS_ENGINE_SINGULAR_H
#define SUNZI_TESTS_ENGINE_SINGULAR_H

#include "emu/engine.h"

// From SVD_GRADED_COLUMNS on, the entries fall by `decades` in all.
enum svd_matrix {
    SVD_NORMAL,
    SVD_ORTHOGONAL,
    SVD_GEOMETRIC,
    SVD_ONE_SMALL,
    SVD_RANK_THREE,
    SVD_ZERO_COLUMNS,
    SVD_HILBERT,
    SVD_SHIFT,
    SVD_ONES,
    SVD_ZERO,
    SVD_TINY,
    SVD_HUGE,
    SVD_GRADED_COLUMNS,
    SVD_GRADED_ROWS,
    SVD_GRADED_BOTH,
    SVD_SHUFFLED_COLUMNS,
    SVD_TWO_SCALES,
    SVD_GRADED_DIAGONAL,
    SVD_MATRICES
};

enum svd_job { SVD_THIN, SVD_FULL, SVD_NONE, SVD_OVER_A, SVD_JOBS };

struct svd_question {
    enum svd_matrix matrix;
    int rows, columns;
    int is_complex; // 0 or 1
    enum svd_job u, v;
    bool stores_adjoint; // of V, as it always does over A
    bool is_normwise;
    int decades, batch; // a batch of 0 is 1
};

// `memory` has each member's info in a double's place, then the values, A, U and V. All but A's entries start as NaN.
struct svd_problem {
    struct svd_question question;
    double *memory, *before; // the second is a copy that stays as it was made
    size_t doubles;
    struct sunzi_findings findings;
};

struct svd_problem make_svd_problem(struct svd_question question);
void free_svd_problem(struct svd_problem *problem);

// On `memory`, which is laid out as the problem's.
struct sunzi_request svd_request(struct svd_problem *problem, const double *memory);

// Runs the C model on a fresh copy of the input.
enum sunzi_status model_svd(struct svd_problem *problem, const struct sunzi_tuning *tuning);

// The worst of any member and vector, in u, with the residual over |A|_2. If only V is there, it is that of A' A v,
// over 2 |A|_2^2, and likewise for U.
struct svd_errors {
    double residual, orthogonality;
};

struct svd_errors svd_errors_of(struct svd_problem *problem);

// The values' worst error against Jacobi's method in long double, in u: over each value itself, or over the largest.
double svd_value_error(struct svd_problem *problem, bool is_relative);

// The text lasts until the next call.
const char *svd_text(const struct svd_question *question);

#endif
