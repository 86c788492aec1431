// The actions that do little but move entries, and what each writes. The kernels and the C model share this.
#ifndef SUNZI_PTX_LAPACK_MOVES_H
#define SUNZI_PTX_LAPACK_MOVES_H

#include "ptx/lapack/arithmetic.h"
#include "ptx/math/number.h"

// A block of threads moves a square of this side at a time.
enum { MOVED_SIDE = 32 };

enum copying {
    COPY_ALL,
    COPY_ADDING,         // to what `to` has
    COPY_UNDER_DIAGONAL, // with zeros on it and above
};

// `to` gets the entries that `from` stands for, stored or not. If `to` has a structure, only its triangle is written.
struct copy {
    struct sunzi_view from, to;
    enum copying how;
};

// Zeros, with ones on the diagonal that starts at row `first_one`.
struct identity {
    struct sunzi_view to;
    int32_t first_one;
};

// The square's diagonal becomes 1 / conj(tau). For a tau of zero that is infinite, so that a solve gives zero there.
struct invert_tau {
    struct sunzi_view tau, square;
};

// Each member's `info` becomes the first row, from 1, with a zero on the triangle's diagonal, or 0 if none has.
struct find_zero {
    struct sunzi_view triangle;
    int32_t *info;
};

struct clear {
    int32_t *words;
    int64_t count;
};

// Each of `cushions` becomes at most the least magnitude that the lower triangle has in its square, or the greatest
// double.
struct cushioning {
    struct sunzi_view triangle, cushions;
};

// In each member whose Cholesky factorisation failed, the lower triangle becomes NaN from the bad pivot on. Programs
// that do not read `info` look for that.
struct spoil {
    struct sunzi_view factor;
    const int32_t *info;
};

SHARED_FN bool is_kept(const struct sunzi_view *x, int row, int column) {
    if (row >= x->rows || column >= x->columns) return false;
    if (row == column) return x->at.structure != SUNZI_UNIT_TRIANGULAR;
    return !x->at.structure || in_triangle(x->at.stored, row, column);
}

SHARED_FN void copy_entry(const struct copy *x, int member, int row, int column) {
    if (!is_kept(&x->to, row, column)) return;
    struct value entry = {0, 0};
    if (x->how != COPY_UNDER_DIAGONAL || row > column) entry = read_view(&x->from, member, row, column);
    if (x->how == COPY_ADDING) entry = sum_of(parts_of_view(&x->to), read_view(&x->to, member, row, column), entry);
    write_view(&x->to, member, row, column, entry);
}

SHARED_FN void identity_entry(const struct identity *x, int member, int row, int column) {
    const double entry = row - column == x->first_one ? 1.0 : 0.0;
    if (is_kept(&x->to, row, column)) write_view(&x->to, member, row, column, value_of(entry, 0));
}

SHARED_FN void invert_tau_entry(const struct invert_tau *x, int member, int row, int column) {
    if (!is_kept(&x->tau, row, column)) return;
    const struct value tau = conjugated(read_view(&x->tau, member, row, 0));
    write_view(&x->square, member, row, row,
               is_zero_value(tau) ? value_of(INFINITY, 0) : reciprocal_of(parts_of_view(&x->tau), tau));
}

enum { GREATEST_WORD = 0x7fefffff };

// The upper word of an entry's greater part. These order as the magnitudes do. In a square that is not above the
// diagonal, a place outside the triangle stands for another of the square's, so that no load needs a branch.
SHARED_FN uint32_t cushion_word(const struct sunzi_view *x, double *member, int row, int column) {
    const int parts = parts_of_view(x);
    row = min_int(row, (int)x->rows - 1);
    const double *entry = entry_of(&x->at, parts, member, row, min_int(column, row));
    const double other = entry[column < row ? parts - 1 : 0]; // the diagonal is real
    return (uint32_t)max_int((int)upper_size(double_bits(entry[0])), (int)upper_size(double_bits(other)));
}

SHARED_FN void write_cushion(const struct cushioning *x, int member, int down, int across, uint32_t word) {
    write_view(&x->cushions, member, down, across, value_of(bits_double((uint64_t)word << 32), 0));
}

SHARED_FN void spoil_entry(const struct spoil *x, int member, int row, int column) {
    const struct value not_a_number = {NAN, NAN};
    const int failed_order = x->info[member];
    if (failed_order && column >= failed_order - 1 && is_kept(&x->factor, row, column))
        write_view(&x->factor, member, row, column, not_a_number);
}

#endif
