// What the library knows of each LAPACK routine. A real routine and its complex namesake share one description.
#ifndef SUNZI_CPU_LAPACK_ROUTINES_H
#define SUNZI_CPU_LAPACK_ROUTINES_H

#include <string.h>
#include <sys/param.h>

#include "cpu/lapack/recipe.h"

// By LAPACK's names. Only a complex routine has RWORK and LRWORK.
// clang-format off
enum cpu_parameter {
    P_END,
    P_UPLO, P_TRANS, P_DIAG, P_SIDE, P_JOB, P_JOBVT, P_RANGE,                          // letters
    P_ITYPE, P_M, P_N, P_K, P_NRHS, P_LDA, P_LDB, P_LDZ, P_LDVT, P_IL, P_IU,           // integers
    P_LWORK, P_LRWORK, P_LIWORK,                                                       // lengths
    P_VL, P_VU, P_RCOND,                                                               // doubles
    P_A, P_B, P_IPIV, P_TAU, P_W, P_COUNT, P_INFO, P_WORK, P_RWORK, P_IWORK,           // arrays
    P_Z, P_VT, P_ISUPPZ, P_IFAIL,                                                      // arrays that some jobs lack
    P_ABSTOL,                                                                          // which the card never needs
    P_PARAMETERS
};
// clang-format on

enum { CPU_MOST_PARAMETERS = 24 }; // ZHEGVX's

struct cpu_lapack_routine {
    uint8_t parameters[CPU_MOST_PARAMETERS + 1];
    // As cpu_describe_lapack, which judges the sizes' signs, and the letters that mean the same in every routine.
    bool (*describe)(struct cpu_lapack *call);
    void (*write_recipe)(struct cpu_recipe *recipe);

    // The rest may be null. A quick look at the data, before the card is asked.
    bool (*suits)(const struct cpu_lapack *call);
    // Whether LAPACK would have given such results. They are packed, in the recipe's order.
    bool (*accepts)(const struct cpu_lapack *call, const struct cpu_block *results);
    // Writes the integer results but INFO. `count` is the findings'.
    void (*conclude)(const struct cpu_lapack *call, int64_t count);
};

extern const struct cpu_lapack_routine cpu_potrf, cpu_potrs, cpu_potri, cpu_posv, cpu_trtrs, cpu_trtri, cpu_getrf,
    cpu_getrs, cpu_getri, cpu_gesv, cpu_geqrf, cpu_orgqr, cpu_ormqr, cpu_gels, cpu_gelsd, cpu_syev, cpu_syevd,
    cpu_syevr, cpu_syevx, cpu_sygst, cpu_sygv, cpu_sygvd, cpu_sygvx, cpu_gesdd, cpu_gesvd;

const struct cpu_lapack_routine *cpu_routine_of(const struct cpu_lapack *call);

// For describers.

static inline void cpu_set_sizes(struct cpu_lapack *call, int64_t m, int64_t n, int64_t k) {
    call->shape.m = m;
    call->shape.n = n;
    call->shape.k = k;
}

static inline bool cpu_holds(const struct cpu_lapack *call, struct cpu_matrix matrix, int64_t rows, int64_t columns) {
    return matrix.ld >= MAX(call->is_row_major ? columns : rows, 1);
}

static inline bool cpu_is_among(char letter, const char *letters) { return letter && strchr(letters, letter); }

// A real Q has no op C, and a complex one no op T.
static inline bool cpu_has_unitary_op(const struct cpu_lapack *call) {
    return cpu_is_among(call->op, call->shape.is_complex ? "NC" : "NT");
}

// A is n x n. With the second and the third, B has the right-hand sides, which a driver counts in k.
bool cpu_describe_square(struct cpu_lapack *call);
bool cpu_describe_solve(struct cpu_lapack *call);
bool cpu_describe_driver(struct cpu_lapack *call);

bool cpu_has_zero_on_diagonal(const struct cpu_block *block);

#endif
