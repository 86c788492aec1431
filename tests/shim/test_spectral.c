// The eigensolvers and the SVDs: what is taken, what is forwarded and why, and what comes back on the host. The results
// are checked by tests/programs/spectral.c.
#include <dlfcn.h>
#include <math.h>

#include "shim/common/enums.h"
#include "shim/common/lapack.h"
#include "tests/shim/preloaded.h"

#define FORCE "SUNZI_MODE=force SUNZI_LOG=calls"
#define ENTRY(name) (&sunzi_entries[SUNZI_ENTRY_cusolverDn##name])
// Declares `entry`.
#define FOR_EACH_ENTRY()                                                                                               \
    for (const struct sunzi_entry *entry = sunzi_entries; entry < sunzi_entries + SUNZI_ENTRIES; entry++)              \
        if (sunzi_is_spectral(entry->routine))

enum { ENTRIES = 21, M = 600, N = 500, FIRST = 11, WANTED = 30, MEMBERS = 3, PLENTY = 1 << 20, UNSET = -99 };

static _Alignas(16) struct { double a[2], b[2], c[2], values, stream, parameters, others; } places;
static int info;
static union {
    int narrow[2];
    int64_t wide;
    double real;
} found;

static void *library(void) { return mock_library("libcusolver", 12); }

// A valid call, with vectors.
static struct sunzi_arguments problem(const struct sunzi_entry *entry) {
    static const double bounds[] = {-1, 2};
    static void *made;
    if (!made) ((int (*)(void **))dlsym(library(), "cusolverDnCreate"))(&made);
    compute_nothing();
    mock_of(library())->record_only = true;
    engine()->findings.count = WANTED;
    found.narrow[0] = found.narrow[1] = UNSET;
    struct sunzi_arguments x = {.handle = made,
                                .m = M,
                                .n = N,
                                .batch = MEMBERS,
                                .a = places.a,
                                .b = places.b,
                                .c = places.c,
                                .lda = M,
                                .ldb = M,
                                .ldc = M,
                                .job = entry->routine == SUNZI_ROUTINE_GESVD ? 'A' : WITH_VECTORS,
                                .job_v = 'S',
                                .economy = 1,
                                .range = FIRST_RANGE + RANGE_BY_INDEX,
                                .pencil = SUNZI_BAX_IS_LX,
                                .workspace = dummy,
                                .host_workspace = dummy,
                                .info = &info,
                                .parameters = &places.parameters,
                                .workspace_size = PLENTY,
                                .host_workspace_size = PLENTY,
                                .workspace_elements = PLENTY,
                                .values = &places.values,
                                .first_index = FIRST,
                                .last_index = FIRST + WANTED - 1,
                                .above = bounds[0],
                                .up_to = bounds[1],
                                .above_at = bounds,
                                .up_to_at = bounds + 1,
                                .found = &found};
    x.type_a = x.type_b = x.type_c = x.type_values = x.compute = CUDA_R_64F;
    return x;
}

static int call(const struct sunzi_entry *entry, const struct sunzi_arguments *x) {
    return entry->invoke(dlsym(library(), entry->name), x);
}

// Makes the call with one field changed.
#define CALL_WITH(entry, field, value)                                                                                 \
    do {                                                                                                               \
        struct sunzi_arguments changed = problem(entry);                                                               \
        changed.field = (value);                                                                                       \
        call(entry, &changed);                                                                                         \
    } while (0)
#define WITH(name, field, value) CALL_WITH(ENTRY(name), field, value)
#define PLAINLY(name) WITH(name, n, N)

