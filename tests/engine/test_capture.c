// Captured calls, against the mock driver. It aborts on a memory node, on two nodes that could use one workspace at
// once, and on a replay into memory that is gone.
#include <pthread.h>

#include "tests/engine/scenario.h"

#include "emu/device/workspace.h"

static CUgraph graph_of(int64_t order, struct sunzi_ticket **ticket) {
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    REQUIRE(multiply(order, stream_number(0), ticket) == SUNZI_OK);
    mock_end_capture(graph);
    return graph;
}

static void replay_and_destroy(CUgraph graph) {
    mock_end_capture(graph);
    tick(2);
    mock_replay(graph);
    mock_destroy_graph(graph);
    require_all_given_back();
}

static void one_workspace_grows_to_serve_a_streams_calls(int unused) {
    (void)unused;
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    REQUIRE(multiply(SMALL, stream_number(0), NULL) == SUNZI_OK);
    const size_t small = mock.taken_bytes;
    REQUIRE(multiply(LARGE, stream_number(0), NULL) == SUNZI_OK);
    const size_t large = mock.taken_bytes;
    REQUIRE(multiply(SMALL, stream_number(0), NULL) == SUNZI_OK && multiply(LARGE, stream_number(0), NULL) == SUNZI_OK);
    REQUIRE(small < large && mock.taken_bytes == large && sunzi_graph_bytes(0) == large);
    REQUIRE(mock.ranges == 1 && !mock.pools);
    replay_and_destroy(graph);
}

static void each_branch_has_a_workspace_of_its_own(int unused) {
    (void)unused;
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    mock_begin_capture(stream_number(1), graph);
    for (int call = 0; call < 4; call++) REQUIRE(multiply(LARGE, stream_number(call % 2), NULL) == SUNZI_OK);
    REQUIRE(mock.ranges == 2);
    replay_and_destroy(graph);
}

static void *join_on_the_threads_own_stream(void *graph) {
    mock_begin_capture(CU_STREAM_PER_THREAD, graph);
    REQUIRE(multiply(LARGE, CU_STREAM_PER_THREAD, NULL) == SUNZI_OK);
    return NULL;
}

static void per_thread_streams_are_told_apart(int unused) {
    (void)unused;
    CUgraph graph = mock_begin_capture(CU_STREAM_PER_THREAD, NULL);
    pthread_t thread;
    REQUIRE(multiply(LARGE, CU_STREAM_PER_THREAD, NULL) == SUNZI_OK);
    REQUIRE(!pthread_create(&thread, NULL, join_on_the_threads_own_stream, graph) && !pthread_join(thread, NULL));
    REQUIRE(mock.ranges == 2);
    replay_and_destroy(graph);
}

static void calls_that_share_a_workspace_stay_in_order(int unused) {
    (void)unused;
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    for (int call = 0; call < 3; call++) {
        REQUIRE(multiply(LARGE, stream_number(0), NULL) == SUNZI_OK);
        mock_drop_dependencies(stream_number(0));
    }
    REQUIRE(mock.ranges == 1);
    replay_and_destroy(graph);
}

static void the_workspace_and_the_ticket_last_as_long_as_any_copy(int released_early) {
    struct sunzi_ticket *ticket = NULL;
    struct sunzi_ticket *other = NULL;
    CUgraph graph = graph_of(LARGE, &ticket);
    if (released_early) sunzi_ticket_release(ticket);
    for (uint64_t replays = 0; replays < 3; replays++) {
        const struct sunzi_progress progress = sunzi_ticket_read(ticket);
        REQUIRE(progress.captured && !progress.final && progress.outcome.runs == replays);
        REQUIRE(multiply(SMALL, NULL, &other) == SUNZI_OK && other != ticket);
        mock_copy_graph(graph);
        mock_destroy_graph(graph);
        REQUIRE(!tick(TICKS_IN_TWO_SECONDS));
        mock_replay(graph);
    }
    mock_destroy_graph(graph);
    REQUIRE(sunzi_ticket_read(ticket).final && sunzi_ticket_read(ticket).outcome.runs == 3);
    require_all_given_back();
    if (!released_early) sunzi_ticket_release(ticket);
    REQUIRE(multiply(SMALL, NULL, &other) == SUNZI_OK && other == ticket && !sunzi_ticket_read(other).captured);
}

// Frameworks capture again and update their executable graph, while the old one and other streams still hold memory.
static void a_new_capture_has_the_same_nodes(int automatic) {
    tuning.auto_workspace = automatic;
    tuning.workspace = automatic ? tuning.workspace : 2 * GIB;
    CUgraph first = graph_of(LARGE, NULL);
    mock_hold(stream_number(1));
    REQUIRE(multiply(LARGE, stream_number(1), NULL) == SUNZI_OK);
    for (int capture = 0; capture < (automatic ? 20 : 4); capture++)
        REQUIRE(mock_topology(graph_of(LARGE, NULL)) == mock_topology(first));
}

