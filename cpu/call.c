#include "cpu/call.h"

#include <string.h>

#include "shim/common/blas.h"

static struct cpu_block general(const struct cpu_call *call, struct cpu_matrix matrix, char op, int64_t rows,
                                int64_t columns) {
    const bool plain = op == 'N';
    return (struct cpu_block){matrix, plain ? rows : columns, plain ? columns : rows, cpu_element_bytes(call),
                              SUNZI_FULL};
}

static struct cpu_block triangle(const struct cpu_call *call, struct cpu_matrix matrix, int64_t order) {
    return (struct cpu_block){matrix, order, order, cpu_element_bytes(call),
                              call->uplo == 'L' ? SUNZI_LOWER : SUNZI_UPPER};
}

struct cpu_block cpu_block_a(const struct cpu_call *call) {
    return cpu_has_side(call) ? triangle(call, call->a, call->k) : general(call, call->a, call->op_a, call->m, call->k);
}

struct cpu_block cpu_block_b(const struct cpu_call *call) {
    if (cpu_has_side(call)) return general(call, call->b, 'N', call->m, call->n);
    if (cpu_is_update(call)) return general(call, call->b, call->op_a, call->n, call->k);
    return general(call, call->b, call->op_b, call->k, call->n);
}

struct cpu_block cpu_block_c(const struct cpu_call *call) {
    return cpu_is_update(call) ? triangle(call, call->c, call->n) : general(call, call->c, 'N', call->m, call->n);
}

bool cpu_describe(const struct cpu_call *call, struct sunzi_product *product) {
    const struct sunzi_arguments arguments = {.side = call->side,
                                              .uplo = call->uplo,
                                              .op_a = call->op_a,
                                              .op_b = call->op_b,
                                              .diagonal = call->diagonal,
                                              .m = call->m,
                                              .n = call->n,
                                              .k = call->k,
                                              .a = call->a.data,
                                              .b = call->b.data,
                                              .c = call->c.data,
                                              .lda = call->a.ld,
                                              .ldb = call->b.ld,
                                              .ldc = call->c.ld};
    const struct sunzi_blas blas = {
        .routine = call->routine, .arguments = &arguments, .batch = 1, .is_complex = call->is_complex, .letters = true};
    *product = (struct sunzi_product){0};
    const bool valid = sunzi_describe_blas(&blas, product);
    memcpy(product->alpha.value, call->alpha, sizeof call->alpha);
    memcpy(product->beta.value, call->beta, sizeof call->beta);
    return valid && call->m >= 0 && call->n >= 0 && call->k >= 0;
}

struct sunzi_request cpu_request_of(const struct cpu_call *call, const struct sunzi_product *product) {
    return (struct sunzi_request){.operation = sunzi_operation_of(call->routine), .products = product, .count = 1};
}

struct cpu_call cpu_plain_call(const struct sunzi_shape *shape) {
    static double _Complex places[3];
    struct cpu_call call = {.routine = shape->routine,
                            .is_complex = shape->is_complex,
                            .side = 'L',
                            .uplo = 'L',
                            .op_a = 'N',
                            .op_b = 'N',
                            .diagonal = 'N',
                            .m = shape->m,
                            .n = shape->n,
                            .k = shape->k,
                            .alpha = {1}};
    call.a = (struct cpu_matrix){(char *)&places[0], cpu_block_a(&call).height};
    call.b = (struct cpu_matrix){(char *)&places[1], cpu_block_b(&call).height};
    call.c = (struct cpu_matrix){(char *)&places[2], call.m};
    if (cpu_is_in_place(&call)) call.c = call.b;
    if (cpu_form(&call) == SUNZI_FORM_RANK_K) call.b = call.a;
    return call;
}
