// The singular value decomposition. Where LAPACK leaves A destroyed, it stays as it was.
#include "cpu/lapack/routines.h"

// GESVD's letters: All, Some, some that Overwrite A, or None.
struct jobs {
    char u, vt;
};

// With GESDD's O, the larger factor overwrites A.
static struct jobs jobs_of(const struct cpu_lapack *call) {
    if (call->shape.routine == SUNZI_ROUTINE_GESVD) return (struct jobs){call->job, call->job_vt};
    if (call->job != 'O') return (struct jobs){call->job, call->job};
    return call->m >= call->n ? (struct jobs){'O', 'S'} : (struct jobs){'S', 'O'};
}

static int64_t vectors_of(const struct cpu_lapack *call, char job, int64_t order) {
    if (job == 'N') return 0;
    return job == 'A' ? order : call->shape.k;
}

static bool has_room(const struct cpu_lapack *call, char job, struct cpu_matrix matrix, int64_t rows, int64_t columns) {
    if (cpu_is_among(job, "AS")) return cpu_holds(call, matrix, rows, columns) && matrix.data;
    return cpu_is_among(job, "ON") && cpu_holds(call, matrix, 1, 1);
}

static bool describe(struct cpu_lapack *call, double work) {
    const struct jobs jobs = jobs_of(call);
    cpu_set_sizes(call, call->m, call->n, MIN(call->m, call->n));
    const int64_t left_vectors = vectors_of(call, jobs.u, call->m);
    const int64_t right_vectors = vectors_of(call, jobs.vt, call->n);
    call->shape.vectors = MAX(left_vectors, right_vectors);
    call->work[CPU_WORK].least = work;
    return cpu_holds(call, call->a, call->m, call->n) && has_room(call, jobs.u, call->z, call->m, left_vectors) &&
           has_room(call, jobs.vt, call->vt, right_vectors, call->n) && (jobs.u != 'O' || jobs.vt != 'O');
}

// The lengths of work are those of LAPACK's manual.
static bool describe_gesvd(struct cpu_lapack *call) {
    const double k = (double)MIN(call->m, call->n), longer = (double)MAX(call->m, call->n);
    return describe(call, call->shape.is_complex ? 2 * k + longer : MAX(3 * k + longer, 5 * k));
}

static bool describe_gesdd(struct cpu_lapack *call) {
    const double k = (double)MIN(call->m, call->n), longer = (double)MAX(call->m, call->n);
    const bool is_complex = call->shape.is_complex;
    switch (call->job) {
    case 'N': return describe(call, is_complex ? 2 * k + longer : 3 * k + MAX(longer, 7 * k));
    case 'O': return describe(call, is_complex ? 2 * k * k + 2 * k + longer : 3 * k + MAX(longer, 5 * k * k + 4 * k));
    case 'S': return describe(call, is_complex ? k * k + 3 * k : 4 * k * k + 7 * k);
    default: return describe(call, is_complex ? k * k + 2 * k + longer : 4 * k * k + 6 * k + longer);
    }
}

static void decompose(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    const struct jobs jobs = jobs_of(call);
    struct sunzi_system system = {.a = cpu_send(recipe, call->a, call->m, call->n)};
    system.values = cpu_make_values(recipe, call->shape.k);
    cpu_fetch_numbers(recipe, system.values, call->values);
    if (jobs.u != 'N') {
        system.u = cpu_make_matrix(recipe, call->m, vectors_of(call, jobs.u, call->m));
        cpu_fetch(recipe, system.u, jobs.u == 'O' ? call->a : call->z);
    }
    if (jobs.vt != 'N') {
        const struct sunzi_view vt = cpu_make_matrix(recipe, vectors_of(call, jobs.vt, call->n), call->n);
        system.v = adjoint(vt);
        cpu_fetch(recipe, vt, jobs.vt == 'O' ? call->a : call->vt);
    }
    cpu_ask(recipe, SUNZI_SVD, system);
}

#define FACTORS P_M, P_N, P_A, P_LDA, P_W, P_Z, P_LDZ, P_VT, P_LDVT

const struct cpu_lapack_routine cpu_gesdd = {
    {P_JOB, FACTORS, P_WORK, P_LWORK, P_RWORK, P_IWORK, P_INFO}, describe_gesdd, .write_recipe = decompose};

const struct cpu_lapack_routine cpu_gesvd = {
    {P_JOB, P_JOBVT, FACTORS, P_WORK, P_LWORK, P_RWORK, P_INFO}, describe_gesvd, .write_recipe = decompose};
