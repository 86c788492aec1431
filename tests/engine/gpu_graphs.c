// Calls under stream capture, on a real driver. An argument picks tests by a pattern.
#include <math.h>

#include "emu/device/janitor.h"
#include "emu/device/workspace.h"
#include "tests/engine/scene.h"
#include "tests/engine/testing.h"

enum { PROMISED_MS = 2000 };

static cudaStream_t begin_capture(void) {
    cudaStream_t stream = new_stream();
    assert_int_equal(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    return stream;
}

static cudaGraph_t end_capture(cudaStream_t stream) {
    cudaGraph_t graph = NULL;
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
    return graph;
}

static cudaGraph_t graph_of(const struct trial *trial, struct sunzi_ticket **ticket) {
    const struct sunzi_tuning tuning = default_tuning();
    cudaStream_t stream = begin_capture();
    const enum sunzi_status status = run_trial(trial, &tuning, stream, ticket);
    cudaGraph_t graph = end_capture(stream);
    assert_int_equal(status, SUNZI_OK);
    return graph;
}

// Destroys the graph, as frameworks do once they have its executable copy.
static cudaGraphExec_t instantiated(cudaGraph_t graph) {
    cudaGraphExec_t executable = NULL;
    assert_int_equal(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    assert_int_equal(cudaGraphDestroy(graph), cudaSuccess);
    return executable;
}

static void expect_replay(cudaGraphExec_t executable, const struct trial *trial) {
    upload(trial);
    assert_int_equal(cudaGraphLaunch(executable, NULL), cudaSuccess);
    assert_int_equal(differences(trial), 0);
}

// By now the janitor has freed any workspace that it takes for dead.
static void expect_late_replay(cudaGraphExec_t executable, struct trial *trial) {
    sleep_ms(2 * JANITOR_TICK_MS);
    expect_replay(executable, trial);
    assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess);
    end_trial(trial);
}

static void expect_no_memory_node(cudaGraph_t graph) {
    enum { MOST_NODES = 1000 };
    cudaGraphNode_t nodes[MOST_NODES];
    size_t count = MOST_NODES;
    assert_int_equal(cudaGraphGetNodes(graph, nodes, &count), cudaSuccess);
    assert_in_range(count, 1, MOST_NODES - 1);
    for (size_t i = 0; i < count; i++) {
        enum cudaGraphNodeType type = cudaGraphNodeTypeMemAlloc;
        assert_int_equal(cudaGraphNodeGetType(nodes[i], &type), cudaSuccess);
        assert_true(type != cudaGraphNodeTypeMemAlloc && type != cudaGraphNodeTypeMemFree);
    }
}

// First of all, so that the process's first call is a captured one.
static void every_operation_replays_with_the_direct_bits(void **state) {
    begin_scene(state);
    enum { N = 200 };
    static const struct recipe recipes[] = {
        {"heavy_tails", 270, 40, N, .batch = 2},
        {"normal", N, N, 40, .twins = true, .triangle = SUNZI_LOWER},
        {"normal", N, 30, N, .structure = SUNZI_HERMITIAN, .stored = SUNZI_UPPER},
        {"normal", N, 30, N, .structure = SUNZI_TRIANGULAR, .stored = SUNZI_LOWER, .in_place = true},
        {"normal", N, N, 40, .triangle = SUNZI_UPPER, .operation = SUNZI_RANK_2K},
        {"normal", N, 30, N, .structure = SUNZI_TRIANGULAR, .stored = SUNZI_UPPER, .operation = SUNZI_SOLVE},
        {"normal", N, N, N, .triangle = SUNZI_LOWER, .operation = SUNZI_CHOLESKY},
    };
    const struct sunzi_tuning tuning = default_tuning();
    for (size_t i = 0; i < 2 * sizeof recipes / sizeof *recipes; i++) {
        struct recipe recipe = recipes[i / 2];
        recipe.is_complex = i % 2;
        recipe.awkward = true;
        recipe.seed = i;
        struct trial trial = begin_trial(make_problem(recipe), &tuning);
        cudaGraph_t graph = graph_of(&trial, NULL);
        expect_no_memory_node(graph);
        cudaGraphExec_t executable = instantiated(graph);
        expect_replay(executable, &trial);
        expect_the_model(&trial, &tuning);
        expect_replay(executable, &trial);
        assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess);
        end_trial(&trial);
    }
}

static bool is_final(void *ticket) { return sunzi_ticket_read(ticket).final; }

