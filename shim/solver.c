// What is the GPU libraries' own in a call of LAPACK. cuSOLVER's header is not needed, so that Sunzi builds where it is
// missing.
#include <library_types.h>

#include "shim/call.h"
#include "shim/jacobi.h"
#include "shim/query.h"

// The values of cusolverMathMode_t that leave FP64 as it is. Any other asks for cuSOLVER's own emulation.
enum { DEFAULT_MATH = 1, FP32_EMULATED_MATH = 2 };

static bool is_aligned(const void *pointer, size_t unit) { return (uintptr_t)pointer % unit == 0; }

static bool is_missing(const struct sunzi_view *view) { return view->members && !view->at.data; }

static bool is_view_aligned(const struct sunzi_view *view) {
    return is_aligned(view->at.data, view->at.indirect ? sizeof(void *) : sizeof(double) << view->is_complex);
}

static bool has_plain_layout(const struct sunzi_system *s) {
    return is_view_aligned(&s->a) && is_view_aligned(&s->b) && is_view_aligned(&s->tau) &&
           is_view_aligned(&s->values) && is_view_aligned(&s->u) && is_view_aligned(&s->v) &&
           is_aligned(s->pivots.rows, s->pivots.is_wide ? sizeof(int64_t) : sizeof(int32_t)) &&
           is_aligned(s->info, sizeof(int32_t)) && s->a.at.data != s->b.at.data;
}

// An X form names the type of each array that it has. All but the solves and TRTRI name one to compute in.
static bool has_one_type(const struct sunzi_call *call) {
    const struct sunzi_arguments *x = call->arguments;
    const struct sunzi_system *s = &call->lapack.system;
    const enum sunzi_routine routine = call->lapack.shape.routine;
    if (sunzi_is_spectral(routine) && x->type_values != CUDA_R_64F) return false;
    if (sunzi_is_svd(routine) && (x->type_b != x->type_a || x->type_c != x->type_a)) return false;
    if ((s->b.members || s->tau.members) && x->type_b != x->type_a) return false;
    const bool names_compute = !s->b.members && routine != SUNZI_ROUTINE_TRTRI;
    return !names_compute || x->compute == x->type_a;
}

static bool is_capital(int64_t letter) { return letter >= 'A' && letter <= 'Z'; }

// cuSOLVER asks for whole leading dimensions even of vectors that are not wanted, and its GESVD takes no wide matrix.
static bool suits_library_svd(enum sunzi_routine routine, const struct sunzi_arguments *x) {
    if (x->ldb < x->m || x->ldc < x->n) return false;
    if (routine == SUNZI_ROUTINE_GESVD) return x->m >= x->n && is_capital(x->job) && is_capital(x->job_v);
    return (x->economy == 0 || x->economy == 1) && (routine != SUNZI_ROUTINE_GESVDP || x->value_error);
}

// What the libraries ask beyond LAPACK's rules. cuSOLVER's batched POTRS takes only one right-hand side.
static bool suits_library(const struct sunzi_call *call, const struct sunzi_lapack *lapack) {
    if (lapack->routine == SUNZI_ROUTINE_POTRS && lapack->indirect && call->arguments->right_sides != 1) return false;
    if (sunzi_is_svd(lapack->routine) && !suits_library_svd(lapack->routine, call->arguments)) return false;
    if (sunzi_is_jacobi(lapack->routine) && !call->arguments->parameters) return false;
    if (sunzi_has_range(lapack->routine) && !call->arguments->found) return false;
    return call->arguments->handle;
}

enum sunzi_description sunzi_describe_solver(struct sunzi_call *call) {
    const struct sunzi_entry *entry = &sunzi_entries[call->id];
    const bool is_typed = entry->element == SUNZI_ELEMENT_TYPED;
    const bool indirect = entry->style == SUNZI_STYLE_SOLVER_ARRAY;
    const bool is_batch = indirect || entry->style == SUNZI_STYLE_SOLVER_STRIDED;
    struct sunzi_lapack lapack = {.routine = entry->routine,
                                  .arguments = call->arguments,
                                  .batch = is_batch ? call->arguments->batch : 1,
                                  .indirect = indirect,
                                  .wide_pivots = is_typed};
    if (!sunzi_is_fp64(entry, call->arguments, &lapack.is_complex)) return SUNZI_FOREIGN;
    if (!sunzi_describe_lapack(&lapack, &call->lapack) || !suits_library(call, &lapack))
        return sunzi_rule_out(call, SUNZI_REASON_INVALID);

    const struct sunzi_shape *shape = &call->lapack.shape;
    struct sunzi_system *s = &call->lapack.system;
    if (!shape->m || !shape->n || !shape->k || !shape->batch) return sunzi_rule_out(call, SUNZI_REASON_EMPTY);
    if (is_missing(&s->a) || is_missing(&s->b) || is_missing(&s->tau) || is_missing(&s->values) || is_missing(&s->u) ||
        is_missing(&s->v) || !s->info)
        return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (is_typed && !has_one_type(call)) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    if (!has_plain_layout(s)) return sunzi_rule_out(call, SUNZI_REASON_LAYOUT);
    if (sunzi_is_spectral(entry->routine)) s->findings = &call->findings;
    if (sunzi_has_host_info(entry)) {
        s->info = NULL;
        s->info_count = 0;
    }
    return SUNZI_DESCRIBED;
}

// Sunzi uses none of the workspace, but a call with too little is cuSOLVER's to refuse.
static bool has_enough_workspace(const struct sunzi_call *call) {
    const struct sunzi_arguments *x = call->arguments;
    struct sunzi_need need;
    if (sunzi_queries[call->id].ask(call->library->query[call->id], x, &need)) return false;
    const bool tells_elements = call->lapack.shape.routine != SUNZI_ROUTINE_GETRF;
    if ((need.elements || need.bytes) && !x->workspace) return false;
    if (need.host_bytes && !x->host_workspace) return false;
    return (!tells_elements || x->workspace_elements >= need.elements) && x->workspace_size >= need.bytes &&
           x->host_workspace_size >= need.host_bytes;
}

enum sunzi_description sunzi_complete_solver(struct sunzi_call *call) {
    const struct sunzi_library *library = call->library;
    void *handle = call->arguments->handle;
    const bool takes_workspace = sunzi_queries[call->id].name;
    if (!library->get_solver_stream || (takes_workspace && !library->query[call->id]))
        return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);

    int math_mode = DEFAULT_MATH; // cuSOLVER 11 has no other
    if (library->get_solver_stream(handle, &call->stream) ||
        (library->get_solver_math_mode && library->get_solver_math_mode(handle, &math_mode)) ||
        (takes_workspace && !has_enough_workspace(call)))
        return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (math_mode != DEFAULT_MATH && math_mode != FP32_EMULATED_MATH)
        return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    return SUNZI_DESCRIBED;
}

void sunzi_finish_solver(const struct sunzi_call *call) {
    const struct sunzi_entry *entry = &sunzi_entries[call->id];
    const struct sunzi_arguments *x = call->arguments;
    if (sunzi_has_host_info(entry)) *(int *)x->info = 0;
    if (sunzi_is_jacobi(entry->routine)) sunzi_jacobi_note(x->parameters);
    if (entry->routine == SUNZI_ROUTINE_GESVDP) *x->value_error = 0; // cuSOLVER's is how far it moved a singular A
    if (!sunzi_has_range(entry->routine)) return;
    if (entry->element == SUNZI_ELEMENT_TYPED)
        *(int64_t *)x->found = call->findings.count;
    else
        *(int *)x->found = (int)call->findings.count;
}
