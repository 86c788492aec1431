// The eigensolver's kernels give the C model's bits. Where they do not, both run again, a step at a time.
#include <sys/param.h>

#include "emu/plan/launches.h"
#include "emu/routines/operations.h"
#include "tests/engine/on_gpu.h"
#include "tests/engine/spectra.h"
#include "tests/engine/testing.h"

// A word of the temporaries that a step of the model changed. Only those are compared, since the kernels also keep
// counters and letters there.
struct change {
    uint32_t step, at;
    uint64_t word;
};

static struct trace {
    enum { OFF, RECORDING, COMPARING } mode;
    struct walk visitor; // as it came
    size_t words;        // of the temporaries
    uint64_t *copy;      // of them
    struct change *changes;
    size_t count, capacity, compared;
    uint32_t step;
} trace;

static bool are_alike(uint64_t x, uint64_t y) { return x == y || (isnan(bits_double(x)) && isnan(bits_double(y))); }

static void record_step(const uint64_t *now) {
    for (size_t at = 0; at < trace.words; at++) {
        if (now[at] == trace.copy[at]) continue;
        if (trace.count == trace.capacity) {
            trace.capacity = 2 * trace.capacity + trace.words;
            struct change *more = realloc(trace.changes, trace.capacity * sizeof *more);
            if (!more) abort();
            trace.changes = more;
        }
        trace.changes[trace.count++] = (struct change){trace.step, (uint32_t)at, now[at]};
        trace.copy[at] = now[at];
    }
}

static void compare_step(struct walk *walk, const char *name) {
    const cudaError_t error =
        cudaMemcpy(trace.copy, (void *)walk->scratch, trace.words * sizeof(uint64_t), cudaMemcpyDeviceToHost);
    size_t wrong = 0;
    for (; trace.compared < trace.count && trace.changes[trace.compared].step == trace.step; trace.compared++) {
        const struct change want = trace.changes[trace.compared];
        if (!are_alike(trace.copy[want.at], want.word) && !wrong++)
            print_error("word %u is %a, not %a\n", want.at, bits_double(trace.copy[want.at]), bits_double(want.word));
    }
    if (!wrong && !error) return;
    print_error("step %u, %s in stage %d, is the first to differ: in %zu words, with CUDA error %d\n", trace.step, name,
                walk->stage, wrong, error);
    walk->stopped = true;
}

static void after_step(struct walk *walk, const char *name) {
    if (trace.mode == RECORDING)
        record_step((const uint64_t *)walk->scratch);
    else
        compare_step(walk, name);
    trace.step++;
}

static void trace_product(struct walk *walk, const struct sunzi_product *product) {
    trace.visitor.visit_product(walk, product);
    after_step(walk, "a product");
}

static void trace_action(struct walk *walk, const struct action *action) {
    trace.visitor.visit_action(walk, action);
    after_step(walk, sunzi_kernels[sunzi_launch_of(action, &walk->tuning).kernel].name);
}

void __real_sunzi_walk(struct walk *walk, const struct sunzi_request *request);

void __wrap_sunzi_walk(struct walk *walk, const struct sunzi_request *request) {
    if (trace.mode != OFF && walk->visit_look) {
        trace.visitor = *walk;
        trace.step = 0;
        trace.words = sunzi_scratch_bytes(request, &walk->tuning) / sizeof(uint64_t);
        free(trace.copy);
        trace.copy = calloc(trace.words, sizeof(uint64_t));
        if (trace.mode == RECORDING)
            memset((void *)walk->scratch, 0, trace.words * sizeof(uint64_t));
        else
            cudaMemset((void *)walk->scratch, 0, trace.words * sizeof(uint64_t));
        walk->visit_product = trace_product;
        walk->visit_action = trace_action;
    }
    __real_sunzi_walk(walk, request);
}

