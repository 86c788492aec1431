// Usage: solvers ORDER...
// Checks every linear solver by its residual: with the library's factors and with ours, on singular and NaN input,
// again for the same bits, and in a graph. The library's own routines pass the same checks, which tests the checks.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/programs/complaints.h"
#include "tests/programs/solver_calls.h"
#include "tests/programs/solver_problem.h"

// Above LARGE_ORDER, one variant stands for all. `info` is UNSET before each call.
enum { LARGE_ORDER = 32, LEAST_ORDER = 3, MOST_ORDER = 16384, UNSET = -99, REPLAYS = 2 };

enum provider { SUNZI, LIBRARY };
enum input { ORDINARY, UNPIVOTED, SINGULAR, WITH_NAN };
enum manner { DIRECT, IN_GRAPH };

// A singular or NaN input has its flaw in the last member, and the others must not suffer.
struct trial {
    enum input input;
    enum provider factors, routine;
};

static const struct trial trials[] = {
    {ORDINARY, LIBRARY, LIBRARY}, {ORDINARY, SUNZI, SUNZI}, {ORDINARY, LIBRARY, SUNZI}, {ORDINARY, SUNZI, LIBRARY},
    {UNPIVOTED, SUNZI, SUNZI},    {SINGULAR, SUNZI, SUNZI}, {WITH_NAN, SUNZI, SUNZI}};

static struct {
    void *object, *handle;
    char soname[32];
} libraries[SUNZI_LIBRARIES];
static cudaStream_t stream;
static cusolverDnParams_t parameters;
static int problems;

static void describe(const struct problem *p, const struct trial *trial) {
    static const char *const inputs[] = {"ordinary", "unpivoted", "singular", "NaN"};
    static const char *const providers[] = {"sunzi", "library"};
    const struct sunzi_arguments *x = &p->x;
    snprintf(doing, sizeof doing,
             "%s %c %s by=%s factors=%s m=%ld n=%ld k=%ld sides=%ld lda=%ld uplo=%ld diag=%ld side=%ld op=%ld",
             p->entry->name, p->is_complex ? 'z' : 'd', inputs[trial->input], providers[trial->routine],
             providers[trial->factors], x->m, x->n, x->k, x->right_sides, x->lda, x->uplo, x->diagonal, x->side,
             x->op_a);
}

static void *function_of(const struct sunzi_entry *entry, enum provider provider) {
    void *object = libraries[entry->library].object;
    void *function =
        provider == SUNZI ? dlsym(object, entry->name) : dlvsym(object, entry->name, libraries[entry->library].soname);
    must(!function, entry->name);
    return function;
}

static size_t bytes_of(const struct problem *p) { return p->memory.doubles * sizeof(double); }
static double *copy_of(const struct problem *p, const double *from) {
    return memcpy(malloc(bytes_of(p)), from, bytes_of(p));
}

static void load(const struct problem *p, const double *snapshot) {
    MUST(cudaMemcpy(p->memory.device, snapshot, bytes_of(p), cudaMemcpyHostToDevice));
    MUST(cudaDeviceSynchronize());
}

// Each replay starts from the input again.
static int call_in_graph(const struct problem *p, const struct sunzi_arguments *x, const double *input) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    void *function = function_of(p->entry, SUNZI);
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const int status = call_solver(p->entry, function, x);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    for (int replay = 0; replay < REPLAYS; replay++) {
        load(p, input);
        MUST(cudaGraphLaunch(runnable, stream));
        MUST(cudaDeviceSynchronize());
    }
    MUST(cudaGraphExecDestroy(runnable));
    MUST(cudaGraphDestroy(graph));
    return status;
}

// Has just the workspace that the library asks for. `ld_change` comes after that question. Returns the status.
static int run(const struct problem *p, enum provider provider, enum manner manner, int64_t ld_change,
               const double *input, double *output) {
    struct sunzi_arguments x = p->x;
    int host_info = UNSET;
    x.handle = libraries[p->entry->library].handle;
    x.parameters = parameters;
    if (sunzi_has_host_info(p->entry)) x.info = &host_info;
    MUST(size_workspace(p->entry, &x));
    MUST(cudaMalloc(&x.workspace, x.workspace_size + (size_t)(x.workspace_elements + 1) * sizeof(cuDoubleComplex)));
    x.host_workspace = malloc(x.host_workspace_size + 1);
    x.lda += ld_change;
    load(p, input);
    const int status =
        manner == IN_GRAPH ? call_in_graph(p, &x, input) : call_solver(p->entry, function_of(p->entry, provider), &x);
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemcpy(output, p->memory.device, bytes_of(p), cudaMemcpyDeviceToHost));
    if (sunzi_has_host_info(p->entry)) *info_in(p, output) = host_info;
    MUST(cudaFree(x.workspace));
    free(x.host_workspace);
    return status;
}

static bool uses_factors(const struct problem *p) {
    return p->factoring != SUNZI_ROUTINE_NONE && p->factoring != p->routine;
}

