// The Hermitian eigensolver, for other routines to call, and its stages. Every view here has one member.
#ifndef SUNZI_EMU_ROUTINES_EIGEN_H
#define SUNZI_EMU_ROUTINES_EIGEN_H

#include "emu/routines/looking.h"

// The most values that the range can hold.
static inline int64_t sunzi_most_in_range(struct sunzi_range range, int64_t order) {
    return range.kind == SUNZI_BY_INDEX ? range.count : order;
}

// Solves the Hermitian `a`, which it only reads, and returns the number of values in the range. Those start the real
// column `values`, ascending, and their vectors start `vectors`. Both must have room for the most, unless `vectors` has
// no columns, and its entries must be contiguous, as a temporary's are. It looks at the data, and checks its result.
// If that stops the walk, the two hold nothing of use.
int64_t sunzi_eigenpairs(struct walk *walk, struct sunzi_view a, struct sunzi_range range, struct sunzi_view values,
                         struct sunzi_view vectors);

// The stages follow. A = Q1 B Q1' for a band B, B = Q2 T Q2' for a real tridiagonal T, and T = Z L Z'.

// `a` has both triangles. Its lower one becomes B and, under that, Q1's reflectors. Returns their tau, on the stack.
struct sunzi_view sunzi_reduce_to_band(struct walk *walk, struct sunzi_view a);

// Z = Q1 Z.
void sunzi_undo_band(struct walk *walk, struct sunzi_view a, struct sunzi_view tau, struct sunzi_view z);

// Returns the band's columns, on the stack, whose first two rows are T. With `keeps_trail`, Q2's reflectors replace the
// upper triangle of `a`, which is a temporary.
struct sunzi_view sunzi_chase_bulges(struct walk *walk, struct sunzi_view a, bool keeps_trail);

// Z = Q2 Z.
void sunzi_undo_chase(struct walk *walk, struct sunzi_view a, struct sunzi_view z);

// T, solved but for the last product.
struct conquest {
    struct tree tree;
    int32_t *origins;         // the string of each value
    struct sunzi_view halves; // the vectors of the top node's two
};

// `values` becomes all of T's, ascending, plus `centre`. `z` is real and contiguous, and lends its memory. Without
// columns, it says that no vectors will be wanted. The result is on the stack.
struct conquest sunzi_divide_and_conquer(struct walk *walk, struct sunzi_view band, int64_t order, const double *centre,
                                         double *values, struct sunzi_view z);

// `z` becomes T's vectors, from that of value number `first` on.
void sunzi_conquered_vectors(struct walk *walk, const struct conquest *conquest, int64_t first, struct sunzi_view z);

// Some eigenpairs of `factor` times A, whose norm is `norm`.
struct eigenpairs {
    struct sunzi_view a, vectors;
    double *values;
    double factor, norm;
};

// Both stop the walk if the result fails. The second may repair it.
void sunzi_check_values(struct walk *walk, const struct digest *digest, int64_t order);
void sunzi_check_vectors(struct walk *walk, const struct eigenpairs *pairs);

static inline struct sunzi_view real_type(struct sunzi_view x) {
    x.is_complex = false;
    return x;
}

// A contiguous matrix of another shape, in the memory of the contiguous `x`.
static inline struct sunzi_view reshaped(struct sunzi_view x, int64_t rows, int64_t columns, int64_t members) {
    x.at.column_stride = rows;
    x.at.batch_stride = rows * columns;
    return (struct sunzi_view){x.at, rows, columns, members, x.is_complex};
}

// `count` members, of which the first is number `first`, and each is `step` after the one before.
static inline struct sunzi_view some_members(struct sunzi_view x, int64_t first, int64_t step, int64_t count) {
    assert(!x.at.indirect || count == 1);
    if (x.at.indirect)
        x.at.data = (double *const *)x.at.data + first;
    else
        x.at.offset += first * x.at.batch_stride;
    x.at.batch_stride *= step;
    x.members = count;
    return x;
}

static inline struct sunzi_view one_member(struct sunzi_view x, int64_t member) {
    return some_members(x, member, 1, 1);
}

// The address of entry `at` of an array on the walk's stack, which a forecast does not have.
static inline double *double_at(const void *array, int64_t at) {
    return (double *)((uintptr_t)array + (size_t)at * sizeof(double));
}

#endif
