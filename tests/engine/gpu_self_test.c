// The self-test on a real card. Each test starts from a reset, and there is no cache. An argument picks tests by a
// pattern.
#include <string.h>

#include "base/clock.h"
#include "emu/device/driver.h"
#include "emu/model.h"
#include "emu/plan/traits.h"
#include "emu/self_test/cases.h"
#include "emu/self_test/gate.h"
#include "emu/self_test/on_card.h"
#include "tests/engine/scene.h"
#include "tests/engine/testing.h"

static _Alignas(max_align_t) double last_results[CASE_BYTES / sizeof(double)];
static bool keeps_results;

uint64_t __real_sunzi_answer_of(const struct posed_case *posed, const void *results);

uint64_t __wrap_sunzi_answer_of(const struct posed_case *posed, const void *results) {
    if (keeps_results) memcpy(last_results, results, posed->bytes);
    return __real_sunzi_answer_of(posed, results);
}

static double seconds_since(int64_t start_ns) { return (double)(sunzi_now_ns() - start_ns) * 1e-9; }

static void begin_afresh(void **state) {
    begin_scene(state);
    assert_int_equal(cudaDeviceReset(), cudaSuccess);
    need_gpu();
}

static void load_kernels(void) { assert_int_equal(sunzi_load_kernels(sunzi_device_at(0)), SUNZI_OK); }

static struct sunzi_tuning tested(struct sunzi_tuning tuning) {
    tuning.needs_self_test = true;
    return tuning;
}

static void show_differences(int number, enum sunzi_status status) {
    static _Alignas(max_align_t) double want[CASE_BYTES / sizeof(double)];
    const struct test_case c = sunzi_case(number);
    const struct sunzi_tuning tuning = sunzi_case_tuning(&c, tuning_on_this_card(default_tuning()).rates.sm);
    struct posed_case posed;
    struct sunzi_outcome outcome;
    sunzi_pose_case(&posed, &c, want);
    sunzi_fill_case(&posed, &c);
    assert_int_equal(sunzi_model(&posed.request, &tuning, &outcome), SUNZI_OK);
    size_t wrong = 0;
    for (size_t i = 0; i < posed.bytes / sizeof(double); i++)
        if (double_bits(want[i]) != double_bits(last_results[i]) && !(isnan(want[i]) && isnan(last_results[i])) &&
            !wrong++)
            print_error("double %zu is %a, not %a\n", i, last_results[i], want[i]);
    print_error("^ \"%s\", complex %d: status %d, CUDA error %d, %zu of %zu doubles differ\n", c.name, c.is_complex,
                status, cudaDeviceSynchronize(), wrong, posed.bytes / sizeof(double));
}

// Goes on past a wrong result, so that one run shows them all.
static void every_case_gives_the_models_bits(void **state) {
    begin_afresh(state);
    load_kernels();
    int failures = 0;
    keeps_results = true;
    for (int number = 0; number < sunzi_case_count(); number++) {
        const enum sunzi_status status = sunzi_run_cases(sunzi_contexts(), INT64_MAX, &number);
        if (status != SUNZI_OK) show_differences(number, status);
        failures += status != SUNZI_OK;
    }
    keeps_results = false;
    assert_int_equal(failures, 0);
}

static void a_first_call_waits_little(void **state) {
    const double MOST_SECONDS_ON_HOPPER = 0.3;
    for (int has_fast_fp64 = 0; has_fast_fp64 < 2; has_fast_fp64++) {
        begin_afresh(state);
        const struct sunzi_tuning tuning = tested(has_fast_fp64 ? fast_fp64_tuning() : default_tuning());
        struct trial trial = begin_trial(make_problem((struct recipe){"normal", 140, 40, 100, .seed = 1}), &tuning);
        upload(&trial);
        int64_t start = sunzi_now_ns();
        load_kernels();
        const double loading = seconds_since(start);
        start = sunzi_now_ns();
        assert_int_equal(run_trial(&trial, &tuning, NULL, NULL), SUNZI_OK);
        const double testing = seconds_since(start);
        print_message("%s FP64: the kernels load in %.3f s, and the self-test takes %.3f s\n",
                      has_fast_fp64 ? "fast" : "slow", loading, testing);
        expect_result(&trial);
        assert_true(sunzi_device_at(0)->sm != HOPPER_SM || testing < MOST_SECONDS_ON_HOPPER);
    }
}

static cudaGraph_t captured(const struct trial *trial, cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    const struct sunzi_tuning tuning = tested(default_tuning());
    cudaGraph_t graph = NULL;
    assert_int_equal(cudaStreamBeginCapture(stream, mode), cudaSuccess);
    const enum sunzi_status status = run_trial(trial, &tuning, stream, NULL);
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    assert_int_equal(status, SUNZI_OK);
    return graph;
}