// Through the entry point of the same kind, so that the pivots have the same width.
static void factor(const struct problem *p, enum provider provider, double *snapshot) {
    struct problem factoring = *p;
    factoring.entry = sunzi_entries;
    while (factoring.entry->routine != p->factoring || factoring.entry->element != p->entry->element ||
           factoring.entry->style != p->entry->style)
        factoring.entry++;
    factoring.x.m = p->a.rows;
    factoring.x.n = p->steps;
    MUST(run(&factoring, provider, DIRECT, 0, snapshot, snapshot));
}

// A factorisation gets a column of zeros, or a negative pivot, and an inverse a zero on the diagonal. Returns `info`.
static int make_singular(const struct problem *p, double *snapshot) {
    const int64_t last = p->x.batch - 1, column = pick((int)p->steps);
    const size_t element = sizeof(double) << p->is_complex;
    double *diagonal = place_in(p, snapshot, &p->a, last, column, column);
    memset(diagonal, 0, element);
    if (p->routine == SUNZI_ROUTINE_POTRF) *diagonal = -1;
    if (p->routine == SUNZI_ROUTINE_GETRF || p->routine == SUNZI_ROUTINE_GEQRF)
        memset(place_in(p, snapshot, &p->a, last, 0, column), 0, (size_t)p->a.rows * element);
    return can_fail(p) && !p->x.diagonal ? (int)column + 1 : 0;
}

// Next to the first pivot, in the triangle that is read. Returns `info`, which only Cholesky's defines.
static int put_nan(const struct problem *p, double *snapshot) {
    const bool is_upper = p->x.uplo && (p->factoring == SUNZI_ROUTINE_POTRF || p->routine == SUNZI_ROUTINE_TRTRI);
    *place_in(p, snapshot, &p->a, p->x.batch - 1, !is_upper, is_upper) = NAN;
    return p->routine == SUNZI_ROUTINE_POTRF ? 2 : 0;
}

static bool has_nan(const struct problem *p, double *snapshot, int64_t member) {
    const struct region *result = result_of(p);
    const bool skips_the_planted = result == &p->a;
    for (int64_t j = 0; j < result->columns; j++)
        for (int64_t i = 0; i < result->rows; i++)
            if (!(skips_the_planted && i + j == 1) && isnan(*place_in(p, snapshot, result, member, i, j))) return true;
    return false;
}

static void check_member(const struct problem *p, const struct snapshots *s, int member, enum input input, int info) {
    const int written = info_in(p, s->output)[can_fail(p) ? member : 0];
    if (written != info) complain("member %d has info %d, not %d", member, written, info);
    if (input == WITH_NAN) {
        if (!has_nan(p, s->output, member)) complain("the NaN did not spread in member %d", member);
        return;
    }
    if (info && p->routine != SUNZI_ROUTINE_GETRF) return; // only LU goes on to the end
    const double residual = residual_of(p, s, member), bound = 8 * DBL_EPSILON * (double)(p->a.rows + 8);
    if (!(residual <= bound)) complain("member %d has a residual of %.3g, over %.3g", member, residual, bound);
}

static void check_bits(const struct problem *p, const struct snapshots *s, enum manner manner) {
    double *again = copy_of(p, s->input);
    const int status = run(p, SUNZI, manner, 0, s->input, again);
    size_t at = 0;
    while (at < p->memory.doubles && memcmp(again + at, s->output + at, sizeof(double)) == 0) at++;
    if (status || at < p->memory.doubles)
        complain("%s: status %d, and other bits from double %zu (B at %ld, tau %ld, pivots %ld, info %ld)",
                 manner == IN_GRAPH ? "in a graph" : "repeated", status, at, p->b.first, p->tau.first, p->pivots,
                 p->info);
    free(again);
}

// A residual cannot tell a reflector from its mirror image.
static void check_signs(const struct problem *p, const struct snapshots *s) {
    double *theirs = copy_of(p, s->input);
    MUST(run(p, LIBRARY, DIRECT, 0, s->input, theirs));
    for (int64_t i = 0; i < p->steps; i++) {
        const double ours = *place_in(p, s->output, &p->a, 0, i, i), other = *place_in(p, theirs, &p->a, 0, i, i);
        if (fabs(ours - other) <= sqrt(DBL_EPSILON) * fabs(other)) continue;
        complain("R has %.17g in row %ld of its diagonal, and the library's %.17g", ours, i, other);
        break;
    }
    free(theirs);
}

static bool applies(const struct trial *trial, const struct problem *p) {
    if (trial->factors != trial->routine) return uses_factors(p);
    if (trial->input == UNPIVOTED) return p->factoring == SUNZI_ROUTINE_GETRF;
    return trial->input != SINGULAR || can_fail(p) || p->routine == SUNZI_ROUTINE_GEQRF;
}

