// Every linear solver: what is taken and on which stream, what is forwarded, and the log's line. The results are
// checked by tests/programs/solvers.c.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "shim/common/lapack.h"
#include "tests/shim/preloaded.h"

#define FORCE "SUNZI_MODE=force SUNZI_LOG=calls"
#define ENTRY(name) (&sunzi_entries[SUNZI_ENTRY_##name])
// Declares `entry`.
#define FOR_EACH_ENTRY()                                                                                               \
    for (const struct sunzi_entry *entry = sunzi_entries; entry < sunzi_entries + SUNZI_ENTRIES; entry++)              \
        if (sunzi_is_lapack(entry->routine) && !sunzi_is_spectral(entry->routine))

enum { ENTRIES = 32, M = 600, N = 500, K = 400, SIDES = 7, MEMBERS = 3, PLENTY = 1 << 20, UNSET = -99 };
enum { SOLVER_EXECUTION_FAILED = 6 };

static _Alignas(16) struct { double a[2], b[2], tau[2], pivots, stream; } places;
static int info;

static bool is_blas(const struct sunzi_entry *entry) { return entry->library == SUNZI_LIBRARY_cublas; }

static void *library_of(const struct sunzi_entry *entry) {
    return is_blas(entry) ? mock_library("libcublas", CUBLAS_VER_MAJOR) : mock_library("libcusolver", 12);
}

static void *solver_handle(void) {
    static void *made;
    void *library = library_of(ENTRY(cusolverDnDpotrf));
    if (!made) ((int (*)(void **))dlsym(library, "cusolverDnCreate"))(&made);
    return made;
}

// A valid call.
static struct sunzi_arguments problem(const struct sunzi_entry *entry) {
    const bool is_batch = entry->style == SUNZI_STYLE_SOLVER_ARRAY;
    compute_nothing();
    mock_of(library_of(entry))->record_only = true;
    info = UNSET;
    return (struct sunzi_arguments){.handle = is_blas(entry) ? handle() : solver_handle(),
                                    .m = M,
                                    .n = N,
                                    .k = K,
                                    .batch = MEMBERS,
                                    .a = places.a,
                                    .b = places.b,
                                    .c = places.b,
                                    .lda = M,
                                    .ldb = M,
                                    .ldc = M,
                                    .type_a = CUDA_R_64F,
                                    .type_b = CUDA_R_64F,
                                    .compute = CUDA_R_64F,
                                    .pivots = &places.pivots,
                                    .tau = places.tau,
                                    .right_sides = is_batch && !is_blas(entry) ? 1 : SIDES,
                                    .workspace = dummy,
                                    .host_workspace = dummy,
                                    .info = &info,
                                    .workspace_size = PLENTY,
                                    .host_workspace_size = PLENTY,
                                    .workspace_elements = PLENTY};
}

static int call(const struct sunzi_entry *entry, const struct sunzi_arguments *x) {
    return entry->invoke(dlsym(library_of(entry), entry->name), x);
}

// Makes the call with one field changed.
#define CALL_WITH(entry, field, value)                                                                                 \
    do {                                                                                                               \
        struct sunzi_arguments changed = problem(entry);                                                               \
        changed.field = (value);                                                                                       \
        call(entry, &changed);                                                                                         \
    } while (0)
#define SOLVER_WITH(name, field, value) CALL_WITH(ENTRY(cusolverDn##name), field, value)
#define BLAS_WITH(name, field, value) CALL_WITH(ENTRY(cublas##name), field, value)

static void valid_calls(void) {
    cublasSetStream_v2(handle(), (cudaStream_t)dummy);
    void *set_stream = dlsym(library_of(ENTRY(cusolverDnDpotrf)), "cusolverDnSetStream");
    ((int (*)(void *, void *))set_stream)(solver_handle(), &places.stream);
    FOR_EACH_ENTRY() {
        const struct sunzi_arguments x = problem(entry);
        const struct sunzi_system *seen = &engine()->request.system;
        const bool on_host = strstr(entry->name, "getrsBatched");
        require(call(entry, &x) == 0 && mock_of(library_of(entry))->calls == 0, entry->name);
        require(engine()->stream == (is_blas(entry) ? dummy : &places.stream), entry->name);
        require(on_host ? !seen->info && !seen->info_count && info == 0 : seen->info == &info && info == UNSET,
                entry->name);
        require(!seen->pivots.rows || seen->pivots.is_wide == (entry->element == SUNZI_ELEMENT_TYPED), entry->name);
    }
    SOLVER_WITH(Dormqr, side, CUBLAS_SIDE_RIGHT);
    SOLVER_WITH(Zgetrf, pivots, NULL);
    REQUIRE(engine()->runs == ENTRIES + 2 && !engine()->request.system.pivots.rows);
}

