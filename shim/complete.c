// The part of a call that is in its handle: the stream, the modes, and so the meaning of the scalars' pointers.
#include <cublas_v2.h>
#include <string.h>

#include "shim/call.h"
#include "shim/legacy.h"

// The low two bits of a math mode are a value, and the rest are flags.
enum { MATH_MODE_MASK = 3, MATH_FP64_EMULATED = 8 };

static enum sunzi_description read_handle(struct sunzi_call *call) {
    const struct sunzi_library *library = call->library;
    void *handle = call->arguments->handle;
    int pointer_mode, math_mode;
    if (!library->get_stream || !library->get_pointer_mode || !library->get_math_mode)
        return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    if (library->get_math_mode(handle, &math_mode) || library->get_pointer_mode(handle, &pointer_mode) ||
        library->get_stream(handle, &call->stream))
        return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if ((math_mode & MATH_MODE_MASK) == CUBLAS_PEDANTIC_MATH) return sunzi_rule_out(call, SUNZI_REASON_PEDANTIC);
    if (math_mode & MATH_FP64_EMULATED) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    if (library->get_sm_target && library->get_sm_target(handle, &call->sm_target)) call->sm_target = 0;
    call->device_scalars = pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
    return SUNZI_DESCRIBED;
}

static void set_scalar(const struct sunzi_call *call, struct sunzi_scalar *scalar, const void *source) {
    if (call->device_scalars)
        scalar->device = source;
    else
        memcpy(scalar->value, source, sizeof(double) << (call->product.is_complex && !scalar->is_real));
}

// A routine that has no beta leaves it 0.
static enum sunzi_description set_scalars(struct sunzi_call *call, const void *alpha, const void *beta) {
    struct sunzi_product *p = &call->product;
    set_scalar(call, &p->alpha, alpha);
    if (beta) set_scalar(call, &p->beta, beta);
    bool is_zero = !call->device_scalars && p->alpha.value[0] == 0 && p->alpha.value[1] == 0;
    return is_zero ? sunzi_rule_out(call, SUNZI_REASON_EMPTY) : SUNZI_DESCRIBED;
}

static enum sunzi_description complete_by_style(struct sunzi_call *call) {
    const struct sunzi_arguments *x = call->arguments;
    switch (sunzi_entries[call->id].style) {
    case SUNZI_STYLE_SOLVER:
    case SUNZI_STYLE_SOLVER_STRIDED:
    case SUNZI_STYLE_SOLVER_ARRAY:
        return sunzi_entries[call->id].library == SUNZI_LIBRARY_cublas ? read_handle(call)
                                                                       : sunzi_complete_solver(call);
    case SUNZI_STYLE_LT: return set_scalars(call, x->alpha, x->beta);
    case SUNZI_STYLE_LEGACY:
        if (!sunzi_legacy_stream(call->library, &call->stream)) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
        return set_scalars(call, &x->alpha_value, &x->beta_value);
    default:
        if (read_handle(call) == SUNZI_RULED_OUT) return SUNZI_RULED_OUT;
        return call->groups ? sunzi_complete_groups(call) : set_scalars(call, x->alpha, x->beta);
    }
}

bool sunzi_complete(struct sunzi_call *call) { return complete_by_style(call) == SUNZI_DESCRIBED; }
