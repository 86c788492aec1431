// Grouped batched GEMM. Each group is a batch over its own part of the arrays of pointers.
#include <cublas_v2.h>
#include <limits.h>
#include <stdlib.h>

#include "shim/call.h"
#include "shim/common/blas.h"

static int64_t size_at(const struct sunzi_call *call, const void *array, int64_t group) {
    if (sunzi_entries[call->id].style == SUNZI_STYLE_GROUPED_64) return ((const int64_t *)array)[group];
    return ((const int *)array)[group];
}

static const void *pointers_from(const void *array, uint64_t first) {
    return array ? (const void *)((uintptr_t)array + first * sizeof(void *)) : NULL;
}

// `first` counts the members of the earlier groups.
static enum sunzi_description describe_group(struct sunzi_call *call, int64_t group, uint64_t first,
                                             struct sunzi_product *p) {
    const struct sunzi_arguments *x = call->arguments;
    struct sunzi_arguments own = {.op_a = ((const int *)x->ops_a)[group],
                                  .op_b = ((const int *)x->ops_b)[group],
                                  .m = size_at(call, x->ms, group),
                                  .n = size_at(call, x->ns, group),
                                  .k = size_at(call, x->ks, group),
                                  .a = pointers_from(x->a, first),
                                  .b = pointers_from(x->b, first),
                                  .c = pointers_from(x->c, first),
                                  .lda = size_at(call, x->ldas, group),
                                  .ldb = size_at(call, x->ldbs, group),
                                  .ldc = size_at(call, x->ldcs, group)};
    struct sunzi_blas blas = {
        .routine = SUNZI_ROUTINE_GEMM, .arguments = &own, .batch = size_at(call, x->batches, group), .indirect = true};
    if (!sunzi_describe_blas(&blas, p)) return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    p->a.conjugate = p->b.conjugate = false;
    return sunzi_check_product(call, p);
}

static double flops_of(const struct sunzi_product *p) {
    return sunzi_flops(&(struct sunzi_shape){p->m, p->n, p->k, p->batch, .routine = SUNZI_ROUTINE_GEMM});
}

static void keep_group(struct sunzi_call *call, const struct sunzi_product *p) {
    bool heaviest = flops_of(p) > flops_of(&call->product);
    call->other_flops += flops_of(heaviest ? &call->product : p);
    if (heaviest) call->product = *p;
    call->groups[call->group_count++] = *p;
}

static bool has_every_array(const struct sunzi_arguments *x) {
    return x->ops_a && x->ops_b && x->ms && x->ns && x->ks && x->ldas && x->ldbs && x->ldcs && x->batches;
}

enum sunzi_description sunzi_describe_groups(struct sunzi_call *call, bool is_complex) {
    const struct sunzi_arguments *x = call->arguments;
    call->product.is_complex = is_complex;
    if (x->groups == 0) return sunzi_rule_out(call, SUNZI_REASON_EMPTY);
    if (!x->handle || x->groups < 0 || !has_every_array(x)) return sunzi_rule_out(call, SUNZI_REASON_INVALID);
    // cuBLAS lists no complex type for a grouped batch, and no data type as its compute type.
    if (is_complex || x->compute == CUDA_R_64F) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    if (x->groups > INT_MAX) return sunzi_rule_out(call, SUNZI_REASON_TOO_LARGE);
    call->groups = malloc((size_t)x->groups * sizeof *call->groups);
    if (!call->groups) return sunzi_rule_out(call, SUNZI_REASON_NO_MEMORY);

    bool only_scales = false; // some group has k = 0, and the engine takes no such product
    uint64_t first = 0;
    for (int64_t group = 0; group < x->groups; group++) {
        struct sunzi_product p = {0};
        if (describe_group(call, group, first, &p) == SUNZI_DESCRIBED)
            keep_group(call, &p);
        else if (call->reason == SUNZI_REASON_EMPTY)
            only_scales |= p.m && p.n && p.batch;
        else
            return SUNZI_RULED_OUT;
        first += (uint64_t)p.batch;
    }
    if (!call->group_count) return sunzi_rule_out(call, SUNZI_REASON_EMPTY);
    return only_scales ? sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED) : SUNZI_DESCRIBED;
}

// cuBLAS takes these scalars only from the host. A group whose alpha is 0 may have no A and B to read.
enum sunzi_description sunzi_complete_groups(struct sunzi_call *call) {
    const struct sunzi_arguments *x = call->arguments;
    if (call->device_scalars) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
    struct sunzi_product *p = call->groups;
    for (int64_t group = 0; group < x->groups; group++) {
        if (!size_at(call, x->ms, group) || !size_at(call, x->ns, group) || !size_at(call, x->batches, group)) continue;
        p->alpha.value[0] = ((const double *)x->alpha)[group];
        p->beta.value[0] = ((const double *)x->beta)[group];
        if (p->alpha.value[0] == 0) return sunzi_rule_out(call, SUNZI_REASON_UNSUPPORTED);
        p++;
    }
    return SUNZI_DESCRIBED;
}
