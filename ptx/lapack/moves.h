// The actions that only move entries, and what each writes. The kernels and the C model share this.
#ifndef SUNZI_PTX_LAPACK_MOVES_H
#define SUNZI_PTX_LAPACK_MOVES_H

#include "ptx/base/view.h"

// A block of threads moves a square of this side at a time.
enum { MOVED_SIDE = 32 };

// `to` gets the entries that `from` stands for, stored or not. If `to` has a structure, only its triangle is written.
struct copy {
    struct sunzi_view from, to;
};

// In each member whose Cholesky factorisation failed, the lower triangle becomes NaN from the bad pivot on. Programs
// that do not read `info` look for that.
struct spoil {
    struct sunzi_view factor;
    const int32_t *info;
};

SHARED_FN bool is_kept(const struct sunzi_view *x, int row, int column) {
    return row < x->rows && column < x->columns && (!x->at.structure || in_triangle(x->at.stored, row, column));
}

SHARED_FN void copy_entry(const struct copy *x, int member, int row, int column) {
    if (is_kept(&x->to, row, column)) write_view(&x->to, member, row, column, read_view(&x->from, member, row, column));
}

SHARED_FN void spoil_entry(const struct spoil *x, int member, int row, int column) {
    const struct value not_a_number = {NAN, NAN};
    const int failed_order = x->info[member];
    if (failed_order && column >= failed_order - 1 && is_kept(&x->factor, row, column))
        write_view(&x->factor, member, row, column, not_a_number);
}

#endif