static void valid_calls(void) {
    const struct sunzi_system *seen = &engine()->request.system;
    ((int (*)(void *, void *))dlsym(library(), "cusolverDnSetStream"))(problem(ENTRY(Dsyevd)).handle, &places.stream);
    FOR_EACH_ENTRY() {
        const struct sunzi_arguments x = problem(entry);
        require(call(entry, &x) == 0 && mock_of(library())->calls == 0, entry->name);
        require(engine()->stream == &places.stream && seen->info == &info, entry->name);
        require(seen->info_count == seen->a.members && seen->values.at.data == &places.values, entry->name);
        require(seen->is_normwise == (entry->routine == SUNZI_ROUTINE_GESVDP), entry->name);
    }
    PLAINLY(Xgesvdp);
    REQUIRE(found.real == 0);
    PLAINLY(Zhegvdx);
    REQUIRE(found.narrow[0] == WANTED && found.narrow[1] == UNSET && seen->range.first == FIRST - 1);
    WITH(Xsyevdx, range, FIRST_RANGE + RANGE_BY_VALUE);
    REQUIRE(found.wide == WANTED && seen->range.above == -1 && seen->range.up_to == 2);
    WITH(Dsyevd, job, NO_VECTORS);
}

static void each_runs_on_its_handles_stream_and_has_one_line(void **unused) {
    (void)unused;
    const char *log = output_of(valid_calls, FORCE);
    assert_lines(log, "call=.*(sy|he)[eg]v[dj] type=. m=500 n=500 k=500 vectors=500 path=emulated", 9);
    assert_lines(log, "call=.*(sy|he)[eg]vdx type=. m=500 n=500 k=500 vectors=30 path=emulated", 6);
    assert_lines(log, "call=cusolverDnXsyevdx .* vectors=500 path=emulated", 1);
    assert_lines(log, "call=cusolverDnDsyevd .* vectors=0 path=emulated", 1);
    assert_lines(log, "call=cusolverDnXsyevBatched type=d m=500 n=500 k=500 batch=3 vectors=500 path=emulated", 1);
    assert_lines(log, "call=.*gesvd type=. m=600 n=500 k=500 vectors=600 path=emulated", 3);
    assert_lines(log, "call=.*gesvd[jp] type=. m=600 n=500 k=500 vectors=500 path=emulated", 4);
    assert_lines(log, "call=", ENTRIES + 4);
    assert_lines(log, "unseen|repaired|error=", 0);
}

enum { INVALID_IN_ALL = 9, INVALID_IN_SOME = 24 };

static void invalid_calls(void) {
    FOR_EACH_ENTRY() {
        CALL_WITH(entry, handle, NULL);
        CALL_WITH(entry, n, -1);
        CALL_WITH(entry, lda, N - 1);
        CALL_WITH(entry, a, NULL);
        CALL_WITH(entry, values, NULL);
        CALL_WITH(entry, info, NULL);
        CALL_WITH(entry, job, 2);
        CALL_WITH(entry, workspace, NULL);
        struct sunzi_arguments x = problem(entry);
        x.workspace_elements = 1;
        x.workspace_size = 1;
        call(entry, &x);
    }
    WITH(Dsyevd, uplo, CUBLAS_FILL_MODE_FULL);
    WITH(XsyevBatched, batch, -1);
    WITH(Dsyevdx, range, 0);
    WITH(Dsyevdx, first_index, 0);
    WITH(Zheevdx, last_index, FIRST - 1);
    WITH(Xsyevdx, last_index, N + 1);
    WITH(Xsyevdx, found, NULL);
    WITH(Dsyevj, parameters, NULL);
    WITH(Dsygvd, pencil, 0);
    WITH(Zhegvj, pencil, 4);
    WITH(Dsygvdx, ldb, N - 1);
    WITH(Zhegvd, b, NULL);
    WITH(Dgesvd, m, N - 1);
    WITH(Dgesvd, job, 'a');
    WITH(Zgesvd, job_v, 'V');
    WITH(Xgesvd, ldc, N - 1);
    WITH(Dgesvd, b, NULL);
    WITH(Dgesvdj, economy, 2);
    WITH(Zgesvdj, ldb, M - 1);
    WITH(Dgesvdj, c, NULL);
    WITH(Xgesvdp, value_error, NULL);
    struct sunzi_arguments x = problem(ENTRY(Dgesvd));
    x.job = x.job_v = 'O';
    call(ENTRY(Dgesvd), &x);
    x = problem(ENTRY(Dsyevdx));
    x.range = FIRST_RANGE + RANGE_BY_VALUE;
    x.up_to = x.above;
    call(ENTRY(Dsyevdx), &x);
    x.up_to = NAN;
    call(ENTRY(Dsyevdx), &x);
    REQUIRE(found.narrow[0] == UNSET && mock_of(library())->calls == INVALID_IN_ALL * ENTRIES + INVALID_IN_SOME);
}

