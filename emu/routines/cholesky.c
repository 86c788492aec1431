// Cholesky by halving the columns: factor the left half down to the matrix's last row, take its product off the right
// half, and factor that.
#include "emu/routines/routines.h"

// `a` is the columns in hand, from the diagonal down.
static void factor(struct walk *walk, struct sunzi_view a, struct failures failures) { // NOLINT(misc-no-recursion)
    const int64_t width =
        a.columns <= CHOLESKY_ORDER ? a.columns : half_of(a.columns, a.columns > TILE ? TILE : CHOLESKY_ORDER);
    const struct interval left = interval(0, width);
    const struct interval right = interval(width, a.columns);
    const struct interval below = interval(width, a.rows);
    const struct sunzi_view l21 = block(a, below, left);
    if (!right.count) {
        const struct sunzi_view l11 = lower(block(a, left, left));
        // A11 = L11 L11'
        add_cholesky_block(walk, (struct cholesky_block){l11, failures});
        // L21 = A21 L11'^-1, which transposed is conj(L11)^-1 A21^T
        if (below.count) add_substitution(walk, (struct substitution){conjugate(l11), transposed(l21), ONE, ONE});
        return;
    }
    // [A11; A21] = [L11; L21] L11'
    factor(walk, some_columns(a, left), failures);
    // A22 -= L21 L21'
    sunzi_gemm(walk, MINUS_ONE, l21, adjoint(block(a, right, left)), ONE, block(a, below, right));
    // A22 = L22 L22'
    failures.first_row += (int32_t)width;
    factor(walk, block(a, below, right), failures);
}

// If A = U' U, then the transpose of U is the lower factor of the transpose of A.
void sunzi_walk_cholesky(struct walk *walk, const struct sunzi_system *system) {
    const bool is_lower = system->a.at.stored == SUNZI_LOWER;
    const struct sunzi_view a = is_lower ? system->a : transposed(system->a);
    factor(walk, a, (struct failures){.info = system->info, .infinity_fails = is_lower});
    add_spoil(walk, (struct spoil){a, system->info});
}

void sunzi_walk_cholesky_solve(struct walk *walk, const struct sunzi_system *system) {
    const struct sunzi_view l = system->a.at.stored == SUNZI_LOWER ? system->a : adjoint(system->a);
    sunzi_clear_info(walk, system);
    // X = L'^-1 L^-1 B
    sunzi_trsm(walk, ONE, l, system->b);
    sunzi_trsm(walk, ONE, adjoint(l), system->b);
}
