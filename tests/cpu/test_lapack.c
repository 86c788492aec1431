// LAPACK's symbols and widths, its C interface, and what the log says of them, on the mock card.
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>

#include "tests/cpu/lapack_problem.h"
#include "tests/cpu/mock.h"
#include "tests/cpu/problem.h"
#include "tests/shim/process.h"

enum {
    ORDER = 6,
    FEW = 3,
    LAPACK_ENTRIES = CPU_ENTRIES - CPU_BLAS_ENTRIES,
    SPELLINGS = CPU_ENTRY_zpotrf_ - CPU_ENTRY_dpotrf_
};

static struct mock *card(void) { return dlsym(RTLD_DEFAULT, "mock"); }

// Rounding upwards keeps the reference's inner calls from the card.
static struct lapack_problem reference_for(void *library, const struct lapack_problem *problem) {
    const struct lapack_problem twin = twin_of(problem);
    fesetround(FE_UPWARD);
    call_lapack(unhooked(library, problem->entry->name), &twin);
    fesetround(FE_TONEAREST);
    return twin;
}

static void require_best_work(void *library, const struct lapack_problem *problem) {
    const struct lapack_problem query = twin_of(problem);
    set_integer(&query, P_LWORK, 0, -1);
    call_lapack(dlsym(library, problem->entry->name), &query);
    for (int work = P_WORK; work <= P_IWORK; work++)
        require(memcmp(argument(&query, work), argument(problem, work), sizeof(double)) == 0, problem->entry->name);
    free(query.memory);
}

static void try_problem(void *library, struct lapack_problem problem, bool is_taken) {
    const struct lapack_problem reference = reference_for(library, &problem);
    const long launches = card()->products;
    call_lapack(dlsym(library, problem.entry->name), &problem);
    require((card()->products > launches) == is_taken, problem.entry->name);
    const char *difference = lapack_difference(&problem, &reference);
    require(!difference, difference);
    if (is_taken && has_parameter(&problem, P_LWORK) && problem.entry->spelling->api != CPU_API_LAPACKE)
        require_best_work(library, &problem);
    free(problem.memory);
    free(reference.memory);
}

static void try_symbols(bool are_taken) {
    void *library = dlopen(given("EVERY_LAPACK"), RTLD_LAZY);
    for (const struct cpu_entry *entry = &cpu_entries[CPU_BLAS_ENTRIES]; entry < cpu_entries + CPU_ENTRIES; entry++)
        try_problem(library, make_lapack_problem(entry, strstr(entry->name, "64") ? 64 : 32, FEW), are_taken);
    REQUIRE(card()->opened == are_taken && !card()->tickets);
}

static void all_taken(void) { try_symbols(true); }
static void all_forwarded(void) { try_symbols(false); }

static void every_symbol_reaches_the_card(void **unused) {
    (void)unused;
    assert_lines(output_of(all_taken, "SUNZI_MODE=force SUNZI_LOG=summary"), "summary .*reason=forced calls=1 ",
                 LAPACK_ENTRIES);
}

static void a_small_call_is_forwarded_and_never_starts_cuda(void **unused) {
    (void)unused;
    assert_string_equal(output_of(all_forwarded, ""), "");
    assert_lines(output_of(all_forwarded, "SUNZI_LOG=summary"),
                 "summary routine=scipy_.*reason=slower calls=1 .*wall_ms=", 6 * LAPACK_ENTRIES / SPELLINGS);
}

static void all_libraries_at_once(void) {
    static const char *const files[] = {"LAPACK", "LAPACK_64", "OPENBLAS", "OPENBLAS_64"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        void *library = dlopen(given(files[i]), RTLD_LAZY);
        for (int id = CPU_BLAS_ENTRIES; id < CPU_ENTRIES; id += SPELLINGS)
            try_problem(library, make_lapack_problem(&cpu_entries[id], i % 2 ? 64 : 32, ORDER), true);
    }
}

