// Cholesky by halving the columns: factor the left half down to the matrix's last row, take its product off the right
// half, and factor that.
#include "emu/routines/routines.h"

// Each entry of A is at most that of abs(L) abs(L'), against which the whole factorisation's error is bounded. So an
// update may measure its errors against A as it was given. That saves many moduli on a covariance, whose later updates
// have far smaller terms. A small matrix, or fast FP64, would not repay the pass over A.
static struct sunzi_matrix find_cushions(struct walk *walk, struct sunzi_view a) {
    enum { LEAST_ORDER = 256 };
    const struct sunzi_tuning *tuning = &walk->tuning;
    if (a.rows < LEAST_ORDER || sunzi_has_fast_fp64(tuning->break_even) || tuning->norm_bound || tuning->moduli)
        return (struct sunzi_matrix){0};
    const int64_t order = howmany(a.rows, SUNZI_CUSHIONED_SIDE);
    const struct sunzi_view cushions = sunzi_temporary(walk, (struct sunzi_view){.members = a.members}, order, order);
    add_cushioning(walk, (struct cushioning){a, cushions});
    return cushions.at;
}

// `a` is the columns in hand, from the diagonal down. `cushions` starts at its corner.
// NOLINTNEXTLINE(misc-no-recursion)
static void factor(struct walk *walk, struct sunzi_view a, struct sunzi_matrix cushions, struct failures failures) {
    static_assert(CHOLESKY_ORDER % SUNZI_CUSHIONED_SIDE == 0, "a block starts where a cushion's square does");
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
    factor(walk, some_columns(a, left), cushions, failures);
    // A22 -= L21 L21'
    const struct sunzi_view a22 = block(a, below, right);
    cushions = block_view(cushions, width / SUNZI_CUSHIONED_SIDE, width / SUNZI_CUSHIONED_SIDE);
    const struct operands update = {l21, adjoint(block(a, right, left)), a22, a22};
    sunzi_multiply_add_cushioned(walk, MINUS_ONE, ONE, update, cushions);
    // A22 = L22 L22'
    failures.first_row += (int32_t)width;
    factor(walk, a22, cushions, failures);
}

// If A = U' U, then the transpose of U is the lower factor of the transpose of A.
void sunzi_walk_cholesky(struct walk *walk, const struct sunzi_system *system) {
    const bool is_lower = system->a.at.stored == SUNZI_LOWER;
    const struct sunzi_view a = is_lower ? system->a : transposed(system->a);
    const size_t stacked = walk->stacked;
    factor(walk, a, find_cushions(walk, a), (struct failures){.info = system->info, .infinity_fails = is_lower});
    walk->stacked = stacked;
    add_spoil(walk, (struct spoil){a, system->info});
}

void sunzi_walk_cholesky_solve(struct walk *walk, const struct sunzi_system *system) {
    const struct sunzi_view l = system->a.at.stored == SUNZI_LOWER ? system->a : adjoint(system->a);
    sunzi_clear_info(walk, system);
    // X = L'^-1 L^-1 B
    sunzi_trsm(walk, ONE, l, system->b);
    sunzi_trsm(walk, ONE, adjoint(l), system->b);
}
