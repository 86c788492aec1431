// One level-3 call on host memory, as Fortran's BLAS would take it. The parts of a call are calls too, so that the card
// and the program's own BLAS can each do any of them. Everything here is pure.
#ifndef SUNZI_CPU_CALL_H
#define SUNZI_CPU_CALL_H

#include "emu/engine.h"
#include "policy/routine.h"

struct cpu_matrix {
    char *data; // column-major
    int64_t ld;
};

// The letters are capitals, and 0 where the routine has none. The rank updates have m = n, and the routines with a
// side have the square matrix's order in k. TRMM and TRSM have the same matrix as B and C, and SYRK and HERK as A and
// B.
struct cpu_call {
    enum sunzi_routine routine;
    bool is_complex;
    char side, uplo, op_a, op_b, diagonal;
    int64_t m, n, k;
    struct cpu_matrix a, b, c;
    double alpha[2], beta[2];
    // A LAPACK call is never cut into parts. It has only its shape here, for the decision.
    int64_t vectors;
    const struct cpu_lapack *lapack;
};

// The stored entries that a call reads or writes of one matrix.
struct cpu_block {
    struct cpu_matrix matrix;
    int64_t height, width;
    size_t element_bytes;
    enum sunzi_triangle triangle;
};

// The first row of a column that a block has, and the end of its rows.
static inline int64_t cpu_top_of(const struct cpu_block *block, int64_t column) {
    return block->triangle == SUNZI_LOWER ? column : 0;
}
static inline int64_t cpu_bottom_of(const struct cpu_block *block, int64_t column) {
    return block->triangle == SUNZI_UPPER && column < block->height ? column + 1 : block->height;
}

static inline enum sunzi_form cpu_form(const struct cpu_call *call) { return sunzi_routines[call->routine].form; }
static inline bool cpu_is_in_place(const struct cpu_call *call) { return cpu_form(call) == SUNZI_FORM_TRIANGULAR; }
static inline bool cpu_has_side(const struct cpu_call *call) {
    return cpu_is_in_place(call) || cpu_form(call) == SUNZI_FORM_SYMMETRIC;
}
static inline bool cpu_is_update(const struct cpu_call *call) {
    return cpu_form(call) == SUNZI_FORM_RANK_K || cpu_form(call) == SUNZI_FORM_RANK_2K;
}
static inline bool cpu_is_hermitian(const struct cpu_call *call) {
    return call->routine == SUNZI_ROUTINE_HEMM || call->routine == SUNZI_ROUTINE_HERK ||
           call->routine == SUNZI_ROUTINE_HER2K;
}
static inline bool cpu_reads_c(const struct cpu_call *call) {
    return cpu_is_in_place(call) || call->beta[0] != 0 || call->beta[1] != 0;
}
static inline size_t cpu_element_bytes(const struct cpu_call *call) { return sizeof(double) << call->is_complex; }
static inline size_t cpu_packed_bytes(const struct cpu_block *block) {
    return (size_t)block->height * (size_t)block->width * block->element_bytes;
}
static inline struct sunzi_shape cpu_shape_of(const struct cpu_call *call) {
    return (struct sunzi_shape){.m = call->m,
                                .n = call->n,
                                .k = call->k,
                                .batch = 1,
                                .routine = call->routine,
                                .is_complex = call->is_complex,
                                .vectors = call->vectors};
}

struct cpu_block cpu_block_a(const struct cpu_call *call);
struct cpu_block cpu_block_b(const struct cpu_call *call);
struct cpu_block cpu_block_c(const struct cpu_call *call);

// The call as the engine takes it. False if a letter, a size or a leading dimension is not valid.
bool cpu_describe(const struct cpu_call *call, struct sunzi_product *product);
struct sunzi_request cpu_request_of(const struct cpu_call *call, const struct sunzi_product *product);

// A call of this shape on packed matrices, with alpha 1, beta 0, and a square operand on the left. The addresses are
// only there to differ.
struct cpu_call cpu_plain_call(const struct sunzi_shape *shape);

#endif