static void each_library_is_asked_for_its_width(void **unused) {
    (void)unused;
    assert_string_equal(output_of(all_libraries_at_once, "SUNZI_MODE=force"), "");
}

// Tall and wide, where the routine has an M.
static void in_rows(void) {
    void *library = dlopen(given("EVERY_LAPACK"), RTLD_LAZY);
    for (int id = CPU_ENTRY_LAPACKE_dpotrf; id < CPU_ENTRIES; id += SPELLINGS) {
        for (int is_wide = 0; is_wide < 2; is_wide++) {
            struct lapack_problem problem = make_lapack_problem(&cpu_entries[id], 32, ORDER);
            const bool is_q = sunzi_form_of(problem.entry->routine) == SUNZI_FORM_ORGQR;
            problem.is_row_major = true;
            *(char *)argument(&problem, P_UPLO) = "LU"[is_wide];
            if (has_parameter(&problem, P_M)) set_integer(&problem, is_wide && !is_q ? P_M : P_N, 0, ORDER - 1);
            set_integer(&problem, P_K, 0, ORDER - 2);
            try_problem(library, problem, true);
        }
    }
}

static void not_definite(void) {
    const struct lapack_problem problem = make_lapack_problem(&cpu_entries[CPU_ENTRY_LAPACKE_dpotrf], 32, ORDER);
    *matrix_entry(&problem, P_A, 2, 2) = -1;
    call_lapack(dlsym(dlopen(given("EVERY_LAPACK"), RTLD_LAZY), problem.entry->name), &problem);
    REQUIRE(integer_at(&problem, P_INFO, 0) == 3);
    free(problem.memory);
}

static void openblass_lapacke_is_taken_in_rows_too_and_keeps_its_answer(void **unused) {
    (void)unused;
    assert_lines(output_of(in_rows, "SUNZI_MODE=force SUNZI_LOG=summary"), "routine=LAPACKE_.*reason=forced calls=2 ",
                 LAPACK_ENTRIES / SPELLINGS);
    assert_lines(output_of(not_definite, "SUNZI_MODE=force SUNZI_LOG=calls"), "call=LAPACKE_dpotrf .*reason=data", 1);
    assert_string_equal(output_of(not_definite, "SUNZI_MODE=force"), "");
}

// Netlib's testers do not call SYGST themselves.
static void each_reduction(void) {
    enum { TYPES = 3, VARIANTS = 4 * TYPES };
    for (int variant = 0; variant < VARIANTS; variant++) {
        const struct lapack_problem problem =
            make_lapack_problem(&cpu_entries[variant % 2 ? CPU_ENTRY_zhegst_ : CPU_ENTRY_dsygst_], 32, ORDER);
        *(char *)argument(&problem, P_UPLO) = "LU"[variant / 2 % 2];
        set_integer(&problem, P_ITYPE, 0, 1 + variant / 4);
        try_problem(dlopen(given("LAPACK"), RTLD_LAZY), problem, true);
    }
}

static void a_pencil_is_reduced_in_each_type_and_triangle(void **unused) {
    (void)unused;
    assert_string_equal(output_of(each_reduction, "SUNZI_MODE=force MOCK_MODEL=1"), "");
}

// More chunks than slots, and a chunk that ends within a column.
static void many_chunks(void) {
    enum { ROWS = 1100003, COLUMNS = 4, LD = ROWS + 1 };
    void (*ormqr)(char *, char *, int *, int *, int *, double *, int *, double *, double *, int *, double *, int *,
                  int *) = dlsym(dlopen(given("LAPACK"), RTLD_LAZY), "dormqr_");
    double *c = malloc(sizeof(double) * LD * COLUMNS), *work = malloc(sizeof(double) * ROWS);
    for (int i = 0; i < LD * COLUMNS; i++) c[i] = i + 1;
    // With these, Q negates the first column.
    double a[COLUMNS] = {0, 0x1p-200}, tau = 2;
    int info = 1;
    card()->quick_streams = 0;
    ormqr("R", "N", &(int){ROWS}, &(int){COLUMNS}, &(int){1}, a, &(int){COLUMNS}, &tau, c, &(int){LD}, work,
          &(int){ROWS}, &info);
    REQUIRE(info == 0 && card()->bytes_in == sizeof(double) * (ROWS * COLUMNS + COLUMNS + 1));
    for (int i = 0; i < LD * COLUMNS; i++) REQUIRE(c[i] == (i < ROWS ? -i - 1 : i + 1));
    free(c);
    free(work);
}