// The stream is a blocking one, so any use of the legacy stream would void its capture.
static void a_first_call_may_be_captured(void **state) {
    static const enum cudaStreamCaptureMode modes[] = {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal,
                                                       cudaStreamCaptureModeRelaxed};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        begin_afresh(state);
        struct trial trial = ready_trial(i);
        cudaStream_t stream = NULL;
        cudaGraphExec_t executable = NULL;
        cudaGraphExecUpdateResultInfo update;
        assert_int_equal(cudaStreamCreate(&stream), cudaSuccess);
        cudaGraph_t first = captured(&trial, stream, modes[i]);
        assert_int_equal(cudaGraphInstantiateWithFlags(&executable, first, 0), cudaSuccess);
        assert_int_equal(cudaGraphLaunch(executable, stream), cudaSuccess);
        assert_int_equal(cudaStreamSynchronize(stream), cudaSuccess);
        cudaGraph_t second = captured(&trial, stream, modes[i]);
        assert_int_equal(cudaGraphExecUpdate(executable, second, &update), cudaSuccess);
        expect_result(&trial);
        assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess);
        assert_int_equal(cudaGraphDestroy(first), cudaSuccess);
        assert_int_equal(cudaGraphDestroy(second), cudaSuccess);
    }
}

// It runs until the host sets a word. It gives up after 10 seconds, so that a failure is not a hang.
static const char SPINNER[] = ".version 7.0\n"
                              ".target sm_75\n"
                              ".address_size 64\n"
                              ".visible .entry spin(.param .u64 word) .maxntid 512, 1, 1 {\n"
                              "  .reg .pred goes_on;\n"
                              "  .reg .u32 seen;\n"
                              "  .reg .u64 at, stop, now;\n"
                              "  ld.param.u64 at, [word];\n"
                              "  mov.u64 stop, %globaltimer;\n"
                              "  add.u64 stop, stop, 10000000000;\n"
                              "AGAIN:\n"
                              "  nanosleep.u32 1000000;\n"
                              "  ld.volatile.global.u32 seen, [at];\n"
                              "  mov.u64 now, %globaltimer;\n"
                              "  setp.eq.u32 goes_on, seen, 0;\n"
                              "  setp.lt.and.u64 goes_on, now, stop, goes_on;\n"
                              "  @goes_on bra AGAIN;\n"
                              "  ret;\n"
                              "}\n";

struct spinner {
    volatile int *word;
    cudaStream_t stream;
};

static struct spinner start_spinner(bool fills_card) {
    enum { SPINNER_THREADS = 512, SETTLING_MS = 50 };
    const struct driver *cu = sunzi_driver();
    struct spinner spinner = {.stream = new_stream()};
    CUmodule module;
    CUfunction function;
    int resident = 0;
    assert_int_equal(cudaMallocHost((void **)&spinner.word, sizeof *spinner.word), cudaSuccess);
    *spinner.word = 0;
    assert_int_equal(cu->cuModuleLoadData(&module, SPINNER), CUDA_SUCCESS);
    assert_int_equal(cu->cuModuleGetFunction(&function, module, "spin"), CUDA_SUCCESS);
    assert_int_equal(cu->cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, SPINNER_THREADS, 0),
                     CUDA_SUCCESS);
    const int blocks = fills_card ? resident * sunzi_device_at(0)->multiprocessors : 1;
    const CUlaunchConfig config = {blocks, 1, 1, SPINNER_THREADS, 1, 1, .hStream = spinner.stream};
    assert_int_equal(cu->cuLaunchKernelEx(&config, function, (void *[]){&spinner.word}, NULL), CUDA_SUCCESS);
    sleep_ms(SETTLING_MS);
    return spinner;
}

// Returns whether the spinner outlasted the call, and then stops it.
static bool call_beside(struct spinner spinner, const struct trial *trial, enum sunzi_status expected) {
    const struct sunzi_tuning tuning = tested(default_tuning());
    cudaStream_t stream = new_stream();
    const int64_t start = sunzi_now_ns();
    const enum sunzi_status status = run_trial(trial, &tuning, stream, NULL);
    const bool spins = cudaStreamQuery(spinner.stream) == cudaErrorNotReady;
    print_message("status %d after %.3f s, and the other kernel %s\n", status, seconds_since(start),
                  spins ? "still runs" : "has ended");
    *spinner.word = 1;
    (void)cudaGetLastError();
    assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
    assert_int_equal(status, expected);
    return spins;
}

// The kernels are loaded beforehand, since the driver may make any loading wait for the card.
static void it_passes_beside_a_spinning_kernel(void **state) {
    begin_afresh(state);
    load_kernels();
    struct trial trial = ready_trial(0);
    assert_true(call_beside(start_spinner(false), &trial, SUNZI_OK));
    expect_result(&trial);
}

static void it_is_put_off_while_a_kernel_fills_the_card(void **state) {
    begin_afresh(state);
    load_kernels();
    const struct sunzi_tuning tuning = tested(default_tuning());
    struct trial trial = ready_trial(0);
    assert_true(call_beside(start_spinner(true), &trial, SUNZI_UNTESTED));
    sleep_ms(SELF_TEST_FIRST_PAUSE_MS + SELF_TEST_GRACE_MS);
    assert_int_equal(run_trial(&trial, &tuning, NULL, NULL), SUNZI_OK);
    expect_result(&trial);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_call_waits_little),
        cmocka_unit_test(every_case_gives_the_models_bits),
        cmocka_unit_test(a_first_call_may_be_captured),
        cmocka_unit_test(it_passes_beside_a_spinning_kernel),
        cmocka_unit_test(it_is_put_off_while_a_kernel_fills_the_card),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return setenv("XDG_CACHE_HOME", "/dev/null", true) || cmocka_run_group_tests(tests, NULL, NULL);
}
