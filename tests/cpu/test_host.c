// The host's rates, the kernel's list of cards, and what is foreseen from them.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/outlook.h"
#include "cpu/threads.h"
#include "tests/tools/shell.h"

// 32 logical CPUs.
static const struct cpu_host server = {.cores = 16, .machine_cores = 16, .core_rate = 40e9, .own_threads = 16};

static void expect_rates(struct cpu_rates rates, double gflops, double gbs, int threads) {
    assert_float_equal(rates.cpu / 1e9, gflops, 1e-3);
    assert_float_equal(rates.link / 1e9, gbs, 1e-3);
    assert_int_equal(rates.threads, threads);
}

static void the_guess_follows_cores_threads_and_the_link(void **state) {
    (void)state;
    struct cpu_host host = server;
    expect_rates(cpu_rates_of(NULL, &host, 32), 640, 12, 16);
    expect_rates(cpu_rates_of(NULL, &host, 2), 80, 6, 2);
    expect_rates(cpu_rates_of(NULL, &host, 0), 40, 12, 16);
    host.bus.link = 48e9;
    expect_rates(cpu_rates_of(NULL, &host, 32), 640, 25, 16);
    host.thread_limit = 3;
    expect_rates(cpu_rates_of(NULL, &host, 0), 40, 9, 3);
    assert_true(cpu_efficiency(SUNZI_ROUTINE_TRSM) < 1 && cpu_efficiency(SUNZI_ROUTINE_GEMM) == 1);
}

static void measured_rates_are_scaled_to_a_bound_rank(void **state) {
    (void)state;
    struct sunzi_section section = {.cpu_gflops = 800, .link_gbs = 24};
    struct cpu_host rank = server;
    rank.cores = 1;
    rank.own_threads = 2;
    expect_rates(cpu_rates_of(&section, &server, 32), 800, 24, 16);
    expect_rates(cpu_rates_of(&section, &rank, 2), 50, 6, 2);
    expect_rates(cpu_rates_of(&section, &rank, 0), 800, 6, 2);
    section.cpu_cores = 4;
    expect_rates(cpu_rates_of(&section, &rank, 2), 200, 12, 2);
}

static int threads_of(void *library) {
    return cpu_threads_of(&(struct cpu_blas){.function = dlsym(library, "dgemm_")});
}

static void the_blas_is_asked_for_its_threads(void **state) {
    (void)state;
    void *openblas = dlopen(getenv("OPENBLAS"), RTLD_LAZY);
    assert_int_equal(threads_of(openblas), 1);
    ((void (*)(int))dlsym(openblas, "openblas_set_num_threads"))(2);
    assert_int_equal(threads_of(openblas), 2);
    assert_int_equal(threads_of(dlopen(getenv("REFERENCE"), RTLD_LAZY)), 0);
}

// Two cards of the fourth generation and 8 lanes, one of them in a slot of the third.
static void the_kernel_names_the_cards_and_their_links(void **state) {
    (void)state;
    expect("for n in 1 2; do card=0000:0$n:00.0; mkdir -p gpus/$card slot$n/card pci; ln -s ../slot$n/card pci/$card; "
           "printf 'Model: \\t\\t NVIDIA GeForce RTX 4060\\nIRQ: 1\\n' > gpus/$card/information; "
           "echo '16.0 GT/s PCIe' > pci/$card/max_link_speed; echo 8 > pci/$card/max_link_width; done; "
           "echo '8.0 GT/s PCIe' > slot2/max_link_speed; echo 16 > slot2/max_link_width",
           0, "");
    struct cpu_bus bus;
    cpu_read_bus(&bus, "gpus", "pci");
    assert_int_equal(bus.models, 1);
    assert_string_equal(bus.names[0], "NVIDIA GeForce RTX 4060");
    assert_float_equal(bus.link / 1e9, 6, 1e-3);
    cpu_read_bus(&bus, "absent", "pci");
    assert_true(!bus.models && bus.link == 0);
}

// The least order at which CUDA is started on a fast host. The real card must then take the call.
static int64_t first_start(const char *listed, const char *real) {
    struct cpu_host host = {.cores = 32, .core_rate = 64e9, .own_threads = 16, .bus.link = 24e9};
    if (listed) memcpy(host.bus.names[host.bus.models++], listed, strlen(listed) + 1);
    struct cpu_outlook outlook;
    struct sunzi_card card;
    cpu_outlook_init(&outlook, &config, &host);
    assert_true(sunzi_card_named(&card, &config, real));
    const struct cpu_rates rates = cpu_rates_of(NULL, &host, host.cores);
    for (int64_t order = 100;; order += 50) {
        const struct cpu_call call = cpu_plain_call(&(struct sunzi_shape){.m = order, .n = order, .k = order});
        const bool starts = cpu_foresee(&outlook, host.cores, &call) == SUNZI_REASONS;
        if (starts || listed) assert_int_equal(starts, cpu_decide(&card, &rates, &call).offload);
        if (starts) return order;
    }
}

static void cuda_is_started_only_for_a_call_that_the_card_takes(void **state) {
    (void)state;
    load("", NULL);
    const int64_t small_card = first_start("NVIDIA GeForce RTX 4060", "RTX 4060");
    assert_true(first_start("NVIDIA H100 80GB HBM3", "NVIDIA H100 80GB HBM3") < small_card);
    assert_true(first_start(NULL, "RTX 4060") >= small_card);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_guess_follows_cores_threads_and_the_link),
        cmocka_unit_test(measured_rates_are_scaled_to_a_bound_rank),
        cmocka_unit_test(the_blas_is_asked_for_its_threads),
        cmocka_unit_test(the_kernel_names_the_cards_and_their_links),
        cmocka_unit_test(cuda_is_started_only_for_a_call_that_the_card_takes),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
