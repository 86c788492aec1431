// Cholesky by halving the columns: factor the left half down to the matrix's last row, take its product off the right
// half, and factor that.
#include "emu/routines/actions.h"

// L21 L11' = A21, which transposed is conj(L11) L21^T = A21^T.
static void factor_block(struct walk *walk, const struct sunzi_product *all, int64_t first, int64_t width) {
    struct sunzi_product p = *all;
    p.m = p.n = p.k = width;
    p.d = block_view(all->d, first, first);
    sunzi_add_action(walk, (struct action){.kind = ACTION_FACTOR, .product = p, .first_row = (int32_t)first});

    p.n = all->m - first - width;
    p.a = p.d;
    p.a.structure = SUNZI_TRIANGULAR;
    p.a.stored = SUNZI_LOWER;
    p.a.conjugate = p.is_complex;
    p.b = p.c = p.d = transposed_view(block_view(all->d, first + width, first));
    p.triangle = SUNZI_FULL;
    p.hermitian = false;
    if (p.n) sunzi_add_action(walk, (struct action){.kind = ACTION_SUBSTITUTE, .product = p});
}

// NOLINTNEXTLINE(misc-no-recursion)
static void factor(struct walk *walk, const struct sunzi_product *all, int64_t first, int64_t width) {
    if (walk->stopped) return;
    if (width <= BLOCK_ORDER) {
        factor_block(walk, all, first, width);
        return;
    }
    const int64_t half = sunzi_half(width, BLOCK_ORDER);
    const int64_t middle = first + half;
    struct sunzi_product update = *all;
    update.m = all->m - middle;
    update.n = width - half;
    update.k = half;
    update.a = block_view(all->d, middle, first);
    update.b = transposed_view(update.a);
    update.b.conjugate = update.is_complex;
    update.c = update.d = block_view(all->d, middle, middle);
    update.alpha = sunzi_constant(-1);
    factor(walk, all, first, half);
    sunzi_add_product(walk, update);
    factor(walk, all, middle, width - half);
}

// If A = U' U, then the transpose of U is the lower factor of the transpose of A.
void sunzi_walk_cholesky(struct walk *walk, const struct sunzi_product *p) {
    struct sunzi_product all = {.m = p->m,
                                .batch = 1,
                                .d = p->triangle == SUNZI_LOWER ? p->d : transposed_view(p->d),
                                .alpha = sunzi_constant(1),
                                .beta = sunzi_constant(1),
                                .triangle = SUNZI_LOWER,
                                .is_complex = p->is_complex,
                                .hermitian = p->is_complex};
    all.d.conjugate = false;
    factor(walk, &all, 0, p->m);
}
