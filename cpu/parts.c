#include "cpu/parts.h"

#include <string.h>

// The matrix from entry (row, column) of op(X) on.
static struct cpu_matrix from(const struct cpu_call *call, struct cpu_matrix x, char op, int64_t row, int64_t column) {
    const int64_t elements = op == 'N' ? row + column * x.ld : column + row * x.ld;
    x.data = (char *)((uintptr_t)x.data + (size_t)elements * cpu_element_bytes(call));
    return x;
}

static void set(double scalar[2], double value) {
    scalar[0] = value;
    scalar[1] = 0;
}

static char mirror_op(const struct cpu_call *call) { return cpu_is_hermitian(call) ? 'C' : 'T'; }

// A GEMM into this rectangle of C, still without its operands.
static struct cpu_call gemm_into(const struct cpu_call *call, struct cpu_range rows, struct cpu_range columns) {
    struct cpu_call gemm = *call;
    gemm.routine = SUNZI_ROUTINE_GEMM;
    gemm.side = gemm.uplo = gemm.diagonal = 0;
    gemm.m = rows.size;
    gemm.n = columns.size;
    gemm.c = from(call, call->c, 'N', rows.first, columns.first);
    return gemm;
}

static int update_off_diagonal(const struct cpu_call *call, struct cpu_range rows, struct cpu_range columns,
                               struct cpu_call *summands) {
    summands[0] = gemm_into(call, rows, columns);
    summands[0].op_b = (char)(call->op_a == 'N' ? mirror_op(call) : 'N');
    summands[0].a = from(call, call->a, call->op_a, rows.first, 0);
    summands[0].b = from(call, call->b, call->op_a, columns.first, 0);
    if (cpu_form(call) == SUNZI_FORM_RANK_K) return 1;
    summands[1] = summands[0];
    summands[1].a = from(call, call->b, call->op_a, rows.first, 0);
    summands[1].b = from(call, call->a, call->op_a, columns.first, 0);
    if (cpu_is_hermitian(call)) summands[1].alpha[1] = -call->alpha[1];
    set(summands[1].beta, 1);
    return 2;
}

int cpu_rectangle(const struct cpu_call *call, struct cpu_range rows, struct cpu_range columns,
                  struct cpu_call *summands) {
    if (cpu_is_update(call) && rows.first != columns.first) return update_off_diagonal(call, rows, columns, summands);
    struct cpu_call *part = &summands[0];
    *part = *call;
    part->m = rows.size;
    part->n = columns.size;
    part->c = from(call, call->c, 'N', rows.first, columns.first);
    if (cpu_has_side(call)) {
        part->b = from(call, call->b, 'N', rows.first, columns.first);
        return 1;
    }
    part->a = from(call, call->a, call->op_a, rows.first, 0);
    part->b = cpu_is_update(call) ? from(call, call->b, call->op_a, columns.first, 0)
                                  : from(call, call->b, call->op_b, 0, columns.first);
    return 1;
}

static struct cpu_call depth_part(const struct cpu_call *call, struct cpu_range depth) {
    struct cpu_call part = *call;
    part.k = depth.size;
    part.a = from(call, call->a, call->op_a, 0, depth.first);
    part.b = cpu_is_update(call) ? from(call, call->b, call->op_a, 0, depth.first)
                                 : from(call, call->b, call->op_b, depth.first, 0);
    if (depth.first) set(part.beta, 1);
    return part;
}

// The same routine on one diagonal block of the square operand.
static struct cpu_call diagonal_part(const struct cpu_call *call, struct cpu_range order) {
    const bool left = call->side == 'L';
    struct cpu_call part;
    cpu_rectangle(call, left ? order : (struct cpu_range){0, call->m}, left ? (struct cpu_range){0, call->n} : order,
                  &part);
    part.k = order.size;
    part.a = from(call, call->a, 'N', order.first, order.first);
    return part;
}

