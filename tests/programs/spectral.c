// Usage: spectral ORDER...
// Checks every eigensolver and SVD by its residual and against the library's values, and that NaN, Inf and a B that is
// not definite give what the library gives. The library's own results pass the same checks, which tests the checks.
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tests/programs/complaints.h"
#include "tests/programs/solver_calls.h"
#include "tests/programs/spectral_problem.h"

// Above LARGE_ORDER, one variant stands for all. What a call returns on the host is UNSET before it.
enum { LARGE_ORDER = 16, LEAST_ORDER = 3, MOST_ORDER = 8192, FLAWED_ORDER = 6, UNSET = -99 };
// Jacobi's method and the polar decomposition, which the library uses, take many more steps than its reductions.
enum { OUR_BOUND = 8, LIBRARY_BOUND = 64 };

enum provider { SUNZI, LIBRARY };
enum flaw { WITH_NAN, WITH_INF, NOT_DEFINITE, SHORT_LDA, FLAWS };

struct result {
    int status, sweeps;
    int64_t count;
    double residual, value_error;
    double *memory;
};

static void *library;
static char soname[32];
static cusolverDnHandle_t handle;
static cusolverDnParams_t parameters;
static syevjInfo_t eigen_parameters;
static gesvdjInfo_t svd_parameters;
static int problems, flawed[FLAWS];

static void describe(const struct spectral *p, const char *input) {
    const struct sunzi_arguments *x = &p->x;
    snprintf(doing, sizeof doing, "%s %c %s m=%ld n=%ld lda=%ld uplo=%ld job=%ld job_v=%ld econ=%ld range=%ld type=%ld",
             p->entry->name, p->is_complex ? 'z' : 'd', input, x->m, x->n, x->lda, x->uplo, x->job, x->job_v,
             x->economy, x->range, x->pencil);
    problems++;
}

static void *function_of(const char *name, enum provider provider) {
    void *function = provider == SUNZI ? dlsym(library, name) : dlvsym(library, name, soname);
    must(!function, name);
    return function;
}

#define FUNCTION(name, provider) ((__typeof__(&(name)))function_of(#name, provider))

static void ask_jacobi(const struct spectral *p, enum provider provider, struct result *r) {
    if (sunzi_is_svd(p->entry->routine)) {
        MUST(FUNCTION(cusolverDnXgesvdjGetSweeps, provider)(handle, svd_parameters, &r->sweeps));
        MUST(FUNCTION(cusolverDnXgesvdjGetResidual, provider)(handle, svd_parameters, &r->residual));
    } else {
        MUST(FUNCTION(cusolverDnXsyevjGetSweeps, provider)(handle, eigen_parameters, &r->sweeps));
        MUST(FUNCTION(cusolverDnXsyevjGetResidual, provider)(handle, eigen_parameters, &r->residual));
    }
}

// Has just the workspace that the library asks for. `ld_change` comes after that question.
static struct result run(const struct spectral *p, enum provider provider, int64_t ld_change) {
    const enum sunzi_routine routine = p->entry->routine;
    const size_t bytes = p->memory.doubles * sizeof(double);
    struct result r = {.sweeps = UNSET, .count = UNSET, .value_error = UNSET, .memory = malloc(bytes)};
    struct sunzi_arguments x = p->x;
    int narrow_count = UNSET;
    x.handle = handle;
    x.parameters = parameters;
    if (sunzi_is_jacobi(routine)) x.parameters = sunzi_is_svd(routine) ? (void *)svd_parameters : eigen_parameters;
    if (sunzi_has_range(routine)) x.found = p->entry->element == SUNZI_ELEMENT_TYPED ? (void *)&r.count : &narrow_count;
    if (routine == SUNZI_ROUTINE_GESVDP) x.value_error = &r.value_error;
    x.above_at = &p->x.above;
    x.up_to_at = &p->x.up_to;
    MUST(size_workspace(p->entry, &x));
    MUST(cudaMalloc(&x.workspace, x.workspace_size + (size_t)(x.workspace_elements + 1) * sizeof(cuDoubleComplex)));
    x.host_workspace = malloc(x.host_workspace_size + 1);
    x.lda += ld_change;
    upload(&p->memory);
    r.status = call_solver(p->entry, function_of(p->entry->name, provider), &x);
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemcpy(r.memory, p->memory.device, bytes, cudaMemcpyDeviceToHost));
    MUST(cudaFree(x.workspace));
    free(x.host_workspace);
    if (p->entry->element != SUNZI_ELEMENT_TYPED) r.count = narrow_count;
    if (!sunzi_has_range(routine)) r.count = MIN(p->a.rows, p->a.columns);
    if (sunzi_is_jacobi(routine) && !r.status) ask_jacobi(p, provider, &r);
    return r;
}