// With no tick in between, so the next capture must itself free what a dead graph held.
static void captures_in_a_loop_do_not_pile_up(int unused) {
    (void)unused;
    mock_destroy_graph(graph_of(LARGE, NULL));
    const size_t one = mock.most_taken_bytes;
    for (int capture = 0; capture < 20; capture++) mock_destroy_graph(graph_of(LARGE, NULL));
    REQUIRE(mock.most_taken_bytes == one);
    require_all_given_back();
}

static void graphs_and_direct_calls_share_an_explicit_limit(int unused) {
    (void)unused;
    tuning.workspace = 512 * MIB;
    for (int capture = 0; capture < 4; capture++) graph_of(LARGE, NULL);
    REQUIRE(multiply(LARGE, NULL, NULL) == SUNZI_OK && sunzi_graph_bytes(0) + mock.last_allocation <= tuning.workspace);
    tick(TICKS_IN_TWO_SECONDS);
    enum sunzi_status status;
    do {
        CUgraph graph = mock_begin_capture(stream_number(0), NULL);
        status = multiply(LARGE, stream_number(0), NULL);
        mock_end_capture(graph);
    } while (status == SUNZI_OK);
    REQUIRE(status == SUNZI_NO_MEMORY && mock.taken_bytes <= tuning.workspace);
}

static void synchronize(CUstream stream) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    REQUIRE(!cuThreadExchangeStreamCaptureMode(&mode) && !cuStreamSynchronize(stream));
    REQUIRE(!cuThreadExchangeStreamCaptureMode(&mode));
}

// The pool grows in granules, so it may keep part of one too many.
static void the_pool_gives_way_to_graphs(int in_flight) {
    const size_t granule = 32 * MIB;
    tuning.workspace = 512 * MIB;
    if (in_flight) mock_hold(stream_number(1));
    REQUIRE(multiply(LARGE, stream_number(1), NULL) == SUNZI_OK);
    if (!in_flight) synchronize(stream_number(1));
    const size_t pool = mock.taken_bytes;
    while (sunzi_graph_bytes(0) + pool <= tuning.workspace + 2 * granule) graph_of(LARGE, NULL);
    if (in_flight) {
        mock_finish(stream_number(1));
        REQUIRE(multiply(SMALL, stream_number(2), NULL) == SUNZI_OK);
    }
    REQUIRE(mock.taken_bytes <= tuning.workspace + granule);
}

static void a_short_card_means_smaller_parcels_and_then_a_refusal(int overcommits) {
    mock.overcommits = overcommits;
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    mock.card_bytes = forecast_of(LARGE).least_bytes;
    REQUIRE(multiply(LARGE, stream_number(0), NULL) == SUNZI_NO_MEMORY);
    mock.card_bytes = 128 * MIB;
    tuning.native_seconds = 1.2 * forecast_of(LARGE).seconds;
    REQUIRE(multiply(LARGE, stream_number(0), NULL) == SUNZI_NO_MEMORY && !mock.launches && !mock.taken_bytes);
    tuning.native_seconds = 0;
    REQUIRE(multiply(LARGE, stream_number(0), NULL) == SUNZI_OK && mock.most_taken_bytes <= mock.card_bytes / 2);
    replay_and_destroy(graph);
}

static void a_failed_allocation_is_tried_smaller(int unused) {
    (void)unused;
    mock.largest_block = 100 * MIB;
    CUgraph graph = graph_of(LARGE, NULL);
    REQUIRE(mock.taken_bytes <= mock.largest_block);
    replay_and_destroy(graph);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SCENARIO(one_workspace_grows_to_serve_a_streams_calls, 1),
        SCENARIO(each_branch_has_a_workspace_of_its_own, 1),
        SCENARIO(per_thread_streams_are_told_apart, 1),
        SCENARIO(calls_that_share_a_workspace_stay_in_order, 1),
        SCENARIO(the_workspace_and_the_ticket_last_as_long_as_any_copy, 2),
        SCENARIO(a_new_capture_has_the_same_nodes, 2),
        SCENARIO(captures_in_a_loop_do_not_pile_up, 1),
        SCENARIO(graphs_and_direct_calls_share_an_explicit_limit, 1),
        SCENARIO(the_pool_gives_way_to_graphs, 2),
        SCENARIO(a_short_card_means_smaller_parcels_and_then_a_refusal, 2),
        SCENARIO(a_failed_allocation_is_tried_smaller, 1),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
