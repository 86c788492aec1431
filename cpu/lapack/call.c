#include "cpu/lapack/routines.h"

#define BOTH(REAL, COMPLEX, routine) [SUNZI_ROUTINE_##REAL] = &(routine), [SUNZI_ROUTINE_##COMPLEX] = &(routine)

static const struct cpu_lapack_routine *const routines[SUNZI_ROUTINES] = {
    [SUNZI_ROUTINE_POTRF] = &cpu_potrf, [SUNZI_ROUTINE_POTRS] = &cpu_potrs, [SUNZI_ROUTINE_POTRI] = &cpu_potri,
    [SUNZI_ROUTINE_POSV] = &cpu_posv,   [SUNZI_ROUTINE_TRTRS] = &cpu_trtrs, [SUNZI_ROUTINE_TRTRI] = &cpu_trtri,
    [SUNZI_ROUTINE_GETRF] = &cpu_getrf, [SUNZI_ROUTINE_GETRS] = &cpu_getrs, [SUNZI_ROUTINE_GETRI] = &cpu_getri,
    [SUNZI_ROUTINE_GESV] = &cpu_gesv,   [SUNZI_ROUTINE_GEQRF] = &cpu_geqrf, [SUNZI_ROUTINE_GELS] = &cpu_gels,
    [SUNZI_ROUTINE_GELSD] = &cpu_gelsd, [SUNZI_ROUTINE_GESDD] = &cpu_gesdd, [SUNZI_ROUTINE_GESVD] = &cpu_gesvd,
    BOTH(ORGQR, UNGQR, cpu_orgqr),      BOTH(ORMQR, UNMQR, cpu_ormqr),      BOTH(SYEV, HEEV, cpu_syev),
    BOTH(SYEVD, HEEVD, cpu_syevd),      BOTH(SYEVR, HEEVR, cpu_syevr),      BOTH(SYEVX, HEEVX, cpu_syevx),
    BOTH(SYGST, HEGST, cpu_sygst),      BOTH(SYGV, HEGV, cpu_sygv),         BOTH(SYGVD, HEGVD, cpu_sygvd),
    BOTH(SYGVX, HEGVX, cpu_sygvx),
};

const struct cpu_lapack_routine *cpu_routine_of(const struct cpu_lapack *call) { return routines[call->shape.routine]; }

static bool has(const struct cpu_lapack *call, enum cpu_parameter parameter) {
    return memchr(cpu_routine_of(call)->parameters, (int)parameter, CPU_MOST_PARAMETERS);
}

static bool is_absent_or_among(char letter, const char *letters) { return !letter || strchr(letters, letter); }

bool cpu_describe_lapack(struct cpu_lapack *call) {
    return cpu_routine_of(call)->describe(call) && (call->m | call->n | call->k | call->right_sides) >= 0 &&
           is_absent_or_among(call->uplo, "LU") && is_absent_or_among(call->op, "NTC") &&
           is_absent_or_among(call->diagonal, "NU") && is_absent_or_among(call->side, "LR");
}

bool cpu_describe_square(struct cpu_lapack *call) {
    cpu_set_sizes(call, call->n, call->n, call->n);
    return cpu_holds(call, call->a, call->n, call->n);
}

bool cpu_describe_solve(struct cpu_lapack *call) {
    cpu_set_sizes(call, call->n, call->right_sides, call->n);
    return cpu_holds(call, call->a, call->n, call->n) && cpu_holds(call, call->b, call->n, call->right_sides);
}

bool cpu_describe_driver(struct cpu_lapack *call) {
    cpu_set_sizes(call, call->n, call->n, call->right_sides);
    return cpu_holds(call, call->a, call->n, call->n) && cpu_holds(call, call->b, call->n, call->right_sides);
}

bool cpu_has_zero_on_diagonal(const struct cpu_block *block) {
    const bool is_complex = block->element_bytes > sizeof(double);
    for (int64_t i = 0; i < MIN(block->height, block->width); i++) {
        const double *entry = (const double *)block->matrix.data + (i + i * block->matrix.ld) * (1 + is_complex);
        if (entry[0] == 0 && entry[is_complex] == 0) return true;
    }
    return false;
}

static char plain_job(const struct sunzi_shape *shape) {
    if (!shape->vectors) return 'N';
    if (!sunzi_is_svd(shape->routine)) return 'V';
    return shape->vectors > shape->k ? 'A' : 'S';
}

struct cpu_lapack cpu_plain_lapack(const struct sunzi_shape *shape) {
    static char nowhere;
    const struct cpu_matrix any = {&nowhere, MAX(shape->m, shape->n)};
    struct cpu_lapack call = {*shape,
                              .bits = 32,
                              .uplo = 'L',
                              .op = 'N',
                              .diagonal = 'N',
                              .side = 'L',
                              .job = plain_job(shape),
                              .job_vt = plain_job(shape),
                              .pencil = SUNZI_AX_IS_LBX,
                              .m = shape->m,
                              .n = shape->n,
                              .k = shape->k,
                              .right_sides = shape->k,
                              .lowest = 1,
                              .highest = shape->vectors,
                              .a = any,
                              .b = any,
                              .z = any,
                              .vt = any,
                              .support = &nowhere,
                              .failures = &nowhere};
    if (cpu_routine_of(&call)->describe == cpu_describe_solve) {
        call.n = shape->m;
        call.right_sides = shape->n;
    }
    if (has(&call, P_RANGE)) call.range = shape->vectors && shape->vectors < shape->n ? 'I' : 'A';
    (void)cpu_describe_lapack(&call); // packed arguments are valid
    return call;
}
