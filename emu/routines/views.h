// Making one sized view from another. None of this touches an entry.
#ifndef SUNZI_EMU_ROUTINES_VIEWS_H
#define SUNZI_EMU_ROUTINES_VIEWS_H

#include <assert.h>
#include <stdlib.h>

#include "ptx/base/view.h"

// `count` rows or columns, from `first` on.
struct interval {
    int64_t first, count;
};

static inline struct interval interval(int64_t first, int64_t end) { return (struct interval){first, end - first}; }
static inline int64_t end_of(struct interval x) { return x.first + x.count; }

// A block that starts on the diagonal keeps the structure. Any other is general, and must lie in what is stored.
static inline struct sunzi_view block(struct sunzi_view x, struct interval rows, struct interval columns) {
    assert(rows.first >= 0 && rows.count >= 0 && end_of(rows) <= x.rows);
    assert(columns.first >= 0 && columns.count >= 0 && end_of(columns) <= x.columns);
    assert(!x.at.structure || rows.first == columns.first ||
           (x.at.stored == SUNZI_LOWER ? rows.first >= end_of(columns) : columns.first >= end_of(rows)));
    x.at = block_view(x.at, rows.first, columns.first);
    x.rows = rows.count;
    x.columns = columns.count;
    return x;
}

static inline struct sunzi_view some_rows(struct sunzi_view x, struct interval rows) {
    return block(x, rows, interval(0, x.columns));
}

static inline struct sunzi_view some_columns(struct sunzi_view x, struct interval columns) {
    return block(x, interval(0, x.rows), columns);
}

static inline struct sunzi_view transposed(struct sunzi_view x) {
    return (struct sunzi_view){transposed_view(x.at), x.columns, x.rows, x.members, x.is_complex};
}

static inline struct sunzi_view conjugate(struct sunzi_view x) {
    x.at.conjugate ^= x.is_complex;
    return x;
}

static inline struct sunzi_view adjoint(struct sunzi_view x) { return conjugate(transposed(x)); }

static inline struct sunzi_view upside_down(struct sunzi_view x) {
    x.at.offset += (x.rows - 1) * x.at.row_stride;
    x.at.row_stride = -x.at.row_stride;
    return x;
}

static inline struct sunzi_view with_structure(struct sunzi_view x, enum sunzi_structure structure,
                                               enum sunzi_triangle stored) {
    x.at.structure = (uint8_t)structure;
    x.at.stored = (uint8_t)stored;
    return x;
}

static inline struct sunzi_view general(struct sunzi_view x) { return with_structure(x, SUNZI_GENERAL, SUNZI_FULL); }
static inline struct sunzi_view lower(struct sunzi_view x) { return with_structure(x, SUNZI_TRIANGULAR, SUNZI_LOWER); }
static inline struct sunzi_view upper(struct sunzi_view x) { return with_structure(x, SUNZI_TRIANGULAR, SUNZI_UPPER); }

static inline struct sunzi_view unit_lower(struct sunzi_view x) {
    return with_structure(x, SUNZI_UNIT_TRIANGULAR, SUNZI_LOWER);
}

static inline bool is_empty(struct sunzi_view x) { return !x.rows || !x.columns; }

// The kernels are fastest on a result whose columns are contiguous.
static inline bool lies_along_rows(struct sunzi_matrix x) { return llabs(x.row_stride) > llabs(x.column_stride); }

// The matrices of a product.
struct operands {
    struct sunzi_view a, b, c, d;
};

static inline struct operands operands_of(const struct sunzi_product *p) {
    return (struct operands){{p->a, p->m, p->k, p->batch, p->is_complex},
                             {p->b, p->k, p->n, p->batch, p->is_complex},
                             {p->c, p->m, p->n, p->batch, p->is_complex},
                             {p->d, p->m, p->n, p->batch, p->is_complex}};
}

// Where to halve a size that is larger than `unit`: after a whole number of those.
static inline int64_t half_of(int64_t size, int64_t unit) { return (size + 2 * unit - 1) / (2 * unit) * unit; }

// A triangle's rows, cut in two. The `leading` ones have no entry in the columns of the `trailing` ones, so in a lower
// triangle they are the top half.
struct halves {
    struct interval leading, trailing;
};

static inline struct halves halves_of(struct sunzi_view triangle, int64_t unit) {
    const struct interval top = interval(0, half_of(triangle.rows, unit));
    const struct interval bottom = interval(top.count, triangle.rows);
    return triangle.at.stored == SUNZI_LOWER ? (struct halves){top, bottom} : (struct halves){bottom, top};
}

#endif