static void odd_layouts(void) {
    WITH(Dsyevd, values, (char *)&places.values + sizeof(int));
    WITH(Zgesvdj, b, places.b + 1);
    WITH(Zgesvd, c, places.c + 1);
    WITH(Dsygvd, b, places.a);
}

static void mixed_types(void) {
    WITH(Xsyevd, type_values, CUDA_R_32F);
    WITH(Xsyevdx, compute, CUDA_C_64F);
    WITH(Xgesvd, type_b, CUDA_C_64F);
    WITH(Xgesvdp, type_c, CUDA_R_32F);
    WITH(XsyevBatched, type_a, CUDA_R_32F); // passes with no line
}

static void empty_calls(void) {
    WITH(Dsyevd, n, 0);
    WITH(Dgesvdj, m, 0);
    WITH(XsyevBatched, batch, 0);
}

static void anything_odd_goes_to_the_library(void **unused) {
    (void)unused;
    assert_all_forwarded(invalid_calls, "invalid", INVALID_IN_ALL * ENTRIES + INVALID_IN_SOME);
    assert_all_forwarded(odd_layouts, "layout", 4);
    assert_all_forwarded(mixed_types, "unsupported", 4);
    assert_all_forwarded(empty_calls, "empty", 3);
}

// A verdict that declines nothing stands for a capture.
static void declined_calls(void) {
    FOR_EACH_ENTRY() {
        for (enum sunzi_verdict verdict = SUNZI_REPAIRED; verdict <= SUNZI_FAILED_CHECK; verdict++) {
            const struct sunzi_arguments x = problem(entry);
            struct mock_state *mock = mock_of(library());
            const int calls = mock->calls;
            engine()->status = verdict == SUNZI_REPAIRED ? SUNZI_CAPTURE : SUNZI_DECLINED;
            engine()->findings.verdict = verdict;
            require(call(entry, &x) == 0 && mock->calls == calls + 1 && mock->arguments.a == places.a, entry->name);
            require(found.narrow[0] == UNSET, entry->name);
        }
    }
}

static void a_declined_call_is_forwarded_with_its_reason(void **unused) {
    (void)unused;
    const char *log = output_of(declined_calls, FORCE);
    assert_lines(log, "call=.* path=forwarded reason=capture ", ENTRIES);
    assert_lines(log, "call=.* path=forwarded reason=not-finite ", ENTRIES);
    assert_lines(log, "call=.* path=forwarded reason=not-definite ", ENTRIES);
    assert_lines(log, "call=.* path=forwarded reason=check-failed ", ENTRIES);
    assert_lines(log, "^sunzi: unseen routine=.* calls=4 ", ENTRIES);
    assert_lines(log, "repaired", 0);
}

// 14/3 N^3 is 5.833e8 flops, of which a DGEMM within has 2.5e8.
static void forwarded_with_a_product_inside(void) {
    mock_of(mock_library("libcublas", 13))->record_only = true;
    mock_of(library())->inner_order = N;
    WITH(Xsyevd, compute, CUDA_R_32F);
}

static void a_forwarded_call_gains_through_its_products(void **unused) {
    (void)unused;
    const char *log = output_of(forwarded_with_a_product_inside, FORCE);
    assert_lines(log, "call=cublasDgemm_v2 type=d m=500 .*path=emulated", 1);
    assert_lines(log, "call=cusolverDnXsyevd .* flops=3.333e.08 path=forwarded", 1);
}

static void repaired_call(void) {
    engine()->findings = (struct sunzi_findings){.verdict = SUNZI_REPAIRED, .residual = 17};
    PLAINLY(Dsyevd);
}

