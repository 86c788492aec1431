// The one path of every call: describe, decide, then emulate or forward.
#include <cublas_v2.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "shim/common/bridge.h"
#include "shim/common/output.h"
#include "shim/common/settings.h"
#include "shim/common/stack.h"
#include "shim/jacobi.h"
#include "shim/legacy.h"
#include "shim/log.h"
#include "shim/range.h"

enum result { PASS, FORWARD, DONE, FAILED }; // a call that passes is not in double precision, and is not logged

// cuSOLVER's numbers. Success is 0 in every library.
enum { SOLVER_NOT_INITIALIZED = 1, SOLVER_EXECUTION_FAILED = 6 };
_Static_assert((int)SOLVER_NOT_INITIALIZED == (int)CUBLAS_STATUS_NOT_INITIALIZED, "one status serves both");

// Set while this thread is in a hook, so that what cuBLAS calls on its way is left alone. The model avoids a call into
// the loader.
static _Thread_local bool inside __attribute__((tls_model("initial-exec")));

static bool logging(void) { return sunzi_settings()->options.log != SUNZI_LOG_OFF; }

static enum result emulate(struct sunzi_call *call, const struct sunzi_request *request, struct sunzi_tuning *tuning,
                           int64_t verify_every) {
    static _Atomic int64_t taken;
    int64_t number = ++taken;
    tuning->verify = verify_every && number % verify_every == 0;
    tuning->verify_if_captured = verify_every;
    struct sunzi_ticket *ticket = NULL;
    bool tracked = logging() || verify_every;
    bool in_range = sunzi_range_push(call);
    enum sunzi_status status = sunzi_run(request, tuning, call->stream, tracked ? &ticket : NULL);
    if (in_range) sunzi_range_pop();
    if (status == SUNZI_OK) {
        if (tracked) sunzi_log_later(call, ticket, tuning);
        return DONE;
    }
    taken--;
    call->reason = status == SUNZI_DECLINED ? sunzi_reason_of_verdict(call->findings.verdict) : sunzi_refusal(status);
    if (status == SUNZI_NO_KERNEL || status == SUNZI_WRONG_KERNELS) sunzi_warn_of_load_failure();
    if (status != SUNZI_BROKEN) return FORWARD;

    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        sunzi_warning("the CUDA driver failed part of the way through %s, which returns an error",
                      sunzi_entries[call->id].name);
    if (logging()) sunzi_log(call, SUNZI_PATH_FAILED, 0);
    return FAILED;
}

// A call on its way to a card.
struct candidate {
    struct sunzi_call *call;
    const struct sunzi_card *card;
    struct sunzi_request request;
    enum result result;
};

static void weigh_and_emulate(void *context) {
    struct candidate *c = context;
    const struct sunzi_shape shape = sunzi_shape_of(c->call);
    struct sunzi_tuning tuning = sunzi_tuning_of(c->card);
    tuning.sm_target = c->call->sm_target > 0 ? c->call->sm_target : 0;
    if (sunzi_choose(c->card, &shape, &c->request, &tuning, &c->call->reason))
        c->result = emulate(c->call, &c->request, &tuning, c->card->options.verify);
}

static enum result decide_and_emulate(struct sunzi_call *call) {
    struct sunzi_shape shape = sunzi_shape_of(call);
    if (sunzi_forward_early(sunzi_settings(), &shape, &call->reason)) return FORWARD;
    const struct sunzi_card *card = sunzi_current_card();
    if (!card) {
        call->reason = SUNZI_REASON_NO_DRIVER;
        sunzi_warn_of_load_failure();
        return FORWARD;
    }
    if (!sunzi_complete(call)) return FORWARD;
    struct candidate candidate = {call, card, sunzi_request_of(call), FORWARD};
    // Routines that halve their matrices recurse, and a GEMM does not.
    if (shape.routine == SUNZI_ROUTINE_GEMM || shape.routine == SUNZI_ROUTINE_GEMV)
        weigh_and_emulate(&candidate);
    else if (!sunzi_run_with_room(weigh_and_emulate, &candidate))
        call->reason = SUNZI_REASON_NO_MEMORY;
    return candidate.result;
}

// Whether emulation was passed over on its merits, and not because the call is to be left untouched.
static bool prefers_native(enum sunzi_reason reason) {
    return reason == SUNZI_REASON_SLOWER || reason == SUNZI_REASON_MEMORY_BOUND || reason == SUNZI_REASON_LIMIT ||
           reason == SUNZI_REASON_NO_MEMORY;
}

