#include "cpu/attempt.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "cpu/outlook.h"
#include "cpu/shelter.h"
#include "cpu/threads.h"
#include "shim/common/bridge.h"
#include "shim/common/output.h"
#include "shim/common/settings.h"
#include "shim/common/stack.h"

// Seconds. A pause costs the operands a second crossing, so a profiler's steady signals are kept waiting ever longer.
static const double FIRST_PATIENCE = 0.05, MOST_PATIENCE = 0.8;

static atomic_bool has_started; // CUDA
// Why the kernels cannot be used, if so. That is found only after memory has been pinned and filled.
static _Atomic(enum sunzi_reason) kernels_objection = SUNZI_REASONS;

// These are read at the first call that is not small.
static struct cpu_host host;
static struct cpu_outlook outlook;
static atomic_bool has_looked; // quicker to ask than pthread_once

static void look_once(void) {
    cpu_read_host(&host);
    cpu_outlook_init(&outlook, sunzi_settings(), &host);
    has_looked = true;
}

static void look_around(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct cpu_shelter shelter = cpu_take_shelter();
    pthread_once(&once, look_once);
    cpu_leave_shelter(&shelter);
}

// Many calls end here, so this takes no shelter, which costs system calls.
static bool may_gain(struct cpu_attempt *attempt) {
    const struct sunzi_shape shape = cpu_shape_of(attempt->call);
    if (!has_looked) look_around();
    attempt->blas_threads = cpu_threads_of(attempt->blas);
    const struct sunzi_arithmetic programs = sunzi_use_plain_arithmetic();
    const bool may = attempt->takes_small || cpu_most_at_stake(&outlook, attempt->blas_threads, &shape) > 0;
    sunzi_set_arithmetic(programs);
    attempt->reason = sunzi_no_gain(&shape);
    return may;
}

// The first choice stands, whichever thread asks later. The child of a fork has no driver, and so no card.
static const struct sunzi_device *device_of_process(void) {
    static const struct sunzi_device *_Atomic chosen;
    if (!sunzi_driver()) return NULL;
    if (!chosen)
        atomic_compare_exchange_strong(&chosen, &(const struct sunzi_device *){NULL}, cpu_choose_device(&host));
    return chosen;
}

// Returns whether the call goes to the card, having filled in the offload.
static bool decide(struct cpu_attempt *attempt) {
    static _Atomic int64_t taken;
    attempt->reason = has_started ? SUNZI_REASONS : cpu_foresee(&outlook, attempt->blas_threads, attempt->call);
    if (attempt->reason != SUNZI_REASONS) return false;
    has_started = true;
    const struct sunzi_device *device = device_of_process();
    const struct sunzi_card *card = device ? sunzi_card_of(device) : NULL;
    attempt->reason = card ? kernels_objection : SUNZI_REASON_NO_DRIVER;
    if (!card) sunzi_warn_of_load_failure();
    if (attempt->reason != SUNZI_REASONS) return false;
    const struct cpu_rates rates = cpu_rates_of(card->user, &host, attempt->blas_threads);
    const struct cpu_verdict verdict = cpu_decide(card, &rates, attempt->call);
    attempt->reason = verdict.reason;
    if (!verdict.offload) return false;

    struct cpu_offload *offload = &attempt->offload;
    offload->ordinal = device->ordinal;
    offload->threads = rates.threads;
    offload->order = verdict.order;
    offload->order.tuning.verify = card->options.verify && ++taken % card->options.verify == 0;
    offload->wants_outcome = card->options.log != SUNZI_LOG_OFF || offload->order.tuning.verify;
    return true;
}

static enum sunzi_reason why_unfinished(const struct cpu_offload *offload) {
    if (offload->was_busy) return SUNZI_REASON_BUSY;
    if (offload->report.status != SUNZI_OK) return sunzi_refusal(offload->report.status);
    if (offload->report.stop == CPU_STOP_DATA) return SUNZI_REASON_DATA;
    if (offload->report.stop == CPU_STOP_CHECK) return SUNZI_REASON_CHECK_FAILED;
    return offload->report.stop == CPU_STOP_RESULT ? SUNZI_REASON_FP_EXCEPTION : SUNZI_REASON_FP_MODE;
}

static void note_failure(enum sunzi_reason reason) {
    if (reason == SUNZI_REASON_NO_KERNEL || reason == SUNZI_REASON_SELF_TEST) {
        kernels_objection = reason;
        sunzi_warn_of_load_failure();
    }
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (reason == SUNZI_REASON_DRIVER_ERROR && !atomic_flag_test_and_set(&warned))
        sunzi_warning("the CUDA driver failed, so the CPU finishes this call and any other that fails");
}

static bool is_paused(const struct cpu_attempt *attempt) { return attempt->offload.report.stop == CPU_STOP_SIGNAL; }

// Works until the end, or until a signal must be let in.
static void work(void *context) {
    struct cpu_attempt *attempt = context;
    struct cpu_offload *offload = &attempt->offload;
    if (!is_paused(attempt) && !decide(attempt)) return;
    offload->patience = is_paused(attempt) ? MIN(2 * offload->patience, MOST_PATIENCE) : FIRST_PATIENCE;
    attempt->done = (is_paused(attempt) ? cpu_resume : cpu_offload)(attempt->call, offload);
    if (attempt->done || is_paused(attempt)) return;
    attempt->reason = why_unfinished(offload);
    note_failure(attempt->reason);
}

static void give_up(struct cpu_attempt *attempt, enum sunzi_reason reason) {
    attempt->reason = reason;
    attempt->offload.report.stop = CPU_STOP_NONE;
}

void cpu_try_card(struct cpu_attempt *attempt) {
    if (!may_gain(attempt)) return;
    do {
        const struct cpu_shelter shelter = cpu_take_shelter();
        const enum cpu_fp_mode mode = cpu_fp_mode_of(shelter.arithmetic);
        attempt->offload.flushes = mode == CPU_FP_FLUSHING;
        if (mode == CPU_FP_FOREIGN)
            give_up(attempt, SUNZI_REASON_FP_MODE);
        else if (!sunzi_run_with_room(work, attempt))
            give_up(attempt, SUNZI_REASON_NO_MEMORY);
        cpu_leave_shelter(&shelter);
    } while (is_paused(attempt));
}
