// What a call asks for, as far as its arguments tell.
#include <cublas_v2.h>

#include "ptx/base/view.h"
#include "shim/call.h"
#include "shim/common/blas.h"

// Values that newer versions of cuBLAS added.
enum { COMPUTE_64F_EMULATED = 79, GEMM_AUTOTUNE = 999 };

// cuSOLVER's routines go by the type of A.
bool sunzi_is_fp64(const struct sunzi_entry *entry, const struct sunzi_arguments *arguments, bool *is_complex) {
    *is_complex = entry->element == SUNZI_ELEMENT_COMPLEX;
    if (entry->element != SUNZI_ELEMENT_TYPED) return entry->element != SUNZI_ELEMENT_NONE;
    int64_t type = entry->library == SUNZI_LIBRARY_cusolver ? arguments->type_a : arguments->type_c;
    *is_complex = type == CUDA_C_64F;
    return type == CUDA_R_64F || type == CUDA_C_64F;
}

static bool known_algorithm(int64_t algorithm) {
    return (algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) || algorithm == GEMM_AUTOTUNE ||
           (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP);
}

// The extra arguments of the Ex forms. Before cuBLAS 11 the compute type was a data type, and old code still passes
// one.
static enum sunzi_description check_types(struct sunzi_call *call) {
    const struct sunzi_arguments *x = call->arguments;
    if (x->type_a != x->type_c || x->type_b != x->type_c) return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (x->compute == CUBLAS_COMPUTE_64F_PEDANTIC) return sunzi_rule_out(call, SUNZI_REASON_PEDANTIC);
    if (x->compute == COMPUTE_64F_EMULATED) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    if ((x->compute != CUBLAS_COMPUTE_64F && x->compute != x->type_c) || !known_algorithm(x->algorithm))
        return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    return SUNZI_DESCRIBED;
}

static bool aligned(const struct sunzi_product *product, const struct sunzi_matrix *matrix) {
    size_t unit = matrix->indirect ? sizeof(void *) : sizeof(double) << product->is_complex;
    return ((uintptr_t)matrix->data & (unit - 1)) == 0;
}

// TRMM may overwrite its general operand, but only entry for entry.
static bool overwrites_askew(const struct sunzi_product *p) {
    if (!is_triangular(&p->a) && !is_triangular(&p->b)) return false;
    const struct sunzi_matrix *general = is_triangular(&p->a) ? &p->b : &p->a;
    return general->data == p->d.data && !is_same_view(general, &p->d, p->batch);
}

enum sunzi_description sunzi_check_product(struct sunzi_call *call, const struct sunzi_product *product) {
    const struct sunzi_product *p = product;
    if (p->m < 0 || p->n < 0 || p->k < 0 || p->batch < 0) return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (!p->m || !p->n || !p->k || !p->batch) return sunzi_rule_out(call, SUNZI_REASON_EMPTY);
    if (!p->a.data || !p->b.data || !p->c.data || !p->d.data) return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (!aligned(p, &p->a) || !aligned(p, &p->b) || !aligned(p, &p->c) || !aligned(p, &p->d) || !aligned(p, &p->bias) ||
        (p->batch > 1 && !p->d.indirect && p->d.batch_stride == 0) || overwrites_askew(p))
        return sunzi_rule_out(call, SUNZI_REASON_LAYOUT);
    return SUNZI_DESCRIBED;
}

static enum sunzi_description describe_single_product(struct sunzi_call *call, bool is_complex) {
    const struct sunzi_entry *entry = &sunzi_entries[call->id];
    bool indirect = entry->style == SUNZI_STYLE_ARRAY;
    struct sunzi_blas blas = {.routine = entry->routine,
                              .arguments = call->arguments,
                              .batch = indirect || entry->style == SUNZI_STYLE_STRIDED ? call->arguments->batch : 1,
                              .is_complex = is_complex,
                              .indirect = indirect,
                              .letters = entry->style == SUNZI_STYLE_LEGACY};
    return sunzi_describe_blas(&blas, &call->product) ? SUNZI_DESCRIBED : sunzi_rule_out(call, SUNZI_REASON_INVALID);
}

static enum sunzi_description describe_by_style(struct sunzi_call *call) {
    const struct sunzi_entry *entry = &sunzi_entries[call->id];
    bool is_complex;
    if (entry->style == SUNZI_STYLE_LT) return sunzi_describe_matmul(call);
    if (!sunzi_is_fp64(entry, call->arguments, &is_complex)) return SUNZI_FOREIGN;
    bool grouped = entry->style == SUNZI_STYLE_GROUPED || entry->style == SUNZI_STYLE_GROUPED_64;
    enum sunzi_description description =
        grouped ? sunzi_describe_groups(call, is_complex) : describe_single_product(call, is_complex);
    bool is_ex = entry->element == SUNZI_ELEMENT_TYPED;
    return description == SUNZI_DESCRIBED && is_ex ? check_types(call) : description;
}

static bool lacks_a_scalar(const struct sunzi_entry *entry, const struct sunzi_arguments *x) {
    if (entry->style == SUNZI_STYLE_LEGACY) return false;
    return !x->alpha || (!x->beta && sunzi_routines[entry->routine].form != SUNZI_FORM_TRIANGULAR);
}

enum sunzi_description sunzi_describe_call(struct sunzi_call *call) {
    const struct sunzi_entry *entry = &sunzi_entries[call->id];
    if (sunzi_is_lapack(entry->routine)) return sunzi_describe_solver(call);
    struct sunzi_product *p = &call->product;
    enum sunzi_description description = describe_by_style(call);
    if (description != SUNZI_DESCRIBED) return description;
    if (entry->style != SUNZI_STYLE_LEGACY && !call->arguments->handle)
        return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (sunzi_check_product(call, p) == SUNZI_RULED_OUT) return SUNZI_RULED_OUT;
    if (lacks_a_scalar(entry, call->arguments)) return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    if (entry->style == SUNZI_STYLE_XT) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    if (!p->is_complex) p->a.conjugate = p->b.conjugate = false;
    return SUNZI_DESCRIBED;
}

struct sunzi_shape sunzi_shape_of(const struct sunzi_call *call) {
    const enum sunzi_routine routine = sunzi_entries[call->id].routine;
    if (sunzi_is_lapack(routine)) return call->lapack.shape;
    const struct sunzi_product *p = &call->product;
    return (struct sunzi_shape){p->m, p->n, p->k, p->batch, routine, p->is_complex, .other_flops = call->other_flops};
}

struct sunzi_request sunzi_request_of(const struct sunzi_call *call) {
    const enum sunzi_routine routine = sunzi_entries[call->id].routine;
    if (sunzi_is_lapack(routine)) return sunzi_lapack_request(&call->lapack);
    if (call->groups)
        return (struct sunzi_request){sunzi_operation_of(routine), call->groups, .count = call->group_count};
    return (struct sunzi_request){sunzi_operation_of(routine), &call->product, .count = 1};
}
