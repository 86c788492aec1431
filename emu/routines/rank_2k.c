// SYR2K and HER2K as two updates of the triangle, the second by the first's transpose.
#include "emu/routines/actions.h"

void sunzi_walk_rank_2k(struct walk *walk, const struct sunzi_product *first) {
    struct sunzi_product second = *first;
    second.a = transposed_view(first->b);
    second.b = transposed_view(first->a);
    second.a.conjugate ^= first->hermitian;
    second.b.conjugate ^= first->hermitian;
    second.alpha.conjugate ^= first->hermitian;
    second.beta = sunzi_constant(1);
    second.c = first->d;
    sunzi_add_product(walk, *first);
    sunzi_add_product(walk, second);
}
