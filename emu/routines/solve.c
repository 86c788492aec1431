// TRSM by halving. Diagonal blocks are substituted and never inverted, and each product meets FP64's bound entry by
// entry, so the whole is as backward stable as plain substitution.
#include "emu/routines/routines.h"

// Where FP64 is slow, smaller blocks are worth their launches.
static int substituted_order(const struct sunzi_tuning *tuning) {
    const bool is_slow = !sunzi_has_fast_fp64(tuning->break_even) && tuning->method == SUNZI_BEST_METHOD;
    return is_slow && sunzi_may_use_digits(tuning) ? BLOCK_ORDER / 2 : BLOCK_ORDER;
}

// An upper triangle is a lower one read from its last entry.
static void substitute(struct walk *walk, struct substitution x) {
    if (x.triangle.at.stored == SUNZI_UPPER) {
        x.triangle = transposed(upside_down(transposed(upside_down(x.triangle))));
        x.triangle.at.stored = SUNZI_LOWER;
        x.sides = upside_down(x.sides);
    }
    add_substitution(walk, x);
}

// B = scale T^-1 B. Each row takes alpha in the first action that writes it, and after that its scale is 1. The last
// one to write it is a substitution, which gives zeros for alpha = 0 whatever it finds.
// NOLINTNEXTLINE(misc-no-recursion)
static void solve(struct walk *walk, const struct sunzi_scalar *alpha, struct sunzi_scalar scale, struct sunzi_view t,
                  struct sunzi_view b) {
    const int order = substituted_order(&walk->tuning);
    if (t.rows <= order) {
        substitute(walk, (struct substitution){t, b, *alpha, scale});
        return;
    }
    const struct halves h = halves_of(t, t.rows > BLOCK_ORDER ? BLOCK_ORDER : order);
    const struct sunzi_view b1 = some_rows(b, h.leading);
    const struct sunzi_view b2 = some_rows(b, h.trailing);
    // B1 = scale T11^-1 B1
    solve(walk, alpha, scale, block(t, h.leading, h.leading), b1);
    // B2 = scale B2 - T21 B1
    sunzi_gemm(walk, MINUS_ONE, block(t, h.trailing, h.leading), b1, scale, b2);
    // B2 = T22^-1 B2
    solve(walk, alpha, ONE, block(t, h.trailing, h.trailing), b2);
}

void sunzi_trsm(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_view t, struct sunzi_view b) {
    if (!is_empty(b)) solve(walk, &alpha, alpha, t, b);
}

void sunzi_walk_solve(struct walk *walk, const struct sunzi_product *product) {
    const struct operands x = operands_of(product);
    if (is_triangular(&product->a))
        sunzi_trsm(walk, product->alpha, x.a, x.d);
    else
        sunzi_trsm(walk, product->alpha, transposed(x.b), transposed(x.d));
}
