// Captured calls, against the mock driver. It aborts on a memory node, on a node that uses the arena out of turn, on
// two calls of one graph that could wait for each other, and on a replay into memory that is gone.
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

static void branches_share_the_arena_in_order(int unused) {
    (void)unused;
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    mock_begin_capture(stream_number(1), graph);
    for (int call = 0; call < 4; call++) REQUIRE(multiply(LARGE, stream_number(call % 2), NULL) == SUNZI_OK);
    REQUIRE(mock.ranges == 1);
    replay_and_destroy(graph);
}

static void *join_on_the_threads_own_stream(void *graph) {
    mock_begin_capture(CU_STREAM_PER_THREAD, graph);
    REQUIRE(multiply(LARGE, CU_STREAM_PER_THREAD, NULL) == SUNZI_OK);
    return NULL;
}

static void so_do_per_thread_streams(int unused) {
    (void)unused;
    CUgraph graph = mock_begin_capture(CU_STREAM_PER_THREAD, NULL);
    pthread_t thread;
    REQUIRE(multiply(LARGE, CU_STREAM_PER_THREAD, NULL) == SUNZI_OK);
    REQUIRE(!pthread_create(&thread, NULL, join_on_the_threads_own_stream, graph) && !pthread_join(thread, NULL));
    REQUIRE(mock.ranges == 1);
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
    for (int capture = 0; capture < 20; capture++)
        REQUIRE(mock_topology(graph_of(LARGE, NULL)) == mock_topology(first));
}

// With no tick in between, so the next capture finds what a dead graph held.
static void captures_in_a_loop_do_not_pile_up(int unused) {
    (void)unused;
    mock_destroy_graph(graph_of(LARGE, NULL));
    const size_t one = mock.most_taken_bytes;
    for (int capture = 0; capture < 20; capture++) mock_destroy_graph(graph_of(LARGE, NULL));
    REQUIRE(mock.most_taken_bytes == one);
    require_all_given_back();
}

static void any_number_of_graphs_and_busy_streams_stay_within_the_limit(int variant) {
    enum { GRAPHS = 200, STREAMS = 30 };
    tuning.auto_workspace = variant % 2;
    tuning.workspace = variant % 2 ? 6 * GIB : 500 * MIB;
    mock.is_virtual_gpu = variant / 2;
    for (int i = 1; i <= STREAMS; i++) {
        mock_hold(stream_number(i));
        multiply(LARGE, stream_number(i), NULL);
    }
    const unsigned long long topology = mock_topology(graph_of(LARGE, NULL));
    const size_t of_one_graph = sunzi_graph_bytes(0);
    for (int i = 1; i < GRAPHS; i++) REQUIRE(mock_topology(graph_of(LARGE, NULL)) == topology);
    REQUIRE(sunzi_graph_bytes(0) == of_one_graph && mock.most_taken_bytes <= tuning.workspace);
}

// Whether or not the call is taken.
static unsigned long long topology_with(size_t free_bytes, int64_t order) {
    mock.card_bytes = mock.taken_bytes + free_bytes;
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    multiply(order, stream_number(0), NULL);
    mock_end_capture(graph);
    return mock_topology(graph);
}

static void the_nodes_do_not_follow_the_free_memory(int variant) {
    const size_t frees[] = {20 * GIB, 300 * MIB, MIB};
    tuning.auto_workspace = true;
    mock.is_virtual_gpu = variant / 3;
    const unsigned long long first = topology_with(frees[variant % 3], LARGE);
    REQUIRE((first != 0) == (variant % 3 != 2));
    for (int i = 0; i < 3; i++) {
        REQUIRE(topology_with(frees[i], LARGE) == first);
        topology_with(frees[i], 2L * LARGE);
        REQUIRE(topology_with(frees[i], LARGE) == first);
    }
}

static enum sunzi_status capture_a_call_with_temporaries(CUgraph *graph) {
    struct sunzi_product product = product_of(SMALL);
    product.a.structure = SUNZI_TRIANGULAR;
    product.a.stored = SUNZI_LOWER;
    product.b = product.d;
    const struct sunzi_request request = sunzi_one_product(&product);
    *graph = mock_begin_capture(stream_number(0), NULL);
    const enum sunzi_status status = sunzi_run(&request, &tuning, stream_number(0), NULL);
    mock_end_capture(*graph);
    return status;
}

// They cannot give way, so they alone must never fill the card with waiting kernels.
static void fewer_graphs_have_temporaries_than_the_card_has_multiprocessors(int unused) {
    (void)unused;
    CUgraph first;
    CUgraph other;
    int admitted = capture_a_call_with_temporaries(&first) == SUNZI_OK;
    while (capture_a_call_with_temporaries(&other) == SUNZI_OK) admitted++;
    REQUIRE(admitted > MOCK_MULTIPROCESSORS / 2 && admitted < MOCK_MULTIPROCESSORS);
    graph_of(LARGE, NULL);
    mock_destroy_graph(first);
    REQUIRE(capture_a_call_with_temporaries(&other) == SUNZI_OK);
}

static void without_virtual_memory_the_arena_is_one_allocation(int unused) {
    (void)unused;
    mock.is_virtual_gpu = true;
    CUgraph small = graph_of(SMALL, NULL);
    CUgraph large = graph_of(LARGE, NULL);
    REQUIRE(mock.plain_allocations == 1);
    mock_destroy_graph(small);
    replay_and_destroy(large);
}

static void a_short_card_means_smaller_parcels_and_then_a_refusal(int overcommits) {
    mock.overcommits = overcommits;
    CUgraph graph = mock_begin_capture(stream_number(0), NULL);
    mock.card_bytes = forecast_of(LARGE).least_bytes;
    REQUIRE(multiply(LARGE, stream_number(0), NULL) == SUNZI_NO_MEMORY);
    replay_and_destroy(graph);
    graph = mock_begin_capture(stream_number(0), NULL);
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
        SCENARIO(branches_share_the_arena_in_order, 1),
        SCENARIO(so_do_per_thread_streams, 1),
        SCENARIO(calls_that_share_a_workspace_stay_in_order, 1),
        SCENARIO(the_workspace_and_the_ticket_last_as_long_as_any_copy, 2),
        SCENARIO(a_new_capture_has_the_same_nodes, 2),
        SCENARIO(captures_in_a_loop_do_not_pile_up, 1),
        SCENARIO(any_number_of_graphs_and_busy_streams_stay_within_the_limit, 4),
        SCENARIO(the_nodes_do_not_follow_the_free_memory, 6),
        SCENARIO(fewer_graphs_have_temporaries_than_the_card_has_multiprocessors, 1),
        SCENARIO(without_virtual_memory_the_arena_is_one_allocation, 1),
        SCENARIO(a_short_card_means_smaller_parcels_and_then_a_refusal, 2),
        SCENARIO(a_failed_allocation_is_tried_smaller, 1),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
