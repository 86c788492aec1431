// Floating-point modes, flags and traps: a call on the mock card against the same call to the reference BLAS.
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "tests/cpu/problem.h"
#include "tests/shim/process.h"

#define FORCE "SUNZI_MODE=force SUNZI_LOG=calls"

enum { ORDER = 12, ERRORS = FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO };

void dgemm_(void);

static const struct cpu_entry *const gemm = &cpu_entries[CPU_ENTRY_dgemm_];

static void *reference(const struct cpu_entry *entry) {
    return unhooked(dlopen(given("REFERENCE"), RTLD_LAZY), entry->name);
}

static int flags_of(void *function, const struct cpu_entry *entry, const struct cpu_call *call) {
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    call_with(function, entry, call);
    REQUIRE(errno == EDOM);
    return fetestexcept(ERRORS);
}

// The first entries of A and B meet in the first of C.
static struct problem problem_with(const struct cpu_entry *entry, double a, double b) {
    struct problem problem = make_problem(entry, ORDER, ORDER, ORDER, 1);
    problem.call.diagonal = problem.twin.diagonal = 'N';
    for (int i = 0; i < ORDER && cpu_is_in_place(&problem.call); i++)
        ((double *)problem.call.a.data)[i + i * problem.call.a.ld] = 2;
    *(double *)problem.call.a.data = a;
    *(double *)problem.call.b.data = *(double *)problem.twin.b.data = b;
    return problem;
}

static void expect_flags(enum cpu_entry_id id, double a, double b, int flags) {
    const struct cpu_entry *entry = &cpu_entries[id];
    const struct problem problem = problem_with(entry, a, b);
    const int due = flags_of(reference(entry), entry, &problem.twin);
    REQUIRE(flags ? due & flags : !due);
    REQUIRE(flags_of(dlsym(RTLD_DEFAULT, entry->name), entry, &problem.call) == due);
    free_problem(&problem);
}

static void raises(void) {
    expect_flags(CPU_ENTRY_dgemm_, 1e200, 1e200, FE_OVERFLOW);
    expect_flags(CPU_ENTRY_zgemm_, 1e200, 1e200, FE_OVERFLOW);
    expect_flags(CPU_ENTRY_dsyrk_, 1e200, 1e200, FE_OVERFLOW);
    expect_flags(CPU_ENTRY_dgemm_, INFINITY, 0, FE_INVALID);
    expect_flags(CPU_ENTRY_dgemm_, __builtin_nans(""), 1, FE_INVALID);
    expect_flags(CPU_ENTRY_dtrsm_, 0, 1, FE_DIVBYZERO);
    expect_flags(CPU_ENTRY_dgemm_, INFINITY, 1, 0);
}

static void stays_quiet(void) {
    expect_flags(CPU_ENTRY_dgemm_, 1e200, 1e-200, 0);
    expect_flags(CPU_ENTRY_dgemm_, NAN, 1, 0);
    expect_flags(CPU_ENTRY_dtrmm_, 1, NAN, 0);
}

static void the_flags_are_those_of_the_blas(void **unused) {
    (void)unused;
    assert_lines(output_of(raises, FORCE), "call=.*path=forwarded reason=fp-exception", 7);
    assert_lines(output_of(stays_quiet, FORCE), "call=.*path=emulated", 3);
}

static void end_well(int number) { _exit(number != SIGFPE); }

static void traps(void) {
    const struct problem ordinary = problem_with(gemm, 1, 1);
    const struct problem huge = problem_with(gemm, 1e200, 1e200);
    feenableexcept(ERRORS);
    call_with(dgemm_, gemm, &ordinary.call);
    signal(SIGFPE, end_well);
    call_with(dgemm_, gemm, &huge.call);
    _exit(1);
}

static void an_overflow_traps_where_that_is_asked_for(void **unused) {
    (void)unused;
    if (feenableexcept(FE_OVERFLOW) < 0) skip(); // few Arm cores can trap
    fedisableexcept(FE_OVERFLOW);
    assert_lines(output_of(traps, FORCE), "call=.*path=emulated", 1);
}

static void expect_the_cpus_bits(uint64_t changed_bits, double a, double b) {
    const struct problem problem = problem_with(gemm, a, b);
    void *function = reference(gemm);
    sunzi_set_arithmetic((struct sunzi_arithmetic){.control = SUNZI_PLAIN_CONTROL ^ changed_bits});
    call_with(function, gemm, &problem.twin);
    call_with(dgemm_, gemm, &problem.call);
    REQUIRE((sunzi_use_plain_arithmetic().control & changed_bits) == changed_bits);
    REQUIRE(memcmp(problem.call.c.data, problem.twin.c.data, problem.c_doubles * sizeof(double)) == 0);
    free_problem(&problem);
}

static void changes_modes(void) {
    const uint64_t lowest = SUNZI_ROUNDING_BITS & -SUNZI_ROUNDING_BITS;
    for (uint64_t mode = lowest; mode <= SUNZI_ROUNDING_BITS; mode += lowest) expect_the_cpus_bits(mode, 1, 1);
    expect_the_cpus_bits(SUNZI_FLUSH_BITS, 1e-310, 1e308);
    sunzi_set_arithmetic((struct sunzi_arithmetic){.control = SUNZI_PLAIN_CONTROL ^ SUNZI_FLUSH_BITS});
    expect_flags(CPU_ENTRY_dgemm_, 0, 1, 0);
}

static void the_cpu_computes_in_modes_that_the_card_lacks(void **unused) {
    (void)unused;
    const char *log = output_of(changes_modes, FORCE);
    assert_lines(log, "call=.*path=forwarded reason=fp-mode", 4);
    assert_lines(log, "call=.*path=emulated", 1);
}

// With alpha 0 and beta 1 the BLAS computes nothing, so any trap would be ours. They stay on through the exit.
static void traps_on_everything(void) {
    const int64_t orders[] = {3, 777, 1234567};
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        struct cpu_call call = cpu_plain_call(&(struct sunzi_shape){.m = orders[i], .n = orders[i], .k = orders[i]});
        call.alpha[0] = 0;
        call.beta[0] = 1;
        call_with(dgemm_, gemm, &call);
    }
    REQUIRE(!fetestexcept(FE_ALL_EXCEPT));
}

static void our_own_arithmetic_raises_nothing(void **unused) {
    (void)unused;
    assert_string_equal(output_of(traps_on_everything, ""), "");
    assert_lines(output_of(traps_on_everything, "SUNZI_LOG=summary"), "total calls=3 ", 1);
    assert_lines(output_of(traps_on_everything, "SUNZI_LOG=calls"), "total calls=3 ", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flags_are_those_of_the_blas),
        cmocka_unit_test(an_overflow_traps_where_that_is_asked_for),
        cmocka_unit_test(the_cpu_computes_in_modes_that_the_card_lacks),
        cmocka_unit_test(our_own_arithmetic_raises_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
