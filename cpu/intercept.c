// The one path of every call: screen, decide, and then offload or forward.
#include <stdatomic.h>

#include "cpu/arguments.h"
#include "cpu/binding.h"
#include "cpu/log.h"
#include "cpu/offload.h"
#include "cpu/shelter.h"
#include "shim/common/bridge.h"
#include "shim/common/output.h"
#include "shim/common/settings.h"

// Set while the program's BLAS does a call that we have judged, so that its calls to itself are left alone.
static _Thread_local bool inside __attribute__((tls_model("initial-exec")));

static struct {
    struct cpu_host host;
    struct cpu_screen screen;
    int64_t log;
} process;
static atomic_bool started; // quicker to ask than pthread_once

static void start_once(void) {
    process.host = cpu_host_now();
    process.screen = cpu_screen_of(sunzi_settings(), &process.host);
    process.log = sunzi_settings()->options.log;
    started = true;
}

static void start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct cpu_shelter shelter = cpu_take_shelter();
    pthread_once(&once, start_once);
    cpu_leave_shelter(&shelter);
}

// SUNZI_REASONS if the card could do the call.
static enum sunzi_reason objection_to(const struct cpu_call *call, const struct cpu_blas *blas) {
    struct sunzi_product product;
    if (!cpu_describe(call, &product)) return SUNZI_REASON_INVALID;
    if (!call->m || !call->n || !call->k || (call->alpha[0] == 0 && call->alpha[1] == 0)) return SUNZI_REASON_EMPTY;
    if (!call->a.data || !call->b.data || !call->c.data) return SUNZI_REASON_INVALID;
    if (call->c.data == call->a.data || (call->c.data == call->b.data && !cpu_is_in_place(call)))
        return SUNZI_REASON_LAYOUT;
    return blas->gemm ? SUNZI_REASONS : SUNZI_REASON_UNSUPPORTED;
}

// The first choice stands, whichever thread asks later. The child of a fork has no driver, and so no card.
static const struct sunzi_device *device_of_process(void) {
    static const struct sunzi_device *_Atomic chosen;
    if (!sunzi_driver()) return NULL;
    if (!chosen)
        atomic_compare_exchange_strong(&chosen, &(const struct sunzi_device *){NULL}, cpu_choose_device(&process.host));
    return chosen;
}

static enum sunzi_reason why_unfinished(const struct cpu_offload *offload) {
    if (offload->was_busy) return SUNZI_REASON_BUSY;
    if (offload->report.status != SUNZI_OK) return sunzi_refusal(offload->report.status);
    return offload->report.stop == CPU_STOP_RESULT ? SUNZI_REASON_FP_EXCEPTION : SUNZI_REASON_FP_MODE;
}

// Returns whether the card did all of the call.
static bool try_card(const struct cpu_call *call, enum cpu_fp_mode mode, struct cpu_offload *offload,
                     enum sunzi_reason *reason) {
    static _Atomic int64_t taken;
    static atomic_bool lacks_kernels; // which is found only after memory has been pinned and filled
    *reason = SUNZI_REASON_FP_MODE;
    if (mode == CPU_FP_FOREIGN) return false;
    const struct sunzi_device *device = device_of_process();
    const struct sunzi_card *card = device ? sunzi_card_of(device) : NULL;
    *reason = card ? SUNZI_REASON_NO_KERNEL : SUNZI_REASON_NO_DRIVER;
    if (!card) sunzi_warn_of_load_failure();
    if (!card || lacks_kernels) return false;
    const struct cpu_rates rates = cpu_rates_of(card->user, &process.host);
    const struct cpu_verdict verdict = cpu_decide(card, &rates, call);
    *reason = verdict.reason;
    if (!verdict.offload) return false;

    *offload =
        (struct cpu_offload){.ordinal = device->ordinal, .threads = process.host.own_threads, .order = verdict.order};
    offload->order.tuning.verify = card->options.verify && ++taken % card->options.verify == 0;
    offload->wants_outcome = process.log != SUNZI_LOG_OFF || offload->order.tuning.verify;
    offload->flushes = mode == CPU_FP_FLUSHING;
    if (cpu_offload(call, offload)) return true;
    *reason = why_unfinished(offload);
    if (*reason == SUNZI_REASON_NO_KERNEL) {
        lacks_kernels = true;
        sunzi_warn_of_load_failure();
    }
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (*reason == SUNZI_REASON_DRIVER_ERROR && !atomic_flag_test_and_set(&warned))
        sunzi_warning("the CUDA driver failed, so the CPU finishes this call and any other that fails");
    return false;
}

