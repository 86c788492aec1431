// The one path of every call: screen, decide, and then offload or forward.
#include <stdatomic.h>

#include "cpu/arguments.h"
#include "cpu/attempt.h"
#include "cpu/binding.h"
#include "cpu/lapack/intercept.h"
#include "cpu/log.h"
#include "cpu/shelter.h"
#include "shim/common/settings.h"

// Set while the program's BLAS does a call that we have judged, so that its calls to itself are left alone.
static _Thread_local struct inside {
    const void *frame, *function; // ours, and the BLAS's
} inside __attribute__((tls_model("initial-exec")));

// A jump out of the BLAS leaves `inside` set. A call that is truly within comes from a deeper frame, and returns to
// that BLAS, or to us if it was a tail call.
static bool is_inside(const void *stack, const void *caller) {
    if (!inside.frame) return false;
    const char *path = sunzi_path_at(caller);
    if ((uintptr_t)stack < (uintptr_t)inside.frame &&
        (path == sunzi_path_at(inside.function) || path == sunzi_path_at(cpu_entries)))
        return true;
    inside.frame = NULL;
    return false;
}

static struct {
    struct cpu_screen screen;
    int64_t log;
} process;
static atomic_bool started; // quicker to ask than pthread_once

static void start_once(void) {
    process.screen = cpu_screen_of(sunzi_settings());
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

static void finish_on_cpu(struct destination to, const struct cpu_arguments *arguments,
                          const struct cpu_attempt *attempt) {
    const struct cpu_offload *offload = &attempt->offload;
    inside = (struct inside){__builtin_frame_address(0), to.blas->function};
    if (offload->report.shipments)
        cpu_finish(attempt->call, &offload->order.limits, offload->report.shipments, run_on_cpu, &to);
    else
        cpu_invoke(to.blas->function, arguments);
    inside.frame = NULL;
}

// `reason` is the screen's, or SUNZI_REASONS. False for bad arguments, which are left for the stub to forward: the
// xerbla of R or Octave does not return.
static bool handle(const struct cpu_caller *from, const struct sunzi_shape *shape,
                   const struct cpu_arguments *arguments, enum sunzi_reason reason) {
    const struct destination to = {&cpu_entries[from->id], from->blas};
    struct cpu_call call;
    const struct sunzi_arithmetic programs = sunzi_use_plain_arithmetic();
    const enum sunzi_reason objection =
        cpu_decode(to.entry, to.blas->bits, arguments, &call) ? objection_to(&call, to.blas) : SUNZI_REASON_INVALID;
    sunzi_set_arithmetic(programs);
    struct cpu_attempt attempt = {&call, to.blas, process.screen.takes_small,
                                  .reason = objection == SUNZI_REASONS ? reason : objection};
    if (attempt.reason == SUNZI_REASON_INVALID) {
        cpu_log_attempt(from, shape, &attempt, NULL);
        return false;
    }
    const struct cpu_mark start = cpu_mark();
    if (attempt.reason == SUNZI_REASONS) cpu_try_card(&attempt);
    if (!attempt.done) finish_on_cpu(to, arguments, &attempt);
    cpu_log_attempt(from, shape, &attempt, &start);
    return true;
}

// A small call goes on by a jump, with `inside` clear. So where a CBLAS routine wraps Fortran's, as the reference's
// does, the second call is known by coming next, and from the same library.
static bool is_counted(enum cpu_entry_id id, const struct cpu_blas *blas, const void *caller,
                       const struct sunzi_shape *shape, enum sunzi_reason reason) {
    static _Thread_local const void *wrapper __attribute__((tls_model("initial-exec")));
    const bool is_cblas = cpu_entries[id].spelling->api == CPU_API_CBLAS;
    const bool is_wrapped = wrapper && !is_cblas && sunzi_path_at(caller) == sunzi_path_at(wrapper);
    const bool counted = is_wrapped || cpu_count_small(id, shape, reason, 0);
    wrapper = counted && is_cblas ? blas->function : NULL;
    return counted;
}

static void log_unread(const struct cpu_caller *from) {
    const struct cpu_entry *entry = &cpu_entries[from->id];
    const struct sunzi_shape unread = {.batch = 1, .routine = entry->routine, .is_complex = entry->is_complex};
    cpu_log_attempt(from, &unread, &(struct cpu_attempt){.reason = SUNZI_REASON_UNSUPPORTED}, NULL);
}

void *cpu_intercept(enum cpu_entry_id id, const struct cpu_blas *blas, const struct cpu_registers *registers,
                    const uint64_t *stack, const void *caller) {
    const struct cpu_entry *entry = &cpu_entries[id];
    if (is_inside(stack, caller)) return blas->function;
    if (!started) start();
    const struct cpu_caller from = {id, blas, process.log,
                                    process.log != SUNZI_LOG_OFF && !cpu_is_within_lapack(stack, caller)};
    if (process.screen.ban != SUNZI_REASONS && !from.logs_forwarding) return blas->function;
    if (!blas->bits) {
        log_unread(&from);
        return blas->function;
    }
    if (id >= CPU_BLAS_ENTRIES) return cpu_intercept_lapack(&from, &process.screen, registers, stack);
    const struct sunzi_shape shape = cpu_read_shape(entry, blas->bits, registers, stack);
    enum sunzi_reason reason;
    if (!cpu_screens_out(&process.screen, &shape, &reason))
        reason = SUNZI_REASONS;
    else if (!from.logs_forwarding ||
             (process.log == SUNZI_LOG_SUMMARY && is_counted(id, blas, caller, &shape, reason)))
        return blas->function;

    struct cpu_arguments arguments;
    cpu_gather(entry, registers, stack, &arguments);
    return handle(&from, &shape, &arguments, reason) ? NULL : blas->function;
}