static void try(const struct problem *p, const struct trial *trial) {
    struct snapshots s = {p->memory.host, copy_of(p, p->memory.host), copy_of(p, p->memory.host)};
    describe(p, trial);
    problems++;
    if (uses_factors(p))
        factor(p, trial->factors, s.input);
    else
        s.given = s.input;
    int info = 0;
    if (trial->input == SINGULAR) info = make_singular(p, s.input);
    if (trial->input == WITH_NAN) info = put_nan(p, s.input);
    for (int member = 0; member < p->x.batch; member++) info_in(p, s.input)[member] = UNSET;

    const int status = run(p, trial->routine, DIRECT, 0, s.input, s.output);
    if (status) complain("status %d", status);
    for (int member = 0; member < p->x.batch && !status; member++) {
        const bool is_last = member == p->x.batch - 1;
        check_member(p, &s, member, is_last ? trial->input : ORDINARY, is_last ? info : 0);
    }
    const int64_t stray = trial->routine == SUNZI ? first_stray_write(p, &s) : -1;
    if (stray >= 0)
        complain("wrote double %ld (B at %ld, tau %ld, pivots %ld, info %ld)", stray, p->b.first, p->tau.first,
                 p->pivots, p->info);
    if (trial->input == ORDINARY && trial->routine == SUNZI && trial->factors == SUNZI) {
        check_bits(p, &s, DIRECT);
        check_bits(p, &s, IN_GRAPH);
        if (p->routine == SUNZI_ROUTINE_GEQRF) check_signs(p, &s);
    }
    free(s.input);
    free(s.output);
}

static void try_all(const struct sunzi_entry *entry, bool is_complex, int order) {
    const int first = order > LARGE_ORDER ? pick(VARIANTS) : 0, end = order > LARGE_ORDER ? first + 1 : VARIANTS;
    for (int variant = first; variant < end; variant++)
        for (const struct trial *trial = trials; trial < trials + sizeof trials / sizeof *trials; trial++) {
            struct problem p = make_problem(entry, is_complex, order, variant, trial->input != UNPIVOTED);
            if (applies(trial, &p)) try(&p, trial);
            free_problem(&p);
        }
}

static void check_refusal(const struct sunzi_entry *entry) {
    struct problem p = make_problem(entry, entry->element == SUNZI_ELEMENT_COMPLEX, LEAST_ORDER, 0, true);
    const int64_t too_short = p.a.rows - 1 - p.a.ld;
    describe(&p, &(struct trial){ORDINARY, SUNZI, SUNZI});
    // Valid pivots, in case the library does not refuse.
    if (uses_factors(&p)) factor(&p, LIBRARY, p.memory.host);
    double *output = copy_of(&p, p.memory.host);
    const int ours = run(&p, SUNZI, DIRECT, too_short, p.memory.host, output);
    const int theirs = run(&p, LIBRARY, DIRECT, too_short, p.memory.host, output);
    if (ours != theirs) complain("too short an lda gives status %d, and in the library %d", ours, theirs);
    free(output);
    free_problem(&p);
}

static void open_library(enum sunzi_library_id id, int major, void *handle) {
    snprintf(libraries[id].soname, sizeof libraries[id].soname, "%s.so.%d", sunzi_library_names[id], major);
    libraries[id].object = dlopen(libraries[id].soname, RTLD_LAZY);
    libraries[id].handle = handle;
    must(!libraries[id].object, libraries[id].soname);
}

int main(int argc, char **argv) {
    cusolverDnHandle_t solver;
    cublasHandle_t blas;
    setvbuf(stdout, NULL, _IOLBF, 0);
    MUST(argc < 2 || atexit(name_the_last_problem));
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cusolverDnCreate(&solver) || cusolverDnSetStream(solver, stream) || cusolverDnCreateParams(&parameters));
    MUST(cublasCreate_v2(&blas) || cublasSetStream_v2(blas, stream));
    open_library(SUNZI_LIBRARY_cusolver, CUSOLVER_VER_MAJOR, solver);
    open_library(SUNZI_LIBRARY_cublas, CUBLAS_VER_MAJOR, blas);

    int entries = 0;
    for (const struct sunzi_entry *entry = sunzi_entries; entry < sunzi_entries + SUNZI_ENTRIES; entry++) {
        if (!sunzi_is_lapack(entry->routine) || sunzi_is_spectral(entry->routine)) continue;
        for (int i = 1; i < argc; i++) {
            const long order = strtol(argv[i], NULL, 10);
            MUST(order < LEAST_ORDER || order > MOST_ORDER);
            if (entry->element != SUNZI_ELEMENT_COMPLEX) try_all(entry, false, (int)order);
            if (entry->element != SUNZI_ELEMENT_REAL) try_all(entry, true, (int)order);
        }
        check_refusal(entry);
        entries++;
    }
    *doing = '\0';
    MUST(cusolverDnDestroyParams(parameters) || cusolverDnDestroy(solver) || cublasDestroy_v2(blas));
    printf("%d entry points, %d problems, %d wrong\n", entries, problems, wrong);
    return wrong != 0;
}
