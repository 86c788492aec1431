// Calls in many passes and shipments, on the mock, against the reference BLAS that REFERENCE names.
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cpu/offload.h"
#include "tests/cpu/mock.h"
#include "tests/cpu/problem.h"
#include "tests/shim/process.h"

enum { SPELLINGS = CPU_ENTRY_zgemm_ - CPU_ENTRY_dgemm_, ROUTINES = CPU_BLAS_ENTRIES / SPELLINGS, ALL_STREAMS = 8 };

static const struct cpu_limits ROOMY = {1 << 20, 8, 256}, CRAMPED = {6000, 8, 256};

static const struct cpu_entry *nth_routine(unsigned n) { return &cpu_entries[(size_t)(n % ROUTINES) * SPELLINGS]; }

static void on_cpu(void *entry, const struct cpu_call *call) {
    static void *library;
    if (!library) library = dlopen(given("REFERENCE"), RTLD_LAZY);
    assert_non_null(library);
    const struct cpu_entry *own = entry;
    if (call->routine != own->routine) own = cpu_gemm_beside(own);
    call_with(dlsym(library, own->name), own, call);
}

static struct cpu_offload offload_of(struct cpu_limits limits, int threads) {
    const struct sunzi_tuning tuning = {.precision = 53, .break_even = 100, .rates.multiprocessors = 24};
    return (struct cpu_offload){.threads = threads, .order = {tuning, limits}, .wants_outcome = true};
}

// As the library would, and then checks the result. Frees the problem.
static bool solve(const struct cpu_entry *entry, struct problem problem, struct cpu_offload *offload) {
    const bool done = cpu_offload(&problem.call, offload);
    if (!done) cpu_finish(&problem.call, &offload->order.limits, offload->report.shipments, on_cpu, (void *)entry);
    on_cpu((void *)entry, &problem.twin);
    const struct cpu_call *c = &problem.call;
    if (!twins_agree(&problem))
        fail_msg("%s %c%c%c%c%c m=%ld n=%ld k=%ld, after %ld shipments", entry->name, c->side, c->uplo, c->op_a,
                 c->op_b, c->diagonal, c->m, c->n, c->k, offload->report.shipments);
    free_problem(&problem);
    assert_int_equal(mock.tickets, 0);
    return done;
}

static int reset(void **unused) {
    (void)unused;
    mock_reset();
    mock = (struct mock){.cards = 1, .memory = 1 << 30};
    return 0;
}

static void every_routine_is_right_in_any_order_that_the_waits_allow(void **unused) {
    (void)unused;
    for (unsigned trial = 0; trial < 100 * ROUTINES; trial++) {
        unsigned seed = trial;
        const int most = trial % 7 ? 40 : 3;
        const int m = 1 + rand_r(&seed) % most;
        const int n = 1 + rand_r(&seed) % most;
        const int k = 1 + rand_r(&seed) % (3 * most);
        mock.quick_streams = trial % ALL_STREAMS;
        struct cpu_offload offload = offload_of(rand_r(&seed) % 2 ? ROOMY : CRAMPED, 1);
        assert_true(solve(nth_routine(trial), make_problem(nth_routine(trial), m, n, k, seed), &offload));
    }
}

static void the_c_model_takes_every_request(void **unused) {
    (void)unused;
    mock.uses_model = true;
    for (unsigned trial = 0; trial < 2 * ROUTINES; trial++) {
        struct cpu_offload offload = offload_of((struct cpu_limits){1 << 20, 32, 4096}, 1);
        assert_true(solve(nth_routine(trial), make_problem(nth_routine(trial), 20, 19, 30, trial), &offload));
    }
}

static void crews_of_any_size_copy_every_piece(void **unused) {
    (void)unused;
    for (int threads = 1; threads <= 7; threads += 2) {
        const struct cpu_entry *entry = &cpu_entries[threads < 4 ? CPU_ENTRY_dgemm_ : CPU_ENTRY_zherk_];
        struct cpu_offload offload = offload_of((struct cpu_limits){1 << 26, 640, 1 << 19}, threads);
        assert_true(solve(entry, make_problem(entry, 801, 703, 2, (unsigned)threads), &offload));
        assert_true(offload.report.shipments > CPU_SHIPMENT_SLOTS);
    }
}

static void the_cpu_finishes_after_any_failure(void **unused) {
    long half_done = 0;
    for (unsigned trial = 0; trial < 3 * ROUTINES; trial++) {
        const struct cpu_entry *entry = nth_routine(trial);
        bool has_failed = true;
        for (long call = 1; has_failed; call += 1 + call / 8) {
            reset(unused);
            mock.fail_at = call;
            mock.fault = trial / ROUTINES;
            mock.quick_streams = (unsigned)call % ALL_STREAMS;
            struct cpu_offload offload = offload_of(call % 2 ? ROOMY : CRAMPED, 1);
            if (!solve(entry, make_problem(entry, 18, 17, 40, (unsigned)call), &offload)) {
                assert_int_equal(mock.card_bytes + mock.pinned_bytes + (size_t)mock.handles, 0);
                half_done += offload.report.shipments > 0;
            }
            has_failed = mock.calls >= call;
        }
    }
    assert_true(half_done > 10L * ROUTINES);
}

