#include "cpu/lapack/intercept.h"

#include "base/arithmetic.h"
#include "cpu/lapack/arguments.h"
#include "cpu/lapack/routines.h"

// Each of these two gives SUNZI_REASONS if the card could do the call. LAPACK's flops are not whole numbers, so even
// counting them would raise a flag in the program's arithmetic.

static enum sunzi_reason screen_call(const struct cpu_screen *screen, struct cpu_lapack *call) {
    const struct sunzi_arithmetic programs = sunzi_use_plain_arithmetic();
    const struct sunzi_shape *shape = &call->shape;
    enum sunzi_reason reason;
    if (!cpu_describe_lapack(call))
        reason = SUNZI_REASON_INVALID;
    else if (!shape->m || !shape->n || !shape->k)
        reason = SUNZI_REASON_EMPTY;
    else if (!cpu_screens_out(screen, shape, &reason))
        reason = SUNZI_REASONS;
    sunzi_set_arithmetic(programs);
    return reason;
}

static enum sunzi_reason objection_to(const struct cpu_lapack *call, void *function,
                                      const struct cpu_lapack_arguments *arguments) {
    const struct sunzi_arithmetic programs = sunzi_use_plain_arithmetic();
    const struct cpu_lapack_routine *routine = cpu_routine_of(call);
    enum sunzi_reason reason = SUNZI_REASONS;
    cpu_query_work(function, *arguments, call);
    if (!cpu_has_enough_work(call))
        reason = SUNZI_REASON_INVALID;
    else if (call->is_row_major && call->range == 'V' && call->shape.vectors) // whose rows have no known length
        reason = SUNZI_REASON_LAYOUT;
    else if (routine->suits && !routine->suits(call))
        reason = SUNZI_REASON_DATA;
    sunzi_set_arithmetic(programs);
    return reason;
}

// The stub jumps to this in place of a call that has been forwarded, so that the program gets LAPACKE's answer.
static _Thread_local uint64_t answer __attribute__((tls_model("initial-exec")));
static uint64_t give_answer(void) { return answer; }

// A call is forwarded from here only so that the log can have its time. One with bad arguments never is: the xerbla of
// R or Octave does not return.
void *cpu_intercept_lapack(const struct cpu_caller *caller, const struct cpu_screen *screen,
                           const struct cpu_registers *registers, const uint64_t *stack) {
    const struct cpu_blas *blas = caller->blas;
    struct cpu_lapack_arguments arguments;
    struct cpu_lapack lapack;
    const bool is_whole =
        cpu_decode_lapack(&cpu_entries[caller->id], blas->bits, registers, stack, &arguments, &lapack);
    if (cpu_is_query(&lapack)) return blas->function;
    enum sunzi_reason reason = is_whole ? screen_call(screen, &lapack) : SUNZI_REASON_INVALID;
    if (reason != SUNZI_REASONS && !caller->logs_forwarding) return blas->function;
    if (reason == SUNZI_REASONS) reason = objection_to(&lapack, blas->function, &arguments);

    const struct cpu_call call = cpu_call_of_lapack(&lapack);
    struct cpu_attempt attempt = {&call, blas, screen->takes_small, .reason = reason};
    if (reason == SUNZI_REASON_INVALID) {
        cpu_log_attempt(caller, &lapack.shape, &attempt, NULL);
        return blas->function;
    }
    const struct cpu_mark start = cpu_mark();
    if (reason == SUNZI_REASONS) cpu_try_card(&attempt);
    uint64_t returned = 0;
    if (!attempt.done) {
        if (!caller->logs_forwarding) return blas->function;
        const struct cpu_forwarding outer = cpu_begin_forwarding(__builtin_frame_address(0), blas->function);
        returned = cpu_invoke_lapack(blas->function, &arguments);
        cpu_end_forwarding(outer);
    }
    cpu_log_attempt(caller, &lapack.shape, &attempt, &start);
    answer = returned;
    return give_answer;
}