// In place, through the card.
static enum sunzi_status run_on_card(struct eigenproblem *p, const struct sunzi_tuning *tuning) {
    const size_t bytes = p->doubles * sizeof(double);
    void *memory = NULL;
    assert_int_equal(cudaMalloc(&memory, bytes), cudaSuccess);
    assert_int_equal(cudaMemcpy(memory, p->before, bytes, cudaMemcpyHostToDevice), cudaSuccess);
    const struct sunzi_request request = eigen_request(p, memory);
    const enum sunzi_status status = sunzi_run(&request, tuning, NULL, NULL);
    assert_int_equal(cudaMemcpy(p->memory, memory, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
    assert_int_equal(cudaFree(memory), cudaSuccess);
    return status;
}

static void find_first_difference(struct eigenproblem *p, const struct sunzi_tuning *tuning) {
    memcpy(p->memory, p->before, p->doubles * sizeof(double));
    trace.mode = RECORDING;
    model_eigenproblem(p, tuning);
    trace.mode = COMPARING;
    run_on_card(p, tuning);
    free(trace.copy);
    free(trace.changes);
    trace = (struct trace){OFF};
}

// It takes the problem over, whose input is in `before`.
static bool matches_the_model(struct eigenproblem p, enum sunzi_method method, enum sunzi_verdict verdict) {
    const enum sunzi_status expected = verdict > SUNZI_REPAIRED ? SUNZI_DECLINED : SUNZI_OK;
    const struct sunzi_tuning tuning = tuning_on_this_card(tuning_by(method));
    struct eigenproblem want = p;
    want.memory = memcpy(malloc(p.doubles * sizeof(double)), p.before, p.doubles * sizeof(double));
    assert_int_equal(model_eigenproblem(&want, &tuning), expected);
    assert_in_range(want.findings.verdict, verdict, MAX(verdict, SUNZI_REPAIRED));
    const enum sunzi_status status = run_on_card(&p, &tuning);
    const bool matches = status == expected && memcmp(p.memory, want.memory, p.doubles * sizeof(double)) == 0 &&
                         p.findings.verdict == want.findings.verdict && p.findings.count == want.findings.count &&
                         p.findings.residual == want.findings.residual &&
                         p.findings.orthogonality == want.findings.orthogonality;
    if (!matches) {
        print_error("%s: status %d, verdict %d\n", question_text(&p.question), status, p.findings.verdict);
        find_first_difference(&p, &tuning);
    }
    free(want.memory);
    free_eigenproblem(&p);
    return matches;
}

static void the_kernels_give_the_models_bits(void **state) {
    (void)state;
    need_gpu();
    const struct question questions[] = {
        {GAUSSIAN, .order = 1},
        {GAUSSIAN, 2, .is_complex = true},
        {GAUSSIAN, .order = 65},
        {GAUSSIAN, 270, .upper = true},
        {GAUSSIAN, 140, .is_complex = true},
        {GAUSSIAN, 400, .values_only = true},
        {GLUED_WILKINSON, .order = 150},
        {GRADED, 70, .is_complex = true, .upper = true},
        {NOTHING, .order = 70},
        {TINY_ENTRIES, .order = 70},
        {ALL_ONES, .order = 150},
        {COMPLETE_GRAPH, 70, .is_complex = true},
        {SMOOTH_KERNEL, 130, .range = {SUNZI_BY_INDEX, .first = 120, .count = 10}},
        {GAUSSIAN, 70, .range = {SUNZI_BY_VALUE, .above = -1, .up_to = 3}},
        {GAUSSIAN, 70, 2, .pencil = SUNZI_AX_IS_LBX},
        {GAUSSIAN, 40, .is_complex = true, .upper = true, .pencil = SUNZI_BAX_IS_LX},
    };
    int mismatches = 0;
    for (size_t i = 0; i < sizeof questions / sizeof questions[0]; i++)
        mismatches += !matches_the_model(make_eigenproblem(questions[i]), SUNZI_BEST_METHOD, SUNZI_PASSED);
    // In FP64, equal roundings add up, and these need the repair.
    const struct question rough[] = {{ALL_ONES, .order = 150}, {COMPLETE_GRAPH, 150, .is_complex = true}};
    for (size_t i = 0; i < sizeof rough / sizeof rough[0]; i++)
        mismatches += !matches_the_model(make_eigenproblem(rough[i]), SUNZI_IN_FP64, SUNZI_REPAIRED);
    assert_int_equal(mismatches, 0);
}

static void unsuitable_input_is_declined(void **state) {
    (void)state;
    need_gpu();
    for (enum sunzi_pencil pencil = 0; pencil <= SUNZI_AX_IS_LBX; pencil++) {
        struct eigenproblem p = make_eigenproblem((struct question){GAUSSIAN, 70, .pencil = pencil});
        const struct sunzi_system system = eigen_request(&p, p.before).system;
        write_view(pencil ? &system.b : &system.a, 0, 40, 40, value_of(pencil ? -1 : NAN, 0));
        assert_true(matches_the_model(p, SUNZI_BEST_METHOD, pencil ? SUNZI_NOT_DEFINITE : SUNZI_NOT_FINITE));
    }
}

// Too large for the model: many sweeps run at once, and swatches are joined several times.
static void large_orders_pass_their_check_and_repeat(void **state) {
    (void)state;
    need_gpu();
    const struct sunzi_tuning tuning = tuning_by(SUNZI_BEST_METHOD);
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        struct eigenproblem p =
            make_eigenproblem((struct question){GAUSSIAN, 2100 >> is_complex, .is_complex = is_complex});
        struct eigenproblem again = p;
        again.memory = malloc(p.doubles * sizeof(double));
        assert_int_equal(run_on_card(&p, &tuning), SUNZI_OK);
        assert_int_equal(p.findings.verdict, SUNZI_PASSED);
        assert_int_equal(run_on_card(&again, &tuning), SUNZI_OK);
        assert_true(memcmp(p.memory, again.memory, p.doubles * sizeof(double)) == 0);
        free(again.memory);
        free_eigenproblem(&p);
    }
}

static void a_capture_is_refused_and_left_whole(void **state) {
    (void)state;
    need_gpu();
    const struct sunzi_tuning tuning = default_tuning();
    struct eigenproblem p = {.question = {GAUSSIAN, 70, 1}};
    const struct sunzi_request request = eigen_request(&p, (const double *)ALIGNMENT);
    cudaStream_t stream;
    cudaGraph_t graph;
    size_t nodes = 1;
    assert_int_equal(cudaStreamCreate(&stream), cudaSuccess);
    assert_int_equal(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    assert_int_equal(sunzi_run(&request, &tuning, stream, NULL), SUNZI_CAPTURE);
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    assert_int_equal(cudaGraphGetNodes(graph, NULL, &nodes), cudaSuccess);
    assert_int_equal(nodes, 0);
    assert_int_equal(cudaGraphDestroy(graph), cudaSuccess);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_give_the_models_bits),
        cmocka_unit_test(unsuitable_input_is_declined),
        cmocka_unit_test(large_orders_pass_their_check_and_repeat),
        cmocka_unit_test(a_capture_is_refused_and_left_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