// The last stored entry of B reaches the result late, when some shipments have been written back.
static void a_result_that_is_not_finite_is_finished_by_one_side_or_the_other(void **unused) {
    (void)unused;
    long half_done = 0;
    for (unsigned trial = 0; trial < 8 * ROUTINES; trial++) {
        const struct cpu_entry *entry = nth_routine(trial);
        const bool is_quiet = trial / ROUTINES % 2;
        struct problem problem = make_problem(entry, 30, 29, 31, trial);
        const struct cpu_block b = cpu_block_b(&problem.call);
        const size_t last = (size_t)((b.width - 1) * b.matrix.ld + b.height - 1) << entry->is_complex;
        ((double *)problem.call.b.data)[last] = is_quiet ? NAN : __builtin_nans("");
        ((double *)problem.twin.b.data)[last] = ((double *)problem.call.b.data)[last];
        mock.quick_streams = trial % ALL_STREAMS;
        struct cpu_offload offload = offload_of(trial % 4 < 2 ? ROOMY : CRAMPED, 1);
        const bool done = cpu_offload(&problem.call, &offload);
        assert_int_equal(done, is_quiet && entry->routine != SUNZI_ROUTINE_TRSM);
        if (!done) cpu_finish(&problem.call, &offload.order.limits, offload.report.shipments, on_cpu, (void *)entry);
        half_done += !done && offload.report.shipments;
        on_cpu((void *)entry, &problem.twin);
        const double *ours = (const double *)problem.call.c.data;
        const double *theirs = (const double *)problem.twin.c.data;
        for (size_t i = 0; i < problem.c_doubles; i++) assert_false(fabs(ours[i] - theirs[i]) > 1e-12);
        assert_int_equal(mock.tickets, 0);
        free_problem(&problem);
    }
    assert_true(half_done > 2L * ROUTINES);
}

static void nothing_is_sent_twice_and_c_not_at_all_if_beta_is_0(void **unused) {
    enum { N = 24, K = 5 };
    for (int beta = 0; beta < 2; beta++) {
        reset(unused);
        struct problem gemm = make_problem(&cpu_entries[CPU_ENTRY_dgemm_], N, N, K, 1);
        struct problem syrk = make_problem(&cpu_entries[CPU_ENTRY_dsyrk_], N, N, K, 1);
        gemm.call.beta[0] = beta;
        syrk.call.beta[0] = 0;
        struct cpu_offload offload = offload_of(ROOMY, 1);
        assert_true(cpu_offload(&gemm.call, &offload));
        assert_int_equal(offload.report.outcome.terms, N * N * K);
        assert_true(cpu_offload(&syrk.call, &offload));
        assert_int_equal(mock.bytes_in, sizeof(double) * (3 * N * K + beta * N * N));
        free_problem(&gemm);
        free_problem(&syrk);
    }
}

static void matrices_may_be_larger_than_the_card(void **unused) {
    for (unsigned trial = 0; trial < ROUTINES; trial++) {
        reset(unused);
        mock.memory = 16000;
        struct cpu_offload offload = offload_of(ROOMY, 1);
        assert_true(solve(nth_routine(trial), make_problem(nth_routine(trial), 70, 60, 80, trial), &offload));
        assert_in_range(mock.most_card_bytes, 1, mock.memory / 2);
    }
    reset(unused);
    mock.memory = 1000;
    struct cpu_offload offload = offload_of(ROOMY, 1);
    assert_false(solve(nth_routine(0), make_problem(nth_routine(0), 70, 60, 80, 0), &offload));
    assert_int_equal(offload.report.status, SUNZI_NO_MEMORY);
}

static void idle_memory_is_given_back(void **unused) {
    (void)unused;
    struct cpu_offload offload = offload_of(ROOMY, 1);
    assert_true(solve(nth_routine(0), make_problem(nth_routine(0), 9, 9, 9, 0), &offload));
    assert_true(mock.card_bytes && mock.pinned_bytes);
    while (__atomic_load_n(&mock.handles, __ATOMIC_ACQUIRE)) nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    assert_int_equal(mock.card_bytes + mock.pinned_bytes, 0);
    assert_true(solve(nth_routine(0), make_problem(nth_routine(0), 9, 9, 9, 0), &offload));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_routine_is_right_in_any_order_that_the_waits_allow, reset),
        cmocka_unit_test_setup(the_c_model_takes_every_request, reset),
        cmocka_unit_test_setup(crews_of_any_size_copy_every_piece, reset),
        cmocka_unit_test(the_cpu_finishes_after_any_failure),
        cmocka_unit_test_setup(a_result_that_is_not_finite_is_finished_by_one_side_or_the_other, reset),
        cmocka_unit_test(nothing_is_sent_twice_and_c_not_at_all_if_beta_is_0),
        cmocka_unit_test(matrices_may_be_larger_than_the_card),
        cmocka_unit_test_setup(idle_memory_is_given_back, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