static int info_of(const struct spectral *p, const struct result *r, int64_t member) {
    int info;
    memcpy(&info, (const char *)(r->memory + p->info) + (size_t)member * sizeof info, sizeof info);
    return info;
}

static double bound_of(const struct spectral *p, enum provider provider) {
    return (provider == SUNZI ? OUR_BOUND : LIBRARY_BOUND) * DBL_EPSILON * (double)(MAX(p->x.m, p->x.n) + 8);
}

static bool is_sound(const struct spectral *p, const struct result *r, enum provider provider) {
    const char *who = provider == SUNZI ? "Sunzi" : "the library";
    const int info = info_of(p, r, 0) | info_of(p, r, p->x.batch - 1);
    if (r->status || info || r->count < 0 || r->count > p->x.n) {
        complain("%s gives status %d, info %d and %ld values", who, r->status, info, r->count);
        return false;
    }
    const double error = spectral_error(p, r->memory, r->count);
    if (!(error <= bound_of(p, provider))) complain("%s errs by %.3g, over %.3g", who, error, bound_of(p, provider));
    return true;
}

// The 2-norm of these matrices is a few times the root of their order.
static void compare_values(const struct spectral *p, const struct result *ours, const struct result *theirs) {
    const double bound = bound_of(p, LIBRARY) * sqrt((double)MAX(p->x.m, p->x.n));
    if (ours->count != theirs->count) complain("%ld values, and in the library %ld", ours->count, theirs->count);
    for (int64_t i = 0; i < p->x.batch * MIN(ours->count, theirs->count); i++) {
        const double value = ours->memory[p->values + i], other = theirs->memory[p->values + i];
        if (fabs(value - other) <= bound) continue;
        complain("value %ld is %.17g, and in the library %.17g", i, value, other);
        break;
    }
}

static void try_variant(const struct sunzi_entry *entry, bool is_complex, int order, int variant) {
    struct spectral p = make_spectral(entry, is_complex, order, variant);
    describe(&p, "ordinary");
    const struct result ours = run(&p, SUNZI, 0), theirs = run(&p, LIBRARY, 0);
    if (is_sound(&p, &ours, SUNZI)) {
        const int64_t stray = stray_write(&p, ours.memory, ours.count);
        if (stray >= 0)
            complain("wrote double %ld (B at %ld, C %ld, values %ld)", stray, p.b.first, p.c.first, p.values);
        if (sunzi_is_jacobi(entry->routine) && (ours.sweeps != 1 || ours.residual != 0))
            complain("the queries give %d sweeps and a residual of %g", ours.sweeps, ours.residual);
        if (entry->routine == SUNZI_ROUTINE_GESVDP && ours.value_error != 0) complain("h_err_sigma is not 0");
        if (is_sound(&p, &theirs, LIBRARY)) compare_values(&p, &ours, &theirs);
    }
    free(ours.memory);
    free(theirs.memory);
    free_buffer(&p.memory);
}

static int64_t finite_values(const struct spectral *p, const struct result *r) {
    int64_t count = 0;
    for (int64_t i = 0; i < p->x.batch * FLAWED_ORDER; i++) count += isfinite(r->memory[p->values + i]) != 0;
    return count;
}

