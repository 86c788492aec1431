// How long `bench --card` takes, by the cost model. The command's own code runs here on a card that computes nothing,
// and whose every step moves the clock on by its predicted time. The host's real time counts on top of that.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "policy/native.h"
#include "tests/policy/support.h"
#include "tools/sunzi/card_bench.h"
#include "tools/sunzi/gpu.h"
#include "tools/sunzi/vendor.h"

// Generous allowances for what has no model.
static const double START_SECONDS = 10; // the context, the libraries and the kernels
static const double FILL_SECONDS = 0.05, ALLOCATION_SECONDS = 0.01, PREPARATION_SECONDS = 0.5;

static struct sunzi_card card;
static size_t free_bytes, used_bytes, most_used_bytes;
static double modelled_seconds, native_seconds;

int __real_clock_gettime(clockid_t clock, struct timespec *time); // NOLINT(bugprone-reserved-identifier,cert-*)

static double seconds_so_far(void) {
    struct timespec time;
    __real_clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return modelled_seconds + (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) { // NOLINT(bugprone-reserved-identifier,cert-*)
    (void)clock;
    const double seconds = seconds_so_far();
    time->tv_sec = (time_t)seconds;
    time->tv_nsec = (long)(1e9 * (seconds - (double)time->tv_sec));
    return 0;
}

const char *gpu_driver_version(void) { return "any"; }
size_t gpu_free_bytes(void) { return free_bytes - used_bytes; }

// An allocation holds only its own size.
void *gpu_allocate(double bytes) {
    size_t *size = malloc(sizeof *size);
    if (!size) return NULL;
    *size = (size_t)bytes;
    used_bytes += *size;
    if (used_bytes > most_used_bytes) most_used_bytes = used_bytes;
    modelled_seconds += ALLOCATION_SECONDS;
    return size;
}

void gpu_release(const void *data) {
    if (data) used_bytes -= *(const size_t *)data;
    free((void *)data);
}

// NOLINTBEGIN(misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wunused-parameter"

void gpu_copy(const void *to, const void *from, size_t bytes) {
    modelled_seconds += 2 * (double)bytes / card.bandwidth;
}

void *gpu_normal_data(double bytes, unsigned short seed) {
    modelled_seconds += FILL_SECONDS + 2 * bytes / card.bandwidth;
    return gpu_allocate(bytes);
}

void gpu_set_spaced(const double *first, size_t pitch, size_t count, double value) {}
void gpu_finish(void) {}

const char *vendor_version(enum sunzi_library_id id) { return "any"; }
const struct sunzi_entry *vendor_entry(const struct sunzi_shape *shape) { return sunzi_entries; }

struct vendor_call vendor_prepare(const struct operands *operands) {
    modelled_seconds += PREPARATION_SECONDS;
    native_seconds = sunzi_native_time(&card, &operands->shape);
    return (struct vendor_call){0};
}

void vendor_queue(const struct vendor_call *call) { modelled_seconds += native_seconds; }
void vendor_end(const struct vendor_call *call) {}

enum sunzi_status sunzi_run(const struct sunzi_request *request, const struct sunzi_tuning *tuning, void *stream,
                            struct sunzi_ticket **ticket) {
    const struct sunzi_forecast forecast = sunzi_predict(request, tuning);
    modelled_seconds += forecast.seconds;
    if (ticket) *ticket = (struct sunzi_ticket *)&card;
    return forecast.status;
}

struct sunzi_progress sunzi_ticket_read(const struct sunzi_ticket *ticket) {
    return (struct sunzi_progress){.final = true};
}

void sunzi_ticket_release(struct sunzi_ticket *ticket) {}
// NOLINTEND(misc-unused-parameters)

static char report[1 << 12];

static void expect_within_two_minutes(const char *name, size_t free_gib) {
    load("", NULL);
    assert_true(sunzi_card_named(&card, &config, name));
    free_bytes = free_gib << 30;
    most_used_bytes = 0;
    FILE *const terminal = stdout;
    stdout = fmemopen(report, sizeof report, "w");
    const double start = seconds_so_far();
    const bool is_whole = bench_card(&card, name);
    const double seconds = START_SECONDS + seconds_so_far() - start;
    fclose(stdout);
    stdout = terminal;
    print_message("%s takes %.0f s\n", name, seconds);
    assert_true(is_whole);
    assert_in_range((int)seconds, 2 * START_SECONDS, 119);
    assert_in_range(most_used_bytes, 1, free_bytes / 2);
    assert_int_equal(used_bytes, 0);
}

static void an_rtx_4060_takes_under_two_minutes(void **state) {
    (void)state;
    expect_within_two_minutes("RTX 4060", 7);
    assert_contains(report, "| Product | `d:4096` |");
    assert_contains(report, "| Symmetric eigenproblem | `dsyevd:4096` |");
}

static void a_nearly_full_card_gets_smaller_matrices(void **state) {
    (void)state;
    expect_within_two_minutes("T4", 1);
    assert_contains(report, "| Product | `d:2048` |");
}

static void a_fast_card_gets_the_largest(void **state) {
    (void)state;
    expect_within_two_minutes("H100 SXM", 78);
    assert_contains(report, "| Product | `d:8192` |");
    assert_contains(report, "| Symmetric eigenproblem | `dsyevd:8192` |");
}

static void other_cards_take_under_two_minutes(void **state) {
    (void)state;
    static const char *const names[] = {"T4", "RTX 2060", "RTX 3060", "L4", "RTX 4090", "RTX 5090"};
    for (size_t i = 0; i < COUNT(names); i++) expect_within_two_minutes(names[i], 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_rtx_4060_takes_under_two_minutes),
                                       cmocka_unit_test(a_nearly_full_card_gets_smaller_matrices),
                                       cmocka_unit_test(a_fast_card_gets_the_largest),
                                       cmocka_unit_test(other_cards_take_under_two_minutes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
