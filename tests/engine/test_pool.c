// The workspace of direct calls, against the mock driver: the pool, its ledger and the janitor.
#include "tests/engine/scenario.h"

// The workspace that a call gets.
static size_t granted(int64_t order, CUstream stream) {
    REQUIRE(multiply(order, stream, NULL) == SUNZI_OK && !mock.allocations);
    return mock.last_allocation;
}

static void a_lone_stream_gets_what_it_wants_and_reuses_it(int automatic) {
    tuning.auto_workspace = automatic;
    mock_hold(NULL);
    REQUIRE(granted(LARGE, NULL) == forecast_of(LARGE).bytes);
    const size_t taken = mock.taken_bytes;
    const int queries = mock.queries;
    for (int call = 0; call < 5; call++) REQUIRE(granted(LARGE, NULL) == forecast_of(LARGE).bytes);
    REQUIRE(mock.taken_bytes == taken && mock.queries == queries);
}

// None of the streams ever finishes, so no call may count on another's memory.
static void busy_streams_share_the_limit_out(int has_slow_fp64) {
    enum { STREAMS = 8, SLOW_BREAK_EVEN = 400 };
    if (has_slow_fp64) tuning.break_even = SLOW_BREAK_EVEN; // which takes more memory, or many more launches
    tuning.workspace = GIB;
    size_t first[STREAMS];
    for (int call = 0; call < 3 * STREAMS; call++) {
        mock_hold(stream_number(call % STREAMS));
        const size_t bytes = granted(LARGE, stream_number(call % STREAMS));
        if (call < STREAMS) first[call] = bytes;
    }
    REQUIRE(first[0] > first[1] && first[1] > first[STREAMS - 1] && mock.most_taken_bytes <= GIB);
}

static void a_full_limit_refuses_until_a_stream_has_finished(int unused) {
    (void)unused;
    tuning.workspace = 256 * MIB;
    int streams = 0;
    enum sunzi_status status;
    do {
        mock_hold(stream_number(streams));
        mock.launches = 0;
        status = multiply(LARGE, stream_number(streams++), NULL);
    } while (status == SUNZI_OK);
    REQUIRE(status == SUNZI_NO_MEMORY && !mock.launches && streams > 2 && mock.most_taken_bytes <= tuning.workspace);
    REQUIRE(granted(LARGE, stream_number(1)) >= forecast_of(LARGE).least_bytes); // it has memory of its own
    for (int i = 0; i < streams; i++) mock_finish(stream_number(i));
    REQUIRE(granted(LARGE, stream_number(streams)) == forecast_of(LARGE).bytes);
}

static void a_stream_that_stays_busy_comes_down_to_its_small_calls(int unused) {
    (void)unused;
    tuning.workspace = GIB;
    CUstream busy = stream_number(0);
    mock_hold(busy);
    granted(LARGE, busy);
    const int after_the_large_call = mock_position(busy);
    granted(SMALL, busy);
    const size_t beside_large = granted(LARGE, stream_number(1));
    mock_finish_until(busy, after_the_large_call);
    const size_t beside_small = granted(LARGE, stream_number(1));
    mock_finish(busy);
    REQUIRE(beside_large < beside_small && beside_small < granted(LARGE, stream_number(1)));
}

static void a_destroyed_streams_memory_stays_its_own(int unused) {
    (void)unused;
    tuning.workspace = GIB;
    mock_hold(stream_number(0));
    const size_t first = granted(LARGE, stream_number(0));
    cuStreamDestroy(stream_number(0));
    REQUIRE(first + granted(LARGE, stream_number(0)) <= GIB);
}

// The mock has room for only so many events.
static void streams_that_come_and_go_leave_nothing_behind(int unused) {
    (void)unused;
    for (int i = 0; i < 600; i++) REQUIRE(granted(SMALL, stream_number(i)) == forecast_of(SMALL).bytes);
    require_all_given_back();
}

static void an_automatic_workspace_takes_a_small_share_of_what_is_free(int unused) {
    (void)unused;
    tuning.auto_workspace = true;
    mock.card_bytes = GIB;
    REQUIRE(forecast_of(4L * LARGE).bytes > GIB / 4);
    REQUIRE(granted(4L * LARGE, NULL) <= GIB / 4);
}

