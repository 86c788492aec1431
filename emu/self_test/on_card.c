#include "emu/self_test/on_card.h"

#include <stdlib.h>

#include "base/clock.h"
#include "emu/enqueue.h"
#include "emu/plan/prepare.h"
#include "emu/run.h"
#include "emu/self_test/cases.h"

// The limit has room for one lease and not for two. So while an earlier try is still queued behind the program's
// kernels, a later one is refused at once.
enum { LEASE_BYTES = CASE_WORKSPACE_BYTES + CASE_BYTES, LIMIT_BYTES = 2 * LEASE_BYTES };

struct sitting {
    struct lease lease; // the cases' workspace, and then their matrices
    CUevent event;
    int64_t deadline_ns;
    CUresult last_wait;
    void *on_host; // CASE_BYTES
};

// It polls, since the driver's own waits have no bound. A copy to or from pageable memory waits for the stream too, so
// the stream is drained before each.
static bool has_drained(void *waiter) {
    enum { POLL_NS = 20000 };
    struct sitting *s = waiter;
    const struct driver *cu = s->lease.context->cu;
    s->last_wait = cu->cuEventRecord(s->event, s->lease.stream);
    if (s->last_wait) return false;
    while ((s->last_wait = cu->cuEventQuery(s->event)) == CUDA_ERROR_NOT_READY && sunzi_now_ns() < s->deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    return !s->last_wait;
}

static enum sunzi_status why_stopped(const struct sitting *s) {
    return s->last_wait == CUDA_ERROR_NOT_READY ? SUNZI_UNTESTED : SUNZI_DRIVER_ERROR;
}

static enum sunzi_status enqueue_case(struct sitting *s, const struct posed_case *posed,
                                      const struct sunzi_tuning *tuning) {
    const struct sunzi_forecast forecast = sunzi_prepare(&posed->request, tuning, CASE_WORKSPACE_BYTES, AIM_FASTEST);
    if (forecast.status != SUNZI_OK || forecast.least_bytes > CASE_WORKSPACE_BYTES) return SUNZI_FAULT;
    struct lease lease = s->lease;
    lease.tuning = tuning;
    lease.bytes = CASE_WORKSPACE_BYTES;
    lease.scratch_bytes = forecast.scratch_bytes;
    lease.turn = posed->turn;
    lease.has_drained = has_drained;
    lease.waiter = s;
    const enum sunzi_status status = sunzi_enqueue(&posed->request, &lease, NULL);
    if (status == SUNZI_DECLINED) return SUNZI_WRONG_KERNELS; // the C model declines no case
    return status == SUNZI_OK ? status : why_stopped(s);
}

static enum sunzi_status run_with(struct sitting *s, const struct test_case *c, const struct sunzi_tuning *tuning,
                                  uint64_t answer) {
    const struct driver *cu = s->lease.context->cu;
    const CUdeviceptr on_card = s->lease.base + CASE_WORKSPACE_BYTES;
    struct posed_case posed;
    sunzi_pose_case(&posed, c, s->on_host);
    sunzi_fill_case(&posed, c);
    sunzi_pose_case(&posed, c, (void *)on_card);
    if (cu->cuMemcpyHtoDAsync(on_card, s->on_host, posed.bytes, s->lease.stream)) return why_stopped(s);
    const enum sunzi_status status = enqueue_case(s, &posed, tuning);
    if (status != SUNZI_OK) return status;
    // A copy into pageable memory is complete when it returns.
    if (!has_drained(s) || cu->cuMemcpyDtoHAsync(s->on_host, on_card, posed.bytes, s->lease.stream))
        return why_stopped(s);
    return sunzi_answer_of(&posed, s->on_host) == answer ? SUNZI_OK : SUNZI_WRONG_KERNELS;
}

static enum sunzi_status run_case(struct sitting *s, int number) {
    const struct test_case c = sunzi_case(number);
    const struct sunzi_tuning here = sunzi_tuning_in(s->lease.context, (struct sunzi_tuning){0});
    const uint64_t answer = sunzi_answers[number][here.rates.sm > SUNZI_OLDEST_SM];
    struct sunzi_tuning tuning = sunzi_case_tuning(&c, here.rates.sm);
    tuning.mma_only = here.mma_only;
    const enum sunzi_status status = run_with(s, &c, &tuning, answer);
    const struct multiplier *first = sunzi_multiplier(&tuning);
    tuning.mma_only = true;
    const bool has_second = c.method == SUNZI_BY_RESIDUES && sunzi_multiplier(&tuning) != first;
    return status == SUNZI_OK && has_second ? run_with(s, &c, &tuning, answer) : status;
}

static enum sunzi_status run_in_a_lease(struct sitting *s, int *number) {
    const struct owner *owner = sunzi_owner_of(&s->lease);
    enum sunzi_status status = owner->offer(&s->lease, LEASE_BYTES);
    if (status != SUNZI_OK) return status;
    status = owner->take(&s->lease);
    if (status == SUNZI_OK && !has_drained(s)) status = why_stopped(s);
    while (status == SUNZI_OK && *number < sunzi_case_count()) {
        status = sunzi_now_ns() < s->deadline_ns ? run_case(s, *number) : SUNZI_UNTESTED;
        *number += status == SUNZI_OK;
    }
    owner->end(&s->lease);
    (void)has_drained(s); // or the lease would still count against the limit of the call in hand
    return status;
}

enum sunzi_status sunzi_run_cases(struct context *context, int64_t deadline_ns, int *number) {
    static const struct sunzi_tuning LIMIT = {.workspace = LIMIT_BYTES};
    const struct driver *cu = context->cu;
    struct sitting s = {.lease = {context, .tuning = &LIMIT, .wanted = LEASE_BYTES, .least = LEASE_BYTES},
                        .deadline_ns = deadline_ns};
    if (!cu->can_transfer) return SUNZI_DRIVER_ERROR;
    enum sunzi_status status = sunzi_status_of(cu->cuStreamCreate(&s.lease.stream, CU_STREAM_NON_BLOCKING));
    if (status != SUNZI_OK) return status;
    status = sunzi_status_of(cu->cuEventCreate(&s.event, CU_EVENT_DISABLE_TIMING));
    if (status == SUNZI_OK) {
        s.on_host = malloc(CASE_BYTES);
        status = s.on_host ? run_in_a_lease(&s, number) : SUNZI_NO_MEMORY;
        free(s.on_host);
        (void)cu->cuEventDestroy(s.event);
    }
    (void)cu->cuStreamDestroy(s.lease.stream);
    return status;
}