static void each_runs_on_its_handles_stream_and_has_one_line(void **unused) {
    (void)unused;
    static const struct {
        const char *line;
        int count;
    } lines[] = {{"cusolverDn.(potrf|potri|trtri) type=. m=500 n=500 k=500", 6},
                 {"cusolverDn.(potrs|getrs) type=. m=500 n=7 k=500", 6},
                 {"cusolverDn.(getrf|geqrf) type=. m=600 n=500 k=500", 7},
                 {"cusolverDn(Dor|Zun)[gm]qr type=. m=600 n=500 k=400", 4},
                 {"cusolverDnDormqr type=d m=500 n=600 k=400", 1},
                 {".*(potrf|getrf|getri)Batched type=. m=500 n=500 k=500 batch=3", 6},
                 {"cusolverDn.potrsBatched type=. m=500 n=1 k=500 batch=3", 2},
                 {"cublas.getrsBatched type=. m=500 n=7 k=500 batch=3", 2}};
    const char *log = output_of(valid_calls, FORCE);
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        char pattern[128];
        snprintf(pattern, sizeof pattern, "call=%s path=emulated reason=forced ", lines[i].line);
        assert_lines(log, pattern, lines[i].count);
    }
    assert_lines(log, "call=", ENTRIES + 2);
    assert_lines(log, "unseen", 0);
}

enum { INVALID_IN_ALL = 5, INVALID_IN_SOME = 26 };

static void invalid_calls(void) {
    FOR_EACH_ENTRY() {
        CALL_WITH(entry, handle, NULL);
        CALL_WITH(entry, n, -1);
        CALL_WITH(entry, lda, N - 1);
        CALL_WITH(entry, a, NULL);
        CALL_WITH(entry, info, NULL);
    }
    SOLVER_WITH(Dpotrs, uplo, CUBLAS_FILL_MODE_FULL);
    SOLVER_WITH(Zpotrs, right_sides, -1);
    SOLVER_WITH(Xpotrs, ldb, N - 1);
    SOLVER_WITH(Dpotri, workspace_elements, N - 1);
    SOLVER_WITH(Xtrtri, diagonal, 2);
    SOLVER_WITH(Xtrtri, workspace_size, N - 1);
    SOLVER_WITH(Dgetrf, workspace, NULL);
    SOLVER_WITH(Zgetrf, lda, M - 1);
    SOLVER_WITH(Xgetrf, host_workspace_size, 1);
    SOLVER_WITH(Dgetrs, op_a, CUBLAS_OP_CONJG);
    SOLVER_WITH(Xgetrs, b, NULL);
    SOLVER_WITH(Dgeqrf, tau, NULL);
    SOLVER_WITH(Zgeqrf, workspace_elements, M + N - 1);
    SOLVER_WITH(Xgeqrf, host_workspace, NULL);
    SOLVER_WITH(Dorgqr, k, N + 1);
    SOLVER_WITH(Dorgqr, k, -1);
    SOLVER_WITH(Zungqr, n, M + 1);
    SOLVER_WITH(Dormqr, op_a, CUBLAS_OP_C);
    SOLVER_WITH(Zunmqr, op_a, CUBLAS_OP_T);
    SOLVER_WITH(Dormqr, side, 2);
    SOLVER_WITH(Dormqr, k, M + 1);
    SOLVER_WITH(Zunmqr, workspace_elements, M + N + K - 1);
    SOLVER_WITH(DpotrfBatched, batch, -1);
    SOLVER_WITH(DpotrsBatched, right_sides, 2);
    BLAS_WITH(DgetriBatched, ldc, N - 1);
    BLAS_WITH(ZgetriBatched, c, NULL);
    REQUIRE(mock_blas()->calls + mock_of(library_of(ENTRY(cusolverDnDpotrf)))->calls ==
            INVALID_IN_ALL * ENTRIES + INVALID_IN_SOME);
}

static void empty_calls(void) {
    SOLVER_WITH(Dgetrf, m, 0);
    SOLVER_WITH(Xgetrs, right_sides, 0);
    SOLVER_WITH(Dorgqr, k, 0);
    SOLVER_WITH(Zunmqr, k, 0);
    BLAS_WITH(DgetrsBatched, batch, 0);
    REQUIRE(info == UNSET);
}

static void odd_layouts(void) {
    FOR_EACH_ENTRY() {
        CALL_WITH(entry, a, (char *)places.a + sizeof(int));
        CALL_WITH(entry, info, (char *)&info + 1);
    }
    SOLVER_WITH(Zgeqrf, tau, places.tau + 1);
    SOLVER_WITH(Xgetrf, pivots, (int *)&places.pivots + 1);
    BLAS_WITH(DgetriBatched, c, places.a);
}

static void mixed_types(void) {
    SOLVER_WITH(Xgetrf, compute, CUDA_R_32F);
    SOLVER_WITH(Xgetrs, type_b, CUDA_C_64F);
    SOLVER_WITH(Xpotrs, type_b, CUDA_R_32F);
    SOLVER_WITH(Xgeqrf, type_b, CUDA_C_64F);
    SOLVER_WITH(Xgeqrf, compute, CUDA_C_64F);
    SOLVER_WITH(Xtrtri, type_a, CUDA_R_32F); // passes with no line
}