struct destination {
    const struct cpu_entry *entry;
    const struct cpu_blas *blas;
};

static void run_on_cpu(void *context, const struct cpu_call *part) {
    const struct destination *to = context;
    const bool is_own = part->routine == to->entry->routine;
    struct cpu_arguments arguments;
    cpu_encode(is_own ? to->entry : cpu_gemm_beside(to->entry), part, &arguments);
    cpu_invoke(is_own ? to->blas->function : to->blas->gemm, &arguments);
}

// `reason` is the screen's, or SUNZI_REASONS. False for bad arguments, which are left for the stub to forward: the
// xerbla of R or Octave does not return, and would leave `inside` set.
static bool handle(struct destination to, const struct sunzi_shape *shape, const struct cpu_arguments *arguments,
                   enum sunzi_reason reason) {
    struct cpu_call call;
    struct cpu_offload offload = {0};
    const struct cpu_shelter shelter = cpu_take_shelter();
    const enum sunzi_reason objection =
        cpu_decode(to.entry, to.blas->bits, arguments, &call) ? objection_to(&call, to.blas) : SUNZI_REASON_INVALID;
    if (objection != SUNZI_REASONS) reason = objection;
    const bool done = reason == SUNZI_REASONS && try_card(&call, cpu_fp_mode_of(shelter.arithmetic), &offload, &reason);
    struct sunzi_record record = {
        .shape = *shape, .reason = reason, .norm_bound = done && offload.order.tuning.norm_bound};
    if (done) record.outcome = offload.report.outcome;
    if (process.log != SUNZI_LOG_OFF || (done && offload.wants_outcome)) cpu_log(to.entry - cpu_entries, record);
    cpu_leave_shelter(&shelter);
    if (done || reason == SUNZI_REASON_INVALID) return done;

    inside = true;
    if (offload.report.panels)
        cpu_finish(&call, &offload.order.limits, offload.report.panels, run_on_cpu, &to);
    else
        cpu_invoke(to.blas->function, arguments);
    inside = false;
    return true;
}

// A small call goes on by a jump, with `inside` clear. So where a CBLAS routine wraps Fortran's, as the reference's
// does, the second call is known by coming next, and from the same library.
static bool is_counted(enum cpu_entry_id id, const struct cpu_blas *blas, const void *caller,
                       const struct sunzi_shape *shape, enum sunzi_reason reason) {
    static _Thread_local const void *wrapper __attribute__((tls_model("initial-exec")));
    const bool is_cblas = cpu_entries[id].spelling->api == CPU_API_CBLAS;
    const bool is_wrapped = wrapper && !is_cblas && sunzi_path_at(caller) == sunzi_path_at(wrapper);
    const bool counted = is_wrapped || cpu_count_small(id, shape, reason);
    wrapper = counted && is_cblas ? blas->function : NULL;
    return counted;
}

void *cpu_intercept(enum cpu_entry_id id, const struct cpu_blas *blas, const struct cpu_registers *registers,
                    const uint64_t *stack, const void *caller) {
    const struct cpu_entry *entry = &cpu_entries[id];
    if (inside) return blas->function;
    if (!started) start();
    if (!blas->bits) {
        const struct sunzi_shape unread = {.batch = 1, .routine = entry->routine, .is_complex = entry->is_complex};
        if (process.log != SUNZI_LOG_OFF)
            cpu_log(id, (struct sunzi_record){.shape = unread, .reason = SUNZI_REASON_UNSUPPORTED});
        return blas->function;
    }
    const struct sunzi_shape shape = cpu_read_shape(entry, blas->bits, registers, stack);
    enum sunzi_reason reason;
    if (!cpu_screens_out(&process.screen, &shape, &reason))
        reason = SUNZI_REASONS;
    else if (process.log == SUNZI_LOG_OFF ||
             (process.log == SUNZI_LOG_SUMMARY && is_counted(id, blas, caller, &shape, reason)))
        return blas->function;

    struct cpu_arguments arguments;
    cpu_gather(entry, registers, stack, &arguments);
    return handle((struct destination){entry, blas}, &shape, &arguments, reason) ? NULL : blas->function;
}
