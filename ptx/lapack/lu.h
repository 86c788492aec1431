// The arithmetic of LU's panel and of its row swaps, which the kernels and the C model share.
#ifndef SUNZI_PTX_LAPACK_LU_H
#define SUNZI_PTX_LAPACK_LU_H

#include "ptx/lapack/block.h"
#include "ptx/lapack/panel.h"

// LU of a panel, as LAPACK's GETF2: its rows are swapped, and it goes on past a zero pivot.
struct lu_panel {
    struct panel panel;
    struct sunzi_pivots pivots;
    struct failures failures;
};

// Each of `steps` in turn, or from the last if `backwards`, swaps its row with its pivot's.
struct swap {
    struct sunzi_view rows; // from `first_row` of the whole matrix down
    int32_t first_row;
    struct sunzi_pivots pivots;
    struct span steps;   // rows of the whole matrix
    struct span skipped; // columns that are left as they are
    bool backwards;
};

enum { SWAPPED_COLUMNS = 16 }; // by a block at a time

SHARED_FN void write_pivot(const struct sunzi_pivots *p, int member, int step, int row) {
    if (!p->rows) return;
    if (p->is_wide)
        ((int64_t *)p->rows)[member * p->count + step] = row + 1;
    else
        ((int32_t *)p->rows)[member * p->count + step] = row + 1;
}

// The row of the view that a step's is swapped with. A pivot that names none swaps nothing.
SHARED_FN int partner_of(const struct swap *x, int member, int step) {
    const int64_t at = member * x->pivots.count + step;
    const int64_t named = x->pivots.is_wide ? ((int64_t *)x->pivots.rows)[at] : ((int32_t *)x->pivots.rows)[at];
    const bool exists = named > x->first_row && named <= x->first_row + x->rows.rows;
    return (exists ? (int)named - 1 : step) - x->first_row;
}

SHARED_FN int swapped_columns(const struct swap *x) {
    return (int)x->rows.columns - (x->skipped.end - x->skipped.first);
}

// The groups of columns before the skipped ones come first.
SHARED_FN int swapped_groups(const struct swap *x) {
    return ceil_div(x->skipped.first, SWAPPED_COLUMNS) +
           ceil_div((int)x->rows.columns - x->skipped.end, SWAPPED_COLUMNS);
}

SHARED_FN struct span swapped_group(const struct swap *x, int index) {
    const int after = index - ceil_div(x->skipped.first, SWAPPED_COLUMNS);
    const int first = after < 0 ? index * SWAPPED_COLUMNS : x->skipped.end + after * SWAPPED_COLUMNS;
    return span_of(first, min_int(first + SWAPPED_COLUMNS, after < 0 ? x->skipped.first : (int)x->rows.columns));
}

// Orders as LAPACK's |re| + |im| does. NaN comes highest, so that it becomes the pivot and spreads.
SHARED_FN uint64_t pivot_size(int parts, struct value x) {
    const uint64_t ABOVE_INFINITY = ((uint64_t)NONFINITE_FIELD << 52) + 1;
    const uint64_t size = double_bits(parts == 2 ? fabs(x.re) + fabs(x.im) : x.re) << 1 >> 1;
    return size < ABOVE_INFINITY ? size : ABOVE_INFINITY;
}

// How the entries under a pivot become multipliers.
enum scaling { BY_RECIPROCAL, BY_DIVISION, NOT_AT_ALL };

// Multiplying is much the cheaper, and is safe unless the reciprocal overflows or underflows.
SHARED_FN enum scaling scaling_for(uint64_t size) {
    enum { MARGIN = 4 };
    const int field = (int)(size >> 52);
    return !size ? NOT_AT_ALL : field > MARGIN && field < NONFINITE_FIELD - MARGIN ? BY_RECIPROCAL : BY_DIVISION;
}

SHARED_FN struct value multiplier_of(int parts, struct value x, enum scaling scaling, struct value pivot,
                                     struct value reciprocal) {
    if (scaling == BY_RECIPROCAL) return times(parts, x, reciprocal);
    return scaling == BY_DIVISION ? divided(parts, x, make_divisor(parts, pivot)) : x;
}

#endif
