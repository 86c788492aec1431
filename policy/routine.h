// The routines of routines.def, and how much work a call of one is.
#ifndef SUNZI_POLICY_ROUTINE_H
#define SUNZI_POLICY_ROUTINE_H

#include <stdbool.h>
#include <stdint.h>

enum sunzi_routine {
#define SUNZI_ROUTINE(NAME, ...) SUNZI_ROUTINE_##NAME,
#include "policy/routines.def"
#undef SUNZI_ROUTINE
    SUNZI_ROUTINES,
    SUNZI_ROUTINE_NONE = SUNZI_ROUTINES // of an entry point that is only watched
};

enum sunzi_form {
    SUNZI_FORM_GENERAL,    // an m x k by a k x n matrix
    SUNZI_FORM_SYMMETRIC,  // an m x n matrix and, on either side, a symmetric one of order k
    SUNZI_FORM_TRIANGULAR, // the same with a triangular one
    SUNZI_FORM_RANK_K,     // a triangle of an n x k matrix by its transpose
    SUNZI_FORM_RANK_KX,    // the same of two matrices
    SUNZI_FORM_RANK_2K,    // two of those
    // The rest are LAPACK's.
    SUNZI_FORM_POTRF, // m = n = k
    SUNZI_FORM_POTRS, // n right-hand sides, and m = k
    SUNZI_FORM_POTRI, // as POTRF
    SUNZI_FORM_TRTRI, // as POTRF
    SUNZI_FORM_GETRF, // an m x n matrix, and k the lesser of the two
    SUNZI_FORM_GETRS, // as POTRS
    SUNZI_FORM_GETRI, // as POTRF
    SUNZI_FORM_GEQRF, // as GETRF
    SUNZI_FORM_ORGQR, // m x n of a Q of k reflectors
    SUNZI_FORM_ORMQR, // a Q of order m and k reflectors, on n vectors
    SUNZI_FORM_TRTRS, // as POTRS
    SUNZI_FORM_POSV,  // m = n, and k right-hand sides
    SUNZI_FORM_GESV,  // as POSV
    SUNZI_FORM_GELS,  // an m x n matrix, and k right-hand sides
    SUNZI_FORM_GELSD, // as GELS
    SUNZI_FORM_SYGST, // as POTRF
    // The rest are spectral. Forms with the same flops differ in what the library takes for them.
    SUNZI_FORM_SYEVD,  // m = n = k
    SUNZI_FORM_SYEVJ,  // the same by Jacobi's method
    SUNZI_FORM_SYGVD,  // a pencil, with m = n = k
    SUNZI_FORM_SYGVJ,  // the same by Jacobi's method
    SUNZI_FORM_GESVD,  // as GETRF
    SUNZI_FORM_GESVDJ, // the same by Jacobi's method
    SUNZI_FORM_GESVDP, // the same by a polar decomposition
    SUNZI_FORMS
};

struct sunzi_routine_row {
    const char *word, *types, *sizes, *mnk;
    enum sunzi_form form;
};

extern const struct sunzi_routine_row sunzi_routines[SUNZI_ROUTINES];

static inline enum sunzi_form sunzi_form_of(enum sunzi_routine routine) { return sunzi_routines[routine].form; }

static inline bool sunzi_is_lapack(enum sunzi_routine routine) {
    return routine >= SUNZI_ROUTINE_POTRF && routine < SUNZI_ROUTINES;
}

static inline bool sunzi_is_cpu_only(enum sunzi_routine routine) {
    return routine >= SUNZI_ROUTINE_POSV && routine < SUNZI_ROUTINES;
}

// An eigenproblem or an SVD.
static inline bool sunzi_is_spectral(enum sunzi_routine routine) {
    return sunzi_is_lapack(routine) && sunzi_form_of(routine) >= SUNZI_FORM_SYEVD;
}

static inline bool sunzi_is_svd(enum sunzi_routine routine) {
    return sunzi_is_lapack(routine) && sunzi_form_of(routine) >= SUNZI_FORM_GESVD;
}

static inline bool sunzi_is_pencil(enum sunzi_routine routine) {
    return sunzi_is_spectral(routine) && !sunzi_is_svd(routine) && sunzi_form_of(routine) >= SUNZI_FORM_SYGVD;
}

static inline bool sunzi_is_jacobi(enum sunzi_routine routine) {
    const enum sunzi_form form = sunzi_form_of(routine);
    return form == SUNZI_FORM_SYEVJ || form == SUNZI_FORM_SYGVJ || form == SUNZI_FORM_GESVDJ;
}

// Whether the routine can give only some of the eigenvalues.
static inline bool sunzi_has_range(enum sunzi_routine routine) {
    if (routine >= SUNZI_ROUTINE_SYEVR && routine <= SUNZI_ROUTINE_HEGVX) return true;
    return routine == SUNZI_ROUTINE_SYEVDX || routine == SUNZI_ROUTINE_HEEVDX || routine == SUNZI_ROUTINE_SYGVDX ||
           routine == SUNZI_ROUTINE_HEGVDX;
}

// `batch` problems of one size. A grouped batch has the sizes of its heaviest group.
struct sunzi_shape {
    int64_t m, n, k, batch;
    enum sunzi_routine routine;
    bool is_complex;
    double other_flops; // of the other groups
    // The eigenvectors that are asked for, which for a range by value is n, or the columns of the wider of U and V.
    int64_t vectors;
};

// The floating-point operations of the native call, or 0 if a size is not positive.
double sunzi_flops(const struct sunzi_shape *shape);

// The least that the native call moves through memory.
double sunzi_bytes(const struct sunzi_shape *shape);

#endif