static enum result take(struct sunzi_call *call) {
    enum sunzi_description description = sunzi_describe_call(call);
    if (description != SUNZI_DESCRIBED) return description == SUNZI_FOREIGN ? PASS : FORWARD;
    enum result result = decide_and_emulate(call);
    if (result == FORWARD && sunzi_is_merged(call) && prefers_native(call->reason) && sunzi_complete(call) &&
        sunzi_run_as_gemm(call)) {
        call->reason = SUNZI_REASON_AS_GEMM;
        if (logging()) sunzi_log(call, SUNZI_PATH_FORWARDED, 0);
        return DONE;
    }
    return result;
}

// A routine of cuSOLVER calls cuBLAS as any program does, so those calls are intercepted. They have lines of their own,
// and this one's gets the flops that are left.
static int forward_to_solver(const struct sunzi_call *call, void *function) {
    if (sunzi_is_jacobi(sunzi_entries[call->id].routine)) sunzi_jacobi_forget(call->arguments->parameters);
    double before = sunzi_logged_flops();
    inside = false;
    int status = sunzi_entries[call->id].invoke(function, call->arguments);
    inside = true;
    int saved_errno = errno;
    if (logging()) {
        sunzi_log(call, SUNZI_PATH_FORWARDED, sunzi_logged_flops() - before);
        if (status == 0 && sunzi_flops(&call->lapack.shape) > 0) sunzi_log_opaque(call->id);
    }
    errno = saved_errno;
    return status;
}

static int compute(enum sunzi_entry_id id, const struct sunzi_target *target, const struct sunzi_arguments *arguments) {
    const struct sunzi_entry *entry = &sunzi_entries[id];
    bool solver = sunzi_is_lapack(entry->routine);
    int saved_errno = errno;
    struct sunzi_call call;
    // Where GCC knows the size, it clears with `rep stos`, which is slow to start.
    const volatile size_t call_bytes = sizeof call;
    memset(&call, 0, call_bytes);
    call.id = id;
    call.library = target->library;
    call.arguments = arguments;
    enum result result = take(&call);
    if (call.groups) free(call.groups);
    if (result == FORWARD && logging() && !solver) sunzi_log(&call, SUNZI_PATH_FORWARDED, 0);
    if (result >= DONE && entry->style == SUNZI_STYLE_LEGACY) sunzi_legacy_report(target->library, id, result == DONE);
    if (result == DONE && solver) sunzi_finish_solver(&call);
    errno = saved_errno;
    if (result == FORWARD && solver) return forward_to_solver(&call, target->function);
    if (result == FAILED)
        return entry->library == SUNZI_LIBRARY_cusolver ? SOLVER_EXECUTION_FAILED : CUBLAS_STATUS_EXECUTION_FAILED;
    return result == DONE ? CUBLAS_STATUS_SUCCESS : entry->invoke(target->function, arguments);
}

// `inside` stays clear, since cuSOLVER's calls to cuBLAS are the only part of its work that can gain.
static int watch(enum sunzi_entry_id id, const struct sunzi_target *target, const struct sunzi_arguments *arguments) {
    const struct sunzi_entry *entry = &sunzi_entries[id];
    if (sunzi_jacobi_answer(entry, arguments)) return CUBLAS_STATUS_SUCCESS;
    if (entry->style == SUNZI_STYLE_JACOBI) sunzi_jacobi_forget(arguments->parameters);
    int status = entry->invoke(target->function, arguments);
    if (status != CUBLAS_STATUS_SUCCESS) return status;
    int saved_errno = errno;
    bool is_complex;
    if (entry->style == SUNZI_STYLE_SET_STREAM || entry->style == SUNZI_STYLE_RESET)
        sunzi_legacy_watch(target->library, entry->style, arguments->stream);
    else if (sunzi_is_fp64(entry, arguments, &is_complex) && logging())
        sunzi_log_opaque(id);
    errno = saved_errno;
    return status;
}

int sunzi_intercept(enum sunzi_entry_id id, enum sunzi_linkage linkage, const void *caller,
                    const struct sunzi_arguments *arguments) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    const struct sunzi_entry *entry = &sunzi_entries[id];
    int saved_errno = errno;
    struct sunzi_target target = sunzi_target_of(id, linkage, caller);
    if (!target.function && !atomic_flag_test_and_set(&warned))
        sunzi_warning("%s was called, but no loaded %s has it", entry->name, sunzi_library_names[entry->library]);
    errno = saved_errno;
    if (!target.function) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (inside || target.internal) return entry->invoke(target.function, arguments);
    if (entry->routine == SUNZI_ROUTINE_NONE) return watch(id, &target, arguments);

    inside = true;
    int status = compute(id, &target, arguments);
    inside = false;
    return status;
}