// The families lie alike in memory, and take different ways through the certificate.
static void each_replay_certifies_its_data_and_is_counted(void **state) {
    begin_scene(state);
    static const char *const families[] = {"integer", "normal", "graded", "rotated", "nonfinite", "sparse", "integer"};
    const struct sunzi_tuning tuning = default_tuning();
    struct recipe recipe = {"integer", 270, 40, 300, .seed = 1};
    struct trial captured = begin_trial(make_problem(recipe), &tuning);
    struct sunzi_ticket *ticket = NULL;
    cudaGraphExec_t executable = instantiated(graph_of(&captured, &ticket));
    struct sunzi_outcome want = {0};
    assert_int_equal(sunzi_ticket_read(ticket).outcome.runs, 0);

    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        recipe.family = families[i];
        struct trial next = begin_trial(make_problem(recipe), &tuning);
        struct trial in_its_place = next;
        in_its_place.memory = captured.memory;
        expect_replay(executable, &in_its_place);
        want.terms += next.outcome.terms;
        want.fp64_terms += next.outcome.fp64_terms;
        if (next.outcome.moduli > want.moduli) want.moduli = next.outcome.moduli;
        end_trial(&next);

        const struct sunzi_progress got = sunzi_ticket_read(ticket);
        assert_true(got.captured && !got.final);
        assert_int_equal(got.outcome.runs, i + 1);
        assert_int_equal(got.outcome.terms, want.terms);
        assert_int_equal(got.outcome.fp64_terms, want.fp64_terms);
        assert_int_equal(got.outcome.moduli, want.moduli);
    }
    assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess);
    assert_true(comes_true(is_final, ticket, PROMISED_MS));
    sunzi_ticket_release(ticket);
    end_trial(&captured);
}

static void a_clone_outlives_its_original(void **state) {
    begin_scene(state);
    struct trial trial = ready_trial(0);
    cudaGraph_t original = graph_of(&trial, NULL);
    cudaGraph_t clone = NULL;
    assert_int_equal(cudaGraphClone(&clone, original), cudaSuccess);
    assert_int_equal(cudaGraphDestroy(original), cudaSuccess);
    expect_late_replay(instantiated(clone), &trial);
}

static void a_graph_may_be_the_child_of_another(void **state) {
    begin_scene(state);
    struct trial trial = ready_trial(1);
    cudaGraph_t child = graph_of(&trial, NULL);
    cudaGraph_t parent = NULL;
    cudaGraphNode_t node = NULL;
    assert_int_equal(cudaGraphCreate(&parent, 0), cudaSuccess);
    assert_int_equal(cudaGraphAddChildGraphNode(&node, parent, NULL, 0, child), cudaSuccess);
    assert_int_equal(cudaGraphDestroy(child), cudaSuccess);
    expect_late_replay(instantiated(parent), &trial);
}

static void an_executable_may_be_updated_from_a_new_capture(void **state) {
    begin_scene(state);
    struct trial first = ready_trial(0);
    struct trial second = ready_trial(2);
    cudaGraphExec_t executable = instantiated(graph_of(&first, NULL));
    expect_replay(executable, &first);
    cudaGraph_t graph = graph_of(&second, NULL);
    cudaGraphExecUpdateResultInfo result;
    assert_int_equal(cudaGraphExecUpdate(executable, graph, &result), cudaSuccess);
    assert_int_equal(cudaGraphDestroy(graph), cudaSuccess);
    end_trial(&first);
    expect_late_replay(executable, &second);
}

static void follow(cudaStream_t stream, cudaStream_t leader) {
    cudaEvent_t event = NULL;
    assert_int_equal(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), cudaSuccess);
    assert_int_equal(cudaEventRecord(event, leader), cudaSuccess);
    assert_int_equal(cudaStreamWaitEvent(stream, event, 0), cudaSuccess);
    assert_int_equal(cudaEventDestroy(event), cudaSuccess);
}

static void a_capture_may_fork(void **state) {
    begin_scene(state);
    enum { ORDER = 1500 };
    const struct sunzi_tuning tuning = default_tuning();
    struct large products[] = {begin_large(ORDER), begin_large(ORDER + 1)};
    cudaStream_t branch = new_stream();
    cudaStream_t trunk = begin_capture();
    follow(branch, trunk);
    assert_int_equal(run_large(&products[0], &tuning, trunk), SUNZI_OK);
    assert_int_equal(run_large(&products[1], &tuning, branch), SUNZI_OK);
    follow(trunk, branch);
    cudaGraphExec_t executable = instantiated(end_capture(trunk));
    assert_int_equal(cudaGraphLaunch(executable, NULL), cudaSuccess);
    assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess); // while it runs
    for (int i = 0; i < 2; i++) {
        const uint64_t digest = end_large(&products[i]);
        assert_int_equal(digest, usual_digest(ORDER + i));
    }
}

static bool no_graph_holds_memory(void *unused) {
    (void)unused;
    return sunzi_graph_bytes(0) == 0;
}

static void one_workspace_serves_a_stream_and_goes_with_the_last_copy(void **state) {
    begin_scene(state);
    enum { ORDER = 2048 };
    const struct sunzi_tuning tuning = default_tuning();
    struct large large = begin_large(ORDER);
    assert_true(comes_true(no_graph_holds_memory, NULL, PROMISED_MS));
    cudaStream_t stream = begin_capture();
    assert_int_equal(run_large(&large, &tuning, stream), SUNZI_OK);
    const size_t bytes = sunzi_graph_bytes(0);
    for (int i = 0; i < 3; i++) assert_int_equal(run_large(&large, &tuning, stream), SUNZI_OK);
    cudaGraphExec_t executable = instantiated(end_capture(stream));
    sleep_ms(2 * JANITOR_TICK_MS);
    assert_true(bytes > 64 * MIB);
    assert_int_equal(sunzi_graph_bytes(0), bytes);

    assert_int_equal(cudaGraphLaunch(executable, NULL), cudaSuccess);
    const uint64_t digest = end_large(&large);
    const size_t before = free_bytes();
    assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess);
    assert_true(comes_true(no_graph_holds_memory, NULL, PROMISED_MS));
    assert_true(free_bytes() >= before + bytes - 8 * MIB);
    assert_int_equal(digest, usual_digest(ORDER));
}