static void pedantic_batch(void) {
    cublasSetMathMode(handle(), CUBLAS_PEDANTIC_MATH);
    BLAS_WITH(DgetrfBatched, n, N);
}

static void anything_odd_goes_to_the_library(void **unused) {
    (void)unused;
    assert_all_forwarded(invalid_calls, "invalid", INVALID_IN_ALL * ENTRIES + INVALID_IN_SOME);
    assert_all_forwarded(empty_calls, "empty", 5);
    assert_all_forwarded(odd_layouts, "layout", 2 * ENTRIES + 3);
    assert_all_forwarded(mixed_types, "unsupported", 5);
    assert_all_forwarded(pedantic_batch, "pedantic", 1);
}

static void refused_by_the_engine(void) {
    FOR_EACH_ENTRY() {
        const struct sunzi_arguments x = problem(entry);
        struct mock_state *mock = mock_of(library_of(entry));
        engine()->status = SUNZI_NO_MEMORY;
        require(call(entry, &x) == 0 && mock->entry == entry - sunzi_entries && info == UNSET, entry->name);
        engine()->status = SUNZI_BROKEN;
        require(call(entry, &x) == (is_blas(entry) ? CUBLAS_STATUS_EXECUTION_FAILED : SOLVER_EXECUTION_FAILED),
                entry->name);
    }
}

static void a_call_without_memory_is_forwarded_and_a_broken_one_fails(void **unused) {
    (void)unused;
    const char *log = output_of(refused_by_the_engine, FORCE);
    assert_lines(log, "call=.* path=forwarded reason=no-memory ", ENTRIES);
    assert_lines(log, "^sunzi: unseen routine=.* calls=1 ", ENTRIES);
    assert_lines(log, "call=.* path=failed ", ENTRIES);
}

// 1.083e8 flops, of which a DGEMM within has 5.4e7.
static void forwarded_with_a_product_inside(void) {
    const struct sunzi_entry *entry = ENTRY(cusolverDnXgetrf);
    mock_of(mock_library("libcublas", 13))->record_only = true;
    mock_of(library_of(entry))->inner_order = M / 2;
    CALL_WITH(entry, compute, CUDA_R_32F);
}

static void a_forwarded_lu_gains_through_its_products(void **unused) {
    (void)unused;
    const char *log = output_of(forwarded_with_a_product_inside, FORCE);
    assert_lines(log, "call=cublasDgemm_v2 type=d m=300 .*path=emulated", 1);
    assert_lines(log, "call=cusolverDnXgetrf .* flops=5.433e.07 path=forwarded", 1);
}

static bool describe(enum sunzi_routine routine, bool letters, struct sunzi_arguments x, struct sunzi_system *system) {
    x.m = x.n = x.k = x.right_sides = x.lda = x.ldb = x.ldc = N;
    struct sunzi_lapack_call described;
    const struct sunzi_lapack lapack = {routine, &x, .batch = 1, .is_complex = true, .letters = letters};
    const bool valid = sunzi_describe_lapack(&lapack, &described);
    *system = described.system;
    return valid;
}

static void the_describers_take_lapacks_letters(void **unused) {
    (void)unused;
    struct sunzi_system s;
    assert_true(describe(SUNZI_ROUTINE_TRTRI, true, (struct sunzi_arguments){.uplo = 'u', .diagonal = 'U'}, &s));
    assert_true(s.a.at.stored == SUNZI_UPPER && s.a.at.structure == SUNZI_UNIT_TRIANGULAR);
    assert_true(describe(SUNZI_ROUTINE_GETRS, true, (struct sunzi_arguments){.op_a = 't'}, &s));
    assert_true(s.transposes && !s.conjugates);
    assert_true(describe(SUNZI_ROUTINE_UNMQR, true, (struct sunzi_arguments){.side = 'R', .op_a = 'c'}, &s));
    assert_true(!s.transposes && s.conjugates && s.b.at.row_stride == N);
    assert_false(describe(SUNZI_ROUTINE_POTRF, true, (struct sunzi_arguments){.uplo = CUBLAS_FILL_MODE_LOWER}, &s));
    assert_false(describe(SUNZI_ROUTINE_POTRF, false, (struct sunzi_arguments){.uplo = 'L'}, &s));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_runs_on_its_handles_stream_and_has_one_line),
                                       cmocka_unit_test(anything_odd_goes_to_the_library),
                                       cmocka_unit_test(a_call_without_memory_is_forwarded_and_a_broken_one_fails),
                                       cmocka_unit_test(a_forwarded_lu_gains_through_its_products),
                                       cmocka_unit_test(the_describers_take_lapacks_letters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