static void the_log_shows_a_repair_and_the_checks_residual(void **unused) {
    (void)unused;
    const char *log = output_of(repaired_call, FORCE " SUNZI_VERIFY=1");
    assert_lines(log, "call=cusolverDnDsyevd .* error=17 repaired=1 ", 1);
    assert_lines(log, "total calls=1 .* repaired=1 ", 1);
    assert_lines(log, "verified calls=1 max_error=17 ", 1);
    assert_lines(output_of(repaired_call, FORCE), "error=", 0);
}

// The mock writes nothing.
static bool answers_here(const struct sunzi_entry *sweeps, const struct sunzi_entry *residual, void *parameters) {
    const int calls = mock_of(library())->calls;
    CALL_WITH(sweeps, parameters, parameters);
    const bool has_sweeps = found.narrow[0] == 1 && found.narrow[1] == UNSET;
    CALL_WITH(residual, parameters, parameters);
    REQUIRE(has_sweeps == (found.real == 0) && mock_of(library())->calls == calls + (has_sweeps ? 0 : 2));
    return has_sweeps;
}

static bool answers_eigen(void *parameters) {
    return answers_here(ENTRY(XsyevjGetSweeps), ENTRY(XsyevjGetResidual), parameters);
}

static void jacobi_queries(void) {
    REQUIRE(!answers_eigen(&places.parameters) && !answers_eigen(NULL));
    WITH(Zgesvdj, parameters, &places.others);
    for (const struct sunzi_entry *entry = sunzi_entries; entry < sunzi_entries + SUNZI_ENTRIES; entry++) {
        if (entry->style != SUNZI_STYLE_JACOBI) continue;
        PLAINLY(Dsygvj);
        require(answers_eigen(&places.parameters), entry->name);
        CALL_WITH(entry, n, N);
        require(!answers_eigen(&places.parameters) && !answers_eigen(NULL), entry->name);
    }
    PLAINLY(Zheevj);
    PLAINLY(Zheevj);
    engine()->status = SUNZI_NO_MEMORY;
    PLAINLY(Zheevj);
    REQUIRE(!answers_eigen(&places.parameters));
    REQUIRE(answers_here(ENTRY(XgesvdjGetSweeps), ENTRY(XgesvdjGetResidual), &places.others));
}

static void jacobis_queries_go_to_whoever_computed_last(void **unused) {
    (void)unused;
    assert_lines(output_of(jacobi_queries, FORCE), "unseen routine=cusolverDn[DZ].*jBatched calls=1 ", 4);
}

static void the_describers_take_lapacks_letters(void **unused) {
    (void)unused;
    struct sunzi_arguments x = {.uplo = 'u',
                                .m = N,
                                .n = M,
                                .a = dummy,
                                .lda = M,
                                .ldb = M,
                                .ldc = 1,
                                .job = 'v',
                                .range = 'i',
                                .pencil = 2,
                                .first_index = 2,
                                .last_index = 4};
    struct sunzi_lapack lapack = {SUNZI_ROUTINE_HEGVDX, &x, .batch = 1, .is_complex = true, .letters = true};
    struct sunzi_lapack_call described;
    const struct sunzi_system *s = &described.system;
    assert_true(sunzi_describe_lapack(&lapack, &described));
    assert_true(s->wants_vectors && s->range.count == 3 && s->b.at.stored == SUNZI_UPPER && !s->values.is_complex);
    lapack.routine = SUNZI_ROUTINE_GESVD;
    x.job = 'n';
    x.job_v = 'o';
    assert_true(sunzi_describe_lapack(&lapack, &described));
    assert_true(!s->u.columns && s->v.rows == M && s->v.columns == N && s->v.at.data == dummy && s->v.at.conjugate);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_runs_on_its_handles_stream_and_has_one_line),
                                       cmocka_unit_test(anything_odd_goes_to_the_library),
                                       cmocka_unit_test(a_declined_call_is_forwarded_with_its_reason),
                                       cmocka_unit_test(a_forwarded_call_gains_through_its_products),
                                       cmocka_unit_test(the_log_shows_a_repair_and_the_checks_residual),
                                       cmocka_unit_test(jacobis_queries_go_to_whoever_computed_last),
                                       cmocka_unit_test(the_describers_take_lapacks_letters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
