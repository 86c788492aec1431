// Seeded eigenproblems on host memory, hard ones among them, and the errors of their solutions.
#ifndef SUNZI_TESTS_ENGINE_SPECTRA_H
#define SUNZI_TESTS_ENGINE_SPECTRA_H

#include "emu/engine.h"

// clang-format off
#define EACH_HARD_MATRIX(X) \
    X(GAUSSIAN) X(SHIFTED) X(EVEN_SPECTRUM) X(GEOMETRIC) X(GEOMETRIC_SIGNED) \
    X(ONE_LARGE) X(PROJECTOR) X(CLOSE_PAIRS) X(ULPS_APART) X(RANK_THREE) \
    X(SMOOTH_KERNEL) X(EXPONENTIAL_KERNEL) X(HILBERT) X(GRADED) X(DECAYING) \
    X(TORUS) X(WILKINSON) X(GLUED_WILKINSON) X(SECOND_DIFFERENCE) X(INTERLEAVED_BLOCKS) \
    X(ALL_ONES) X(COMPLETE_GRAPH) X(IDENTITY) X(NEARLY_IDENTITY) X(NOTHING) \
    X(HUGE_ENTRIES) X(TINY_ENTRIES)
// clang-format on

enum hard_matrix {
#define ENUMERATOR(name) name,
    EACH_HARD_MATRIX(ENUMERATOR)
#undef ENUMERATOR
        HARD_MATRICES
};

struct question {
    enum hard_matrix matrix;
    int order, batch; // a batch of 0 is 1
    bool is_complex, upper, values_only;
    struct sunzi_range range;
    enum sunzi_pencil pencil; // 0 for the standard problem
};

// `memory` has each member's info in a double's place, then the values, A and B. Whatever must not be read is NaN.
struct eigenproblem {
    struct question question;
    double *memory, *before; // the second is a copy that stays as it was made
    size_t doubles;
    struct sunzi_findings findings;
};

struct eigenproblem make_eigenproblem(struct question question);
void free_eigenproblem(struct eigenproblem *problem);

// On `memory`, which is laid out as the problem's.
struct sunzi_request eigen_request(struct eigenproblem *problem, const double *memory);

// Runs the C model in place.
enum sunzi_status model_eigenproblem(struct eigenproblem *problem, const struct sunzi_tuning *tuning);

// The worst of any member and vector, in u: |A x - l x| / `norm` and |X' x - e|, or their like for a pencil.
struct eigen_errors {
    double residual, orthogonality;
};

struct eigen_errors errors_of(struct eigenproblem *problem, double norm);

// The text lasts until the next call.
const char *question_text(const struct question *question);

#endif