// The flaw is in the last member. The call before this one was taken, so a note of Sunzi's on Jacobi's would show.
static void try_flaw(const struct sunzi_entry *entry, bool is_complex, enum flaw flaw) {
    static const char *const names[FLAWS] = {"NaN", "Inf", "not definite", "short lda"};
    struct spectral p = make_spectral(entry, is_complex, FLAWED_ORDER, 0);
    describe(&p, names[flaw]);
    flawed[flaw]++;
    if (flaw <= WITH_INF) *entry_in(&p, p.memory.host, p.a, p.x.batch - 1, 2, 1) = flaw == WITH_NAN ? NAN : INFINITY;
    if (flaw == NOT_DEFINITE) *entry_in(&p, p.memory.host, p.b, 0, 2, 2) = -1;
    const int64_t ld_change = flaw == SHORT_LDA ? p.a.rows - 1 - p.a.ld : 0, last = p.x.batch - 1;
    const struct result ours = run(&p, SUNZI, ld_change), theirs = run(&p, LIBRARY, ld_change);
    if (ours.status != theirs.status || info_of(&p, &ours, last) != info_of(&p, &theirs, last) ||
        ours.count != theirs.count || ours.sweeps != theirs.sweeps ||
        finite_values(&p, &ours) != finite_values(&p, &theirs))
        complain("status %d/%d, info %d/%d, count %ld/%ld, sweeps %d/%d, finite values %ld/%ld (ours/the library's)",
                 ours.status, theirs.status, info_of(&p, &ours, last), info_of(&p, &theirs, last), ours.count,
                 theirs.count, ours.sweeps, theirs.sweeps, finite_values(&p, &ours), finite_values(&p, &theirs));
    free(ours.memory);
    free(theirs.memory);
    free_buffer(&p.memory);
}

static void try_all(const struct sunzi_entry *entry, bool is_complex, char **orders) {
    for (; *orders; orders++) {
        const long order = strtol(*orders, NULL, 10);
        MUST(order < LEAST_ORDER || order > MOST_ORDER);
        const int variants = count_variants(entry), first = order > LARGE_ORDER ? pick(variants) : 0;
        for (int variant = first; variant < (order > LARGE_ORDER ? first + 1 : variants); variant++)
            try_variant(entry, is_complex, (int)order, variant);
    }
    for (enum flaw flaw = 0; flaw < FLAWS; flaw++)
        if (flaw != NOT_DEFINITE || sunzi_is_pencil(entry->routine)) try_flaw(entry, is_complex, flaw);
}

int main(int argc, char **argv) {
    cudaStream_t stream;
    setvbuf(stdout, NULL, _IOLBF, 0);
    MUST(argc < 2 || atexit(name_the_last_problem));
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cusolverDnCreate(&handle) || cusolverDnSetStream(handle, stream) || cusolverDnCreateParams(&parameters));
    MUST(cusolverDnCreateSyevjInfo(&eigen_parameters) || cusolverDnCreateGesvdjInfo(&svd_parameters));
    // Only the batched routines heed this.
    MUST(cusolverDnXsyevjSetSortEig(eigen_parameters, 0) || cusolverDnXgesvdjSetSortEig(svd_parameters, 0));
    snprintf(soname, sizeof soname, "libcusolver.so.%d", CUSOLVER_VER_MAJOR);
    library = dlopen(soname, RTLD_LAZY);
    must(!library, soname);

    for (const struct sunzi_entry *entry = sunzi_entries; entry < sunzi_entries + SUNZI_ENTRIES; entry++) {
        if (!sunzi_is_spectral(entry->routine) || !is_declared(entry)) continue;
        if (entry->element != SUNZI_ELEMENT_COMPLEX) try_all(entry, false, argv + 1);
        if (entry->element != SUNZI_ELEMENT_REAL) try_all(entry, true, argv + 1);
    }
    *doing = '\0';
    MUST(cusolverDnDestroySyevjInfo(eigen_parameters) || cusolverDnDestroyGesvdjInfo(svd_parameters));
    MUST(cusolverDnDestroyParams(parameters) || cusolverDnDestroy(handle));
    printf("invalid=%d not-finite=%d not-definite=%d in %d problems, %d wrong\n", flawed[SHORT_LDA],
           flawed[WITH_NAN] + flawed[WITH_INF], flawed[NOT_DEFINITE], problems, wrong);
    return wrong != 0;
}