// The GEMM that adds B's lines `source` to C's lines `target`, through the square operand's block between them.
static struct cpu_call coupling(const struct cpu_call *call, struct cpu_range target, struct cpu_range source) {
    const bool left = call->side == 'L';
    const int64_t row = left ? target.first : source.first;
    const int64_t column = left ? source.first : target.first;
    char op = call->op_a;
    if (!cpu_is_in_place(call)) op = (char)((row > column) == (call->uplo == 'L') ? 'N' : mirror_op(call));
    const struct cpu_matrix block = from(call, call->a, op, row, column);
    const struct cpu_matrix lines = from(call, call->b, 'N', left ? source.first : 0, left ? 0 : source.first);

    struct cpu_call gemm =
        gemm_into(call, left ? target : (struct cpu_range){0, call->m}, left ? (struct cpu_range){0, call->n} : target);
    gemm.k = source.size;
    gemm.a = left ? block : lines;
    gemm.b = left ? lines : block;
    gemm.op_a = (char)(left ? op : 'N');
    gemm.op_b = (char)(left ? 'N' : op);
    set(gemm.beta, 1);
    return gemm;
}

static int halve_symmetric(const struct cpu_call *call, const struct cpu_range half[2], struct cpu_call *parts) {
    for (int i = 0; i < 2; i++) {
        *parts++ = diagonal_part(call, half[i]);
        *parts++ = coupling(call, half[i], half[1 - i]);
    }
    return 4;
}

// The leading lines of the result depend on no others. TRSM needs them first, and TRMM overwrites them last.
static int halve_triangular(const struct cpu_call *call, const struct cpu_range half[2], struct cpu_call *parts) {
    const bool is_lower = (call->uplo == 'L') == (call->op_a == 'N');
    const bool first_leads = is_lower == (call->side == 'L');
    const struct cpu_range leading = half[!first_leads];
    const struct cpu_range trailing = half[first_leads];
    const bool solves = call->routine == SUNZI_ROUTINE_TRSM;
    parts[0] = diagonal_part(call, solves ? leading : trailing);
    parts[1] = coupling(call, trailing, leading);
    parts[2] = diagonal_part(call, solves ? trailing : leading);
    if (solves) {
        set(parts[1].alpha, -1);
        memcpy(parts[1].beta, call->alpha, sizeof call->alpha);
        set(parts[2].alpha, 1);
    }
    return 3;
}

static int halve_update(const struct cpu_call *call, const struct cpu_range half[2], struct cpu_call *parts) {
    const bool is_lower = call->uplo == 'L';
    for (int i = 0; i < 2; i++) cpu_rectangle(call, half[i], half[i], &parts[i]);
    return 2 + cpu_rectangle(call, half[is_lower], half[!is_lower], &parts[2]);
}

static int64_t size_to_cut(const struct cpu_call *call, enum cpu_cut cut) {
    if (cut == CPU_CUT_DEPTH || (cut == CPU_CUT_DIAGONAL && cpu_has_side(call))) return call->k;
    return cut == CPU_CUT_ROWS ? call->m : call->n;
}

int cpu_halve(const struct cpu_call *call, enum cpu_cut cut, int64_t granule, struct cpu_call parts[CPU_MOST_PARTS]) {
    const int64_t size = size_to_cut(call, cut);
    const int64_t first = size > 2 * granule ? (size + 2 * granule - 1) / (2 * granule) * granule : (size + 1) / 2;
    const struct cpu_range half[2] = {{0, first}, {first, size - first}};
    if (cut == CPU_CUT_DIAGONAL && cpu_is_update(call)) return halve_update(call, half, parts);
    if (cut == CPU_CUT_DIAGONAL)
        return cpu_is_in_place(call) ? halve_triangular(call, half, parts) : halve_symmetric(call, half, parts);
    for (int i = 0; i < 2; i++) {
        if (cut == CPU_CUT_DEPTH) parts[i] = depth_part(call, half[i]);
        if (cut == CPU_CUT_ROWS) cpu_rectangle(call, half[i], (struct cpu_range){0, call->n}, &parts[i]);
        if (cut == CPU_CUT_COLUMNS) cpu_rectangle(call, (struct cpu_range){0, call->m}, half[i], &parts[i]);
    }
    return 2;
}