enum { CROWD_ORDER = 512, CROWD_ENTRIES = CROWD_ORDER * CROWD_ORDER };

static cudaGraph_t graph_of_a_new_product(struct large *product) {
    const struct sunzi_tuning tuning = default_tuning();
    *product = begin_large(CROWD_ORDER);
    cudaStream_t stream = begin_capture();
    assert_int_equal(run_large(product, &tuning, stream), SUNZI_OK);
    assert_true(sunzi_graph_bytes(0) <= sunzi_graph_limit(tuning.workspace));
    return end_capture(stream);
}

// Expects every product to be right, and ends it. Returns how many have the direct call's bits.
static int count_direct_bits(struct large *products, int count) {
    static double want[CROWD_ENTRIES];
    static double got[CROWD_ENTRIES];
    const struct sunzi_tuning tuning = default_tuning();
    struct large direct = begin_large(CROWD_ORDER);
    assert_int_equal(run_large(&direct, &tuning, NULL), SUNZI_OK);
    assert_int_equal(cudaMemcpy(want, direct.product.d.data, sizeof want, cudaMemcpyDeviceToHost), cudaSuccess);
    const uint64_t digest = end_large(&direct);
    int alike = 0;
    for (int i = 0; i < count; i++) {
        assert_int_equal(cudaMemcpy(got, products[i].product.d.data, sizeof got, cudaMemcpyDeviceToHost), cudaSuccess);
        for (int j = 0; j < CROWD_ENTRIES; j++) assert_true(fabs(got[j] - want[j]) < 1e-12);
        alike += end_large(&products[i]) == digest;
    }
    return alike;
}

static void many_graphs_take_turns(void **state) {
    begin_scene(state);
    enum { GRAPHS = 100, REPLAYS = 5 };
    static struct large products[GRAPHS];
    cudaGraphExec_t executables[GRAPHS];
    cudaStream_t streams[GRAPHS] = {0};
    const int stream_count = sunzi_device_at(0)->multiprocessors * 3 / 4;
    for (int i = 0; i < GRAPHS; i++) {
        executables[i] = instantiated(graph_of_a_new_product(&products[i]));
        streams[i] = i < stream_count ? new_stream() : streams[i % stream_count];
    }
    for (int i = 0; i < REPLAYS * GRAPHS; i++)
        assert_int_equal(cudaGraphLaunch(executables[i % GRAPHS], streams[i % GRAPHS]), cudaSuccess);
    assert_int_equal(count_direct_bits(products, GRAPHS), GRAPHS);
    for (int i = 0; i < GRAPHS; i++) assert_int_equal(cudaGraphExecDestroy(executables[i]), cudaSuccess);
}

// A graph's children start together, so more would wait than the card runs at once. How many do is the driver's choice.
static void a_crowd_of_replays_gives_way_and_stays_right(void **state) {
    begin_scene(state);
    enum { CHILDREN = 300 };
    static struct large products[CHILDREN];
    cudaGraph_t parent = NULL;
    assert_int_equal(cudaGraphCreate(&parent, 0), cudaSuccess);
    for (int i = 0; i < CHILDREN; i++) {
        cudaGraph_t child = graph_of_a_new_product(&products[i]);
        cudaGraphNode_t node = NULL;
        assert_int_equal(cudaGraphAddChildGraphNode(&node, parent, NULL, 0, child), cudaSuccess);
        assert_int_equal(cudaGraphDestroy(child), cudaSuccess);
    }
    cudaGraphExec_t executable = instantiated(parent);
    assert_int_equal(cudaGraphLaunch(executable, NULL), cudaSuccess);
    const int alike = count_direct_bits(products, CHILDREN);
    print_message("%d of %d had their turn\n", alike, CHILDREN);
    assert_true(alike > 0);
    assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_replays_with_the_direct_bits),
        cmocka_unit_test(each_replay_certifies_its_data_and_is_counted),
        cmocka_unit_test(a_clone_outlives_its_original),
        cmocka_unit_test(a_graph_may_be_the_child_of_another),
        cmocka_unit_test(an_executable_may_be_updated_from_a_new_capture),
        cmocka_unit_test(a_capture_may_fork),
        cmocka_unit_test(one_workspace_serves_a_stream_and_goes_with_the_last_copy),
        cmocka_unit_test(many_graphs_take_turns),
        cmocka_unit_test(a_crowd_of_replays_gives_way_and_stays_right),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
