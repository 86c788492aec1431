// The arithmetic of a diagonal block, which stays in FP64: substitution, and the Cholesky factor. The kernels and the
// C model take each entry's terms in the order of their columns, so they agree bit for bit.
#ifndef SUNZI_PTX_LAPACK_BLOCK_H
#define SUNZI_PTX_LAPACK_BLOCK_H

#include "ptx/base/maps.h"
#include "ptx/lapack/arithmetic.h"

// A larger block leaves more work in FP64, and a smaller one makes products with too short a k to gain.
enum { BLOCK_ORDER = TILE };

// Cholesky's are smaller, since one multiprocessor factors each.
enum { CHOLESKY_ORDER = BLOCK_ORDER / 2 };

// The substitution kernel: a block of threads takes a warp's width of columns, and each warp a tier of rows.
enum { SUBSTITUTE_COLUMNS = WARP_SIZE, TIER_ROWS = BLOCK_ORDER / WARPS };

// A square of the triangle for each tier, two solved tiers, and four doubles for each divisor, if all is complex.
enum {
    SUBSTITUTE_ELEMENTS = (BLOCK_ORDER + 2 * SUBSTITUTE_COLUMNS) * TIER_ROWS,
    SUBSTITUTE_SHARED_BYTES = (2 * SUBSTITUTE_ELEMENTS + 4 * BLOCK_ORDER) * DOUBLE_BYTES,
};

// The right-hand sides become the X for which T X = scale B, with T lower triangular; or zero if alpha is.
struct substitution {
    struct sunzi_view triangle, sides;
    struct sunzi_scalar alpha, scale;
};

// Where a factorisation says, for each member, whether it has failed: 0, or the row of the first bad pivot, from 1.
struct failures {
    int32_t *info;
    int32_t first_row;   // of the block in hand, in the whole matrix. The block at row 0 finds any value in `info`.
    bool infinity_fails; // as a pivot of Cholesky's, which it does in cuSOLVER for the lower triangle
};

// The lower triangle becomes its Cholesky factor.
struct cholesky_block {
    struct sunzi_view block;
    struct failures failures;
};

// An entry of the right-hand side, as substitution starts from it.
SHARED_FN struct value right_side(const struct coefficient *beta, int parts, struct value x) {
    const struct value nothing = {-0.0, -0.0};
    return beta->is_one ? x : scale_add(beta, parts, x, nothing);
}

SHARED_FN int32_t failure_so_far(const struct failures *v, int member) { return v->first_row ? v->info[member] : 0; }

// A good pivot is above zero, and not NaN. By integer instructions, since every thread asks.
SHARED_FN int32_t failure_after_pivot(const struct failures *v, int32_t so_far, int column, double pivot) {
    const bool is_good = double_bits(pivot) - 1 < ((uint64_t)NONFINITE_FIELD << 52) - v->infinity_fails;
    return so_far || is_good ? so_far : v->first_row + column + 1;
}

// From a bad pivot on, dividing by infinite ones makes the columns zeros. So the products that are still queued find
// ordinary data, and the other members of a batch lose no speed. The last action turns those columns into NaN.
SHARED_FN double pivot_in_force(double pivot, int32_t failure) { return failure ? INFINITY : pivot; }

// A block is first factored as L D L', so that no step waits for a square root. This is x / pivot, for the update.
SHARED_FN struct value over_pivot(int parts, struct value x, double pivot, double reciprocal) {
    return value_of(corrected_quotient(x.re, pivot, reciprocal),
                    parts == 2 ? corrected_quotient(x.im, pivot, reciprocal) : 0);
}

SHARED_FN struct value over_real(int parts, struct value x, double y) {
    return value_of(x.re / y, parts == 2 ? x.im / y : 0);
}

#endif