static void a_short_card_means_smaller_parcels_and_then_a_refusal(int overcommits) {
    mock.overcommits = overcommits;
    const struct sunzi_forecast forecast = forecast_of(LARGE);
    mock.card_bytes = forecast.least_bytes - 1;
    REQUIRE(multiply(LARGE, NULL, NULL) == SUNZI_NO_MEMORY && !mock.launches);
    mock.card_bytes = forecast.bytes / 3;
    granted(LARGE, NULL);
    REQUIRE(mock.most_taken_bytes <= mock.card_bytes);
    mock.card_bytes = 80 * GIB;
    REQUIRE(granted(LARGE, NULL) == forecast.bytes);
}

// As when the free memory is in pieces, or another process has just taken it.
static void a_failed_allocation_is_tried_smaller(int unused) {
    (void)unused;
    mock.largest_block = forecast_of(LARGE).bytes / 5;
    REQUIRE(granted(LARGE, NULL) >= mock.largest_block / 2);
    mock.largest_block = forecast_of(LARGE).least_bytes - 1;
    REQUIRE(multiply(LARGE, NULL, NULL) == SUNZI_NO_MEMORY);
    require_all_given_back();
}

static void small_parcels_are_weighed_against_native(int unused) {
    (void)unused;
    tuning.native_seconds = 1.2 * forecast_of(LARGE).seconds;
    mock.card_bytes = 64 * MIB;
    REQUIRE(multiply(LARGE, NULL, NULL) == SUNZI_NO_MEMORY && !mock.launches && !mock.taken_bytes);
    tuning.native_seconds *= 1000;
    granted(LARGE, NULL);
}

static void a_call_that_other_streams_starve_is_left_to_native(int automatic) {
    enum { STREAMS = 24 };
    tuning.auto_workspace = automatic;
    tuning.native_seconds = 1.5 * forecast_of(LARGE).seconds;
    mock.card_bytes = 20 * GIB;
    int taken = 0;
    int launches_alone = 0;
    for (int i = 0; i < STREAMS; i++) {
        mock_hold(stream_number(i));
        mock.launches = 0;
        const enum sunzi_status status = multiply(LARGE, stream_number(i), NULL);
        if (!i) launches_alone = mock.launches;
        REQUIRE(status == SUNZI_OK ? mock.launches < 20 * launches_alone : status == SUNZI_NO_MEMORY && !mock.launches);
        taken += status == SUNZI_OK;
    }
    REQUIRE(taken > 1 && taken < STREAMS);
}

// A launch more than the driver queues would block the host, and with it whatever these streams wait for. More memory
// does not always mean fewer launches, so this tries many limits.
static void calls_on_waiting_streams_fit_the_drivers_queue(int more_gib) {
    enum { STREAMS = 6, DRIVERS_QUEUE = 1021, LEAST_GIB = 18 };
    tuning.workspace = (LEAST_GIB + more_gib) * GIB;
    mock.card_bytes = 4 * tuning.workspace - 8 * GIB;
    tuning.auto_workspace = tuning.mma_only = true;
    tuning.break_even = 450;
    tuning.rates.fp64 = 2e12;
    for (int i = 0; i < STREAMS; i++) {
        mock_hold(stream_number(i));
        mock.launches = 0;
        granted(4L * LARGE, stream_number(i));
        REQUIRE(mock.launches < DRIVERS_QUEUE && (i || mock.launches <= forecast_of(4L * LARGE).launches));
    }
}

static void without_pools_plain_allocations_pass_from_call_to_call(int unused) {
    (void)unused;
    mock.is_virtual_gpu = true;
    mock_hold(stream_number(0));
    for (int call = 0; call < 3; call++)
        REQUIRE(multiply(call % 2 ? SMALL : LARGE, stream_number(0), NULL) == SUNZI_OK);
    REQUIRE(mock.plain_allocations == 1 && mock.taken_bytes == forecast_of(LARGE).bytes);
    for (int i = 1; i < 5; i++) REQUIRE(multiply(LARGE, stream_number(i), NULL) == SUNZI_OK);
    REQUIRE(mock.plain_allocations == 2); // not the busy stream's
    REQUIRE(tick(TICKS_IN_TWO_SECONDS) && mock.plain_allocations == 1);
    mock_finish(stream_number(0));
    require_all_given_back();
    mock.largest_block = forecast_of(LARGE).bytes / 5;
    REQUIRE(multiply(LARGE, NULL, NULL) == SUNZI_OK);
    require_all_given_back();
}