static void a_large_matrix_crosses_once(void **unused) {
    (void)unused;
    assert_string_equal(output_of(many_chunks, "SUNZI_MODE=force"), "");
}

static void through_lapacke(void) {
    enum { ROW_MAJOR = 101 };
    void *library = dlopen(given("LAPACKE"), RTLD_LAZY);
    int (*gesv)(int, int, int, double *, int, int *, double *, int) = dlsym(library, "LAPACKE_dgesv");
    int (*syevd)(int, char, char, int, double *, int, double *) = dlsym(library, "LAPACKE_dsyevd");
    double a[] = {1, 2, 4, 2}, b[] = {5, 8}, s[] = {2, 1, 1, 2}, w[2];
    int pivots[2];
    REQUIRE(gesv(ROW_MAJOR, 2, 1, a, 2, pivots, b, 1) == 0 && b[0] == 1 && b[1] == 2 && pivots[0] == 2);
    REQUIRE(syevd(ROW_MAJOR, 'V', 'L', 2, s, 2, w) == 0 && fabs(w[0] - 1) < 1e-14 && fabs(w[1] - 3) < 1e-14);
}

static void lapackes_calls_are_taken_and_its_queries_are_not_logged(void **unused) {
    (void)unused;
    const char *log = output_of(through_lapacke, "SUNZI_MODE=force SUNZI_LOG=calls");
    assert_lines(log, "call=dgesv_ type=d m=2 n=2 k=1 .*reason=forced.* wall_ms=", 1);
    assert_lines(log, "call=dsyevd_ type=d m=2 n=2 k=2 .*reason=forced.* wall_ms=", 1);
    assert_lines(log, "call=", 2);
}

// The right-hand sides are left to LAPACK, but its POTRF has only A.
static void with_a_nan_in_b(void) {
    const struct lapack_problem problem = make_lapack_problem(&cpu_entries[CPU_ENTRY_dposv_], 32, ORDER);
    *matrix_entry(&problem, P_B, 0, 0) = NAN;
    call_lapack(dlsym(dlopen(given("LAPACK"), RTLD_LAZY), "dposv_"), &problem);
    REQUIRE(integer_at(&problem, P_INFO, 0) == 0 && isnan(*matrix_entry(&problem, P_B, 0, 0)));
    free(problem.memory);
}

static void calls_within_a_forwarded_one_are_logged_only_if_taken(void **unused) {
    (void)unused;
    const char *log = output_of(with_a_nan_in_b, "SUNZI_MODE=force SUNZI_LOG=calls");
    assert_lines(log, "call=dpotrf_ .*reason=forced", 1);
    assert_lines(log, "call=dposv_ .* flops=.* path=forwarded reason=data", 1);
    assert_lines(log, "call=.*forwarded", 1);
    assert_lines(output_of(with_a_nan_in_b, "SUNZI_MODE=off SUNZI_LOG=calls"), "call=", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_symbol_reaches_the_card),
        cmocka_unit_test(a_small_call_is_forwarded_and_never_starts_cuda),
        cmocka_unit_test(each_library_is_asked_for_its_width),
        cmocka_unit_test(a_pencil_is_reduced_in_each_type_and_triangle),
        cmocka_unit_test(openblass_lapacke_is_taken_in_rows_too_and_keeps_its_answer),
        cmocka_unit_test(a_large_matrix_crosses_once),
        cmocka_unit_test(lapackes_calls_are_taken_and_its_queries_are_not_logged),
        cmocka_unit_test(calls_within_a_forwarded_one_are_logged_only_if_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
