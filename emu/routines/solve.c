// TRSM by halving. Diagonal blocks are substituted and never inverted, and each product meets FP64's bound entry by
// entry, so the whole is as backward stable as plain substitution.
#include "emu/routines/actions.h"

static struct sunzi_matrix with_rows_reversed(struct sunzi_matrix x, int64_t rows) {
    x.offset += (rows - 1) * x.row_stride;
    x.row_stride = -x.row_stride;
    return x;
}

// An upper triangle is a lower one read from its last entry.
static void substitute(struct walk *walk, struct sunzi_product p) {
    if (p.a.stored == SUNZI_UPPER) {
        p.a = transposed_view(with_rows_reversed(transposed_view(with_rows_reversed(p.a, p.m)), p.m));
        p.a.stored = SUNZI_LOWER;
        p.b = p.c = p.d = with_rows_reversed(p.d, p.m);
    }
    sunzi_add_action(walk, (struct action){.kind = ACTION_SUBSTITUTE, .product = p});
}

// Each row takes alpha in the first action that writes it. The last one to write it is a substitution, which gives
// zeros for alpha = 0 whatever it finds, so those keep alpha to look at.
static void solve(struct walk *walk, const struct sunzi_product *p) { // NOLINT(misc-no-recursion)
    if (walk->stopped) return;
    if (p->m <= walk->solved_order) {
        substitute(walk, *p);
        return;
    }
    struct halves halves = sunzi_halve(p, p->m > BLOCK_ORDER ? BLOCK_ORDER : walk->solved_order);
    halves.coupling.alpha = sunzi_constant(-1);
    halves.trailing.beta = sunzi_constant(1);
    solve(walk, &halves.leading);
    sunzi_add_product(walk, halves.coupling);
    solve(walk, &halves.trailing);
}

void sunzi_walk_solve(struct walk *walk, const struct sunzi_product *product) {
    struct sunzi_product p = is_triangular(&product->b) ? sunzi_transposed(product) : *product;
    p.beta = p.alpha; // from here on, what the rows are still to be multiplied by
    solve(walk, &p);
}