// The ledger must not count memory that a call was offered and never got.
static void an_offer_that_comes_to_nothing_holds_nothing(int unused) {
    (void)unused;
    tuning.workspace = GIB;
    mock_hold(stream_number(0));
    mock.largest_block = 1;
    REQUIRE(multiply(LARGE, stream_number(0), NULL) == SUNZI_NO_MEMORY);
    mock.largest_block = 0;
    REQUIRE(granted(LARGE, stream_number(1)) == forecast_of(LARGE).bytes);
}

// The program here never synchronises, so the pool learns of its frees only through the janitor.
static void idle_memory_returns_within_two_seconds(int unused) {
    (void)unused;
    REQUIRE(!tick(0));
    for (int round = 0; round < 2; round++) {
        granted(LARGE, stream_number(0));
        REQUIRE(tick(TICKS_IN_TWO_SECONDS / 4) && mock.taken_bytes);
        require_all_given_back();
    }
}

static void memory_in_use_stays(int unused) {
    (void)unused;
    granted(LARGE, NULL);
    const size_t taken = mock.taken_bytes;
    for (int call = 0; call < 10; call++) {
        REQUIRE(tick(TICKS_IN_TWO_SECONDS / 4) && mock.taken_bytes == taken);
        granted(LARGE, NULL);
    }
    mock_hold(NULL);
    granted(LARGE, NULL);
    REQUIRE(tick(3 * TICKS_IN_TWO_SECONDS) && mock.taken_bytes == taken);
    mock_finish(NULL);
    require_all_given_back();
}

static void refused_calls_do_not_keep_memory(int unused) {
    (void)unused;
    granted(SMALL, NULL);
    mock.largest_block = 1;
    for (int i = 0; i < TICKS_IN_TWO_SECONDS; i++) {
        REQUIRE(multiply(LARGE, NULL, NULL) == SUNZI_NO_MEMORY);
        tick(1);
    }
    REQUIRE(!mock.taken_bytes);
}

static void a_janitor_that_could_not_start_does_at_the_next_call(int unused) {
    (void)unused;
    threads_are_refused = true;
    granted(LARGE, NULL);
    REQUIRE(!tick(1) && mock.taken_bytes);
    threads_are_refused = false;
    granted(LARGE, NULL);
    require_all_given_back();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_lone_stream_gets_what_it_wants_and_reuses_it, 2),
        SCENARIO(busy_streams_share_the_limit_out, 2),
        SCENARIO(a_full_limit_refuses_until_a_stream_has_finished, 1),
        SCENARIO(a_stream_that_stays_busy_comes_down_to_its_small_calls, 1),
        SCENARIO(a_destroyed_streams_memory_stays_its_own, 1),
        SCENARIO(streams_that_come_and_go_leave_nothing_behind, 1),
        SCENARIO(an_automatic_workspace_takes_a_small_share_of_what_is_free, 1),
        SCENARIO(a_short_card_means_smaller_parcels_and_then_a_refusal, 2),
        SCENARIO(a_failed_allocation_is_tried_smaller, 1),
        SCENARIO(small_parcels_are_weighed_against_native, 1),
        SCENARIO(a_call_that_other_streams_starve_is_left_to_native, 2),
        SCENARIO(calls_on_waiting_streams_fit_the_drivers_queue, 24),
        SCENARIO(without_pools_plain_allocations_pass_from_call_to_call, 1),
        SCENARIO(an_offer_that_comes_to_nothing_holds_nothing, 1),
        SCENARIO(idle_memory_returns_within_two_seconds, 1),
        SCENARIO(memory_in_use_stays, 1),
        SCENARIO(refused_calls_do_not_keep_memory, 1),
        SCENARIO(a_janitor_that_could_not_start_does_at_the_next_call, 1),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
