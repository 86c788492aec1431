// SYR2K and HER2K as two updates of the triangle, the second by the first's transpose.
#include "emu/routines/routines.h"

void sunzi_walk_rank_2k(struct walk *walk, const struct sunzi_product *product) {
    struct sunzi_view (*const mirrored)(struct sunzi_view) = product->hermitian ? adjoint : transposed;
    struct operands x = operands_of(product);
    x.d = with_structure(x.d, product->hermitian ? SUNZI_HERMITIAN : SUNZI_SYMMETRIC, product->triangle);
    struct sunzi_scalar mirrored_alpha = product->alpha;
    mirrored_alpha.conjugate ^= product->hermitian;
    // D = alpha A B + beta C
    sunzi_multiply_add(walk, product->alpha, product->beta, x);
    // D += alpha' B' A'
    sunzi_gemm(walk, mirrored_alpha, mirrored(x.b), mirrored(x.a), ONE, x.d);
}
