// The self-test has a thread of its own. So it owes nothing to the caller's stack, arithmetic, signals or capture mode,
// and the caller can stop waiting whatever holds it up.
#include "emu/self_test/gate.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/thread.h"
#include "emu/device/tie.h"
#include "emu/self_test/cache.h"
#include "emu/self_test/cases.h"
#include "emu/self_test/on_card.h"

static const int64_t MILLISECOND_NS = 1000000;

static enum sunzi_status run_cases_here(struct context *context) {
    struct self_test *test = &context->self_test;
    const struct driver *cu = context->cu;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED; // or this thread would void another's capture
    if (cu->cuThreadExchangeStreamCaptureMode(&mode) || cu->cuCtxSetCurrent(test->handle)) return SUNZI_DRIVER_ERROR;
    int number = test->next_case;
    const enum sunzi_status status = sunzi_run_cases(context, test->deadline_ns, &number);
    test->next_case = number;
    (void)cu->cuCtxSetCurrent(NULL);
    return status;
}

static void condemn(struct context *context) {
    const struct test_case c = sunzi_case(context->self_test.next_case);
    snprintf(
        context->failure, sizeof context->failure,
        "the kernels failed the self-test on %s, in the %s case \"%s\". Please report this to Sunzi's maintainers, "
        "with the output of `sunzi info` and `nvidia-smi`",
        context->device->name, c.is_complex ? "complex" : "real", c.name);
    context->self_test.standing = STANDING_FAULTY;
    sunzi_cache_remove(context);
}

// A driver's error condemns nothing, since the program's own kernel may have caused it.
static void end_try(struct self_test *test, enum sunzi_status status) {
    test->last_status = status;
    test->next_try_ns = sunzi_now_ns() + (SELF_TEST_FIRST_PAUSE_MS * MILLISECOND_NS << test->doublings);
    test->doublings += test->doublings < SELF_TEST_MOST_DOUBLINGS;
    test->deadline_ns = 0;
}

static void *try_kernels(void *argument) {
    struct context *context = argument;
    struct self_test *test = &context->self_test;
    (void)sunzi_use_plain_arithmetic();
    if (test->standing == STANDING_UNKNOWN && !test->is_afresh && sunzi_cache_vouches_for(context))
        test->standing = STANDING_SOUND;
    const bool is_needed = test->standing == STANDING_UNKNOWN;
    const enum sunzi_status status = is_needed ? run_cases_here(context) : SUNZI_OK;
    if (status == SUNZI_WRONG_KERNELS) condemn(context);
    if (is_needed && status == SUNZI_OK) {
        test->standing = STANDING_SOUND;
        sunzi_cache_add(context);
    }
    end_try(test, status);
    return NULL;
}

// Starts a try if one is due, and waits for any that is under way.
static void try_and_wait(struct context *context) {
    enum { POLL_NS = 100000 };
    struct self_test *test = &context->self_test;
    const int64_t now = sunzi_now_ns();
    const int64_t own_deadline = now + SELF_TEST_PATIENCE_MS * MILLISECOND_NS;
    if (now >= test->next_try_ns && atomic_compare_exchange_strong(&test->deadline_ns, &(int64_t){0}, own_deadline)) {
        test->last_status = SUNZI_UNTESTED;
        if (context->cu->cuCtxGetCurrent(&test->handle))
            end_try(test, SUNZI_DRIVER_ERROR);
        else if (!sunzi_start_thread(try_kernels, context))
            end_try(test, SUNZI_NO_MEMORY);
    }
    const int64_t deadline = test->deadline_ns;
    while (deadline && test->deadline_ns == deadline && sunzi_now_ns() < deadline + SELF_TEST_GRACE_MS * MILLISECOND_NS)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
}

static enum sunzi_status status_of(const struct self_test *test) {
    const enum standing standing = test->standing;
    if (standing != STANDING_UNKNOWN) return standing == STANDING_SOUND ? SUNZI_OK : SUNZI_WRONG_KERNELS;
    return test->last_status == SUNZI_DRIVER_ERROR ? SUNZI_DRIVER_ERROR : SUNZI_UNTESTED;
}

static void count_out(void *test) { ((struct self_test *)test)->refused_captures--; }

// A graph can be updated only from one with the same nodes. So while a graph lives that has a call which was forwarded
// as untested, captured calls stay forwarded. The lock keeps a late refusal from following the first admission.
static enum sunzi_status admit_captured(const struct lease *lease) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct self_test *test = &lease->context->self_test;
    pthread_mutex_lock(&lock);
    enum sunzi_status status = status_of(test);
    if (status == SUNZI_OK && test->refused_captures) status = SUNZI_UNTESTED;
    const bool may_change = status != SUNZI_OK && status != SUNZI_WRONG_KERNELS;
    test->refused_captures += may_change;
    pthread_mutex_unlock(&lock);
    // If this fails, nothing will say when the graph is gone, and it stays counted.
    if (may_change) (void)sunzi_tie_to_graph(lease->context->cu, lease->capture.graph, count_out, test);
    return status;
}

enum sunzi_status sunzi_admit(const struct lease *lease) {
    const struct self_test *test = &lease->context->self_test;
    if (test->standing == STANDING_UNKNOWN) try_and_wait(lease->context);
    return lease->capture.graph ? admit_captured(lease) : status_of(test);
}

enum sunzi_status sunzi_self_test(const struct sunzi_device *device, const char **last_case) {
    struct context *context;
    *last_case = NULL;
    enum sunzi_status status = sunzi_load_kernels(device);
    if (status == SUNZI_OK) status = sunzi_context(sunzi_driver(), device, &context);
    if (status != SUNZI_OK) return status;
    struct self_test *test = &context->self_test;
    test->is_afresh = true;
    test->next_case = 0;
    test->next_try_ns = 0;
    test->standing = STANDING_UNKNOWN;
    try_and_wait(context);
    const int number = test->next_case;
    if (number < sunzi_case_count()) *last_case = sunzi_case(number).name;
    return status_of(test);
}
