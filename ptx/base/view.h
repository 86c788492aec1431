// Views of the caller's matrices: making one from another, and the one definition of what an entry is.
#ifndef SUNZI_PTX_BASE_VIEW_H
#define SUNZI_PTX_BASE_VIEW_H

#include "ptx/base/portable.h"
#include "ptx/base/product.h"

// A real number leaves `im` zero.
struct value {
    double re, im;
};

// By an integer instruction.
// NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it overlooks the cast
SHARED_FN double negated_if(bool negate, double x) { return bits_double(double_bits(x) ^ (uint64_t)negate << 63); }

SHARED_FN enum sunzi_triangle other_triangle(int triangle) {
    return triangle == SUNZI_FULL ? SUNZI_FULL : triangle == SUNZI_LOWER ? SUNZI_UPPER : SUNZI_LOWER;
}

SHARED_FN bool in_triangle(int triangle, int row, int column) {
    return triangle == SUNZI_FULL || (triangle == SUNZI_LOWER ? row >= column : row <= column);
}

SHARED_FN bool is_triangular(const struct sunzi_matrix *x) {
    return x->structure == SUNZI_TRIANGULAR || x->structure == SUNZI_UNIT_TRIANGULAR;
}

SHARED_FN struct sunzi_matrix transposed_view(struct sunzi_matrix x) {
    const int64_t row_stride = x.row_stride;
    x.row_stride = x.column_stride;
    x.column_stride = row_stride;
    x.stored = (uint8_t)other_triangle(x.stored);
    return x;
}

// The block that starts at (row, column). Unless that is on the diagonal, it must lie in what `x` stores.
SHARED_FN struct sunzi_matrix block_view(struct sunzi_matrix x, int64_t row, int64_t column) {
    x.offset += row * x.row_stride + column * x.column_stride;
    if (row != column) x.structure = SUNZI_GENERAL;
    return x;
}

// Whether two views have the same entries at the same addresses, up to conjugation.
SHARED_FN bool is_same_view(const struct sunzi_matrix *x, const struct sunzi_matrix *y, int64_t batch) {
    return x->data == y->data && x->offset == y->offset && x->indirect == y->indirect &&
           x->row_stride == y->row_stride && x->column_stride == y->column_stride &&
           (batch == 1 || x->batch_stride == y->batch_stride) && !x->structure && !y->structure;
}

SHARED_FN double *member_of(const struct sunzi_matrix *x, int parts, int member) {
    double *start = x->indirect ? ((double *const *)x->data)[member] : (double *)x->data;
    return start + (x->offset + (x->indirect ? 0 : member * x->batch_stride)) * parts;
}

SHARED_FN double *entry_of(const struct sunzi_matrix *x, int parts, double *member, int row, int column) {
    return member + (row * x->row_stride + column * x->column_stride) * parts;
}

// What is stored at an entry's address.
SHARED_FN struct value read_entry(const struct sunzi_matrix *x, int parts, int member, int row, int column) {
    const double *at = entry_of(x, parts, member_of(x, parts, member), row, column);
    struct value v = {at[0], parts == 2 ? at[1] : 0};
    return v;
}

// One part of an operand's entry, stored or implied by its structure, but before `conjugate`. It always loads from
// the stored triangle, so that it needs no branch.
SHARED_FN double operand_part(const struct sunzi_matrix *x, int parts, double *member, int row, int column, int part) {
    const bool mirrored = x->structure && !in_triangle(x->stored, row, column);
    const bool hermitian_part = x->structure == SUNZI_HERMITIAN && part;
    const bool is_one = row == column && x->structure == SUNZI_UNIT_TRIANGULAR;
    const bool is_zero = mirrored ? is_triangular(x) : row == column && hermitian_part;
    const double *at = entry_of(x, parts, member, mirrored ? column : row, mirrored ? row : column);
    const double stored = negated_if(mirrored && hermitian_part, at[part]);
    return is_one && !part ? 1.0 : is_one || is_zero ? 0.0 : stored;
}

// An operand's entry as the product means it.
SHARED_FN struct value read_operand(const struct sunzi_matrix *x, int parts, double *member, int row, int column) {
    struct value v = {operand_part(x, parts, member, row, column, 0), 0};
    if (parts == 2) v.im = negated_if(x->conjugate, operand_part(x, parts, member, row, column, 1));
    return v;
}

SHARED_FN int parts_of_view(const struct sunzi_view *x) { return 1 + x->is_complex; }

SHARED_FN struct value read_view(const struct sunzi_view *x, int member, int row, int column) {
    const int parts = parts_of_view(x);
    return read_operand(&x->at, parts, member_of(&x->at, parts, member), row, column);
}

SHARED_FN void write_view(const struct sunzi_view *x, int member, int row, int column, struct value entry) {
    const int parts = parts_of_view(x);
    double *at = entry_of(&x->at, parts, member_of(&x->at, parts, member), row, column);
    at[0] = entry.re;
    if (parts == 2) at[1] = entry.im;
}

// From `first` up to but not including `end`.
struct span {
    int32_t first, end;
};

SHARED_FN struct span span_of(int first, int end) {
    const struct span span = {first, end};
    return span;
}

SHARED_FN struct span common_span(struct span a, struct span b) {
    return span_of(max_int(a.first, b.first), min_int(a.end, b.end));
}

// The columns in which some of `rows` has an entry: a triangular operand's zeros are no terms, even against NaN.
SHARED_FN struct span columns_of(const struct sunzi_matrix *x, struct span rows, int columns) {
    if (!is_triangular(x)) return span_of(0, columns);
    return x->stored == SUNZI_LOWER ? span_of(0, min_int(rows.end, columns)) : span_of(rows.first, columns);
}

#endif
