#include "tools/sunzi/timing.h"

#include <math.h>
#include <time.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/gpu.h"
#include "tools/sunzi/vendor.h"

// What is timed. Each call restores the operands first, and is only that if `queue` is null.
struct trial {
    const struct operands *operands;
    void (*queue)(void *context, bool last); // `last` marks the last call of a run
    void *context;
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double seconds_a_call(const struct trial *trial, int calls) {
    gpu_finish();
    double start = now();
    for (int left = calls; left > 0; left--) {
        operands_restore(trial->operands);
        if (trial->queue) trial->queue(trial->context, left == 1);
    }
    gpu_finish();
    return (now() - start) / calls;
}

// The first call loads code, and the second sizes two runs, of which the first only heats the card. A third run, of
// the restoring alone, is taken off.
static double sustained(const struct trial *trial) {
    const double run_seconds = 0.25, most_calls = 20000, least_seconds = 1e-9;
    seconds_a_call(trial, 1);
    double seconds = seconds_a_call(trial, 1);
    int calls = (int)ceil(fmin(run_seconds / seconds, most_calls));
    if (seconds <= run_seconds) {
        seconds_a_call(trial, calls);
        seconds = seconds_a_call(trial, calls);
    }
    if (trial->queue && trial->operands->original)
        seconds -= seconds_a_call(&(struct trial){.operands = trial->operands}, calls);
    return fmax(seconds, least_seconds);
}

static void queue_native(void *call, bool last) {
    (void)last;
    vendor_queue(call);
}

double time_native(const struct operands *operands) {
    struct vendor_call call = vendor_prepare(operands);
    double seconds = sustained(&(struct trial){operands, queue_native, &call});
    vendor_end(&call);
    return seconds;
}

double time_copy(size_t bytes) {
    struct operands copy = {.overwritten = gpu_allocate((double)bytes),
                            .original = gpu_normal_data((double)bytes, 1),
                            .original_bytes = bytes};
    if (!copy.overwritten || !copy.original) fail("the card has too little free memory");
    double seconds = sustained(&(struct trial){.operands = &copy});
    gpu_release(copy.overwritten);
    gpu_release(copy.original);
    return seconds;
}

struct emulation {
    struct sunzi_request request;
    struct sunzi_tuning tuning;
    enum sunzi_status status;
    struct sunzi_ticket *ticket;
};

static void queue_emulated(void *context, bool last) {
    struct emulation *e = context;
    if (e->status != SUNZI_OK) return;
    if (last && e->ticket) sunzi_ticket_release(e->ticket); // of an earlier run, which has finished
    if (last) e->ticket = NULL;
    e->status = sunzi_run(&e->request, &e->tuning, NULL, last ? &e->ticket : NULL);
}

const char *time_emulated(const struct operands *operands, const struct sunzi_tuning *tuning, double *seconds,
                          struct sunzi_outcome *outcome) {
    struct sunzi_product product;
    struct emulation e = {.request = request_of(&operands->shape, &operands->arguments, &product), .tuning = *tuning};
    struct sunzi_findings findings = {0};
    if (sunzi_looks_at_data(e.request.operation)) e.request.system.findings = &findings;
    const struct trial trial = {operands, queue_emulated, &e};
    e.tuning.verify = false;
    *seconds = sustained(&trial);
    if (e.ticket) *outcome = sunzi_ticket_read(e.ticket).outcome;
    if (tuning->verify) {
        e.tuning.verify = true;
        seconds_a_call(&trial, 1);
    }
    if (e.status == SUNZI_DECLINED) return sunzi_reason_advice(sunzi_reason_of_verdict(findings.verdict));
    if (e.status != SUNZI_OK) return sunzi_reason_advice(sunzi_refusal(e.status));
    if (!e.ticket || !sunzi_ticket_read(e.ticket).final) return "The card did not report on the call.";
    outcome->error = findings.residual > 0 ? findings.residual : sunzi_ticket_read(e.ticket).outcome.error;
    sunzi_ticket_release(e.ticket);
    return NULL;
}

const char *measure(const struct sunzi_card *card, const struct sunzi_shape *shape, struct measurement *measurement) {
    struct operands operands;
    if (!operands_make(&operands, shape)) return "The matrices do not fit in the card's free memory.";
    struct sunzi_tuning tuning = sunzi_tuning_of(card);
    tuning.verify = true;
    measurement->prediction = predict_call(card, shape);
    measurement->native = time_native(&operands);
    const char *problem = time_emulated(&operands, &tuning, &measurement->emulated, &measurement->outcome);
    operands_free(&operands);
    return problem;
}
