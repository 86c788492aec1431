// Every symbol, on the mock card, in a process whose BLAS is fixtures/every.c.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "tests/cpu/mock.h"
#include "tests/cpu/problem.h"
#include "tests/shim/process.h"

static int *calls;
static struct mock *card;

// Returns how many calls of this symbol the BLAS saw.
static int try_symbol(const struct cpu_entry *entry, int64_t m, int64_t n, int64_t k) {
    void *blas = dlopen(given("EVERY"), RTLD_LAZY);
    calls = dlsym(blas, "every_calls");
    card = dlsym(RTLD_DEFAULT, "mock");
    const struct problem problem = make_problem(entry, m, n, k, (unsigned)(entry - cpu_entries));
    call_with(unhooked(blas, entry->name), entry, &problem.twin);
    const int before = calls[entry - cpu_entries];
    call_with(dlsym(blas, entry->name), entry, &problem.call);
    require(twins_agree(&problem), entry->name);
    free_problem(&problem);
    return calls[entry - cpu_entries] - before;
}

static void all_forwarded(void) {
    for (int id = 0; id < CPU_BLAS_ENTRIES; id++)
        require(try_symbol(&cpu_entries[id], 5, 4, 3) == 1, cpu_entries[id].name);
    REQUIRE(!card->opened);
}

static void all_taken(void) {
    for (int id = 0; id < CPU_BLAS_ENTRIES; id++)
        require(try_symbol(&cpu_entries[id], 5, 4, 3) == 0, cpu_entries[id].name);
}

static void all_forwarded_for_lack_of_a_card(void) {
    for (int id = 0; id < CPU_BLAS_ENTRIES; id++)
        require(try_symbol(&cpu_entries[id], 5, 4, 3) == 1, cpu_entries[id].name);
}

static void a_small_call_is_forwarded_and_never_starts_cuda(void **unused) {
    (void)unused;
    assert_string_equal(output_of(all_forwarded, ""), "");
    assert_lines(output_of(all_forwarded, "SUNZI_LOG=calls"), "call=.* n=4 .*path=forwarded reason=slower",
                 CPU_BLAS_ENTRIES);
    assert_lines(output_of(all_forwarded, "SUNZI_LOG=summary SUNZI_MODE=off"), "summary .*reason=off calls=1 ",
                 CPU_BLAS_ENTRIES);
    assert_lines(output_of(all_forwarded, "SUNZI_MODE=force SUNZI_MODULI=99"), "warning: SUNZI_MODULI", 1);
}

static void every_symbol_reaches_the_card(void **unused) {
    (void)unused;
    assert_lines(output_of(all_taken, "SUNZI_LOG=calls SUNZI_MODE=force"), "call=.*path=emulated reason=forced",
                 CPU_BLAS_ENTRIES);
    assert_lines(output_of(all_taken, "SUNZI_PRECISION=64 SUNZI_VERIFY=5"), "verified calls=39 max_error=0.5", 1);
}

static void without_a_card_the_cpu_does_the_work(void **unused) {
    (void)unused;
    assert_lines(output_of(all_forwarded_for_lack_of_a_card, "SUNZI_LOG=calls SUNZI_MODE=force MOCK_CARDS=0"),
                 "call=.*reason=no-driver", CPU_BLAS_ENTRIES);
}

// This SYRK has six shipments, and the first is back before the fourth product is launched.
static void half_done(void) {
    static const enum cpu_entry_id ids[] = {CPU_ENTRY_dsyrk_, CPU_ENTRY_scipy_cblas_dsyrk64_};
    card = dlsym(RTLD_DEFAULT, "mock");
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        const struct cpu_entry *entry = &cpu_entries[ids[i]];
        card->fail_at_product = card->products + 4;
        REQUIRE(try_symbol(entry, 0, 2049, 1) > 0 && calls[cpu_gemm_beside(entry) - cpu_entries] > 0);
    }
}

static void the_callers_blas_finishes_a_call_that_was_half_done(void **unused) {
    (void)unused;
    const char *log = output_of(half_done, "SUNZI_LOG=calls SUNZI_MODE=force");
    assert_lines(log, "call=", 2);
    assert_lines(log, "call=.*syrk.*path=forwarded reason=driver-error", 2);
    assert_lines(log, "warning", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_call_is_forwarded_and_never_starts_cuda),
        cmocka_unit_test(every_symbol_reaches_the_card),
        cmocka_unit_test(without_a_card_the_cpu_does_the_work),
        cmocka_unit_test(the_callers_blas_finishes_a_call_that_was_half_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
