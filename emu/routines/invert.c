// Inverses of a triangle, and of a matrix from its Cholesky factor, by halving. Both keep LAPACK's order of steps, and
// so its bound on X T - I.
#include "emu/routines/routines.h"

// A block up to this order goes through a full square, whose zeros cost less than more launches would.
enum { WHOLE_ORDER = 512 };

// NOLINTNEXTLINE(misc-no-recursion)
static void invert(struct walk *walk, struct sunzi_view t) {
    if (t.rows <= WHOLE_ORDER) {
        const size_t stacked = walk->stacked;
        const struct sunzi_view x = sunzi_temporary(walk, t, t.rows, t.rows);
        // X = I T^-1
        sunzi_set_identity(walk, x, 0);
        sunzi_trsm(walk, ONE, transposed(t), transposed(x));
        sunzi_copy(walk, x, t);
        walk->stacked = stacked;
        return;
    }
    const struct halves h = halves_of(t, WHOLE_ORDER);
    const struct sunzi_view t11 = block(t, h.leading, h.leading);
    const struct sunzi_view t21 = block(t, h.trailing, h.leading);
    const struct sunzi_view t22 = block(t, h.trailing, h.trailing);
    // X22 = T22^-1
    invert(walk, t22);
    // X21 = -X22 T21 T11^-1
    sunzi_trmm(walk, ONE, t22, t21);
    sunzi_trsm(walk, MINUS_ONE, transposed(t11), transposed(t21));
    // X11 = T11^-1
    invert(walk, t11);
}

void sunzi_walk_triangle_invert(struct walk *walk, const struct sunzi_system *system) {
    add_find_zero(walk, (struct find_zero){system->a, system->info});
    invert(walk, system->a);
}

// The lower triangular X becomes the lower triangle of X' X.
static void square(struct walk *walk, struct sunzi_view x) { // NOLINT(misc-no-recursion)
    if (x.rows <= WHOLE_ORDER) {
        const size_t stacked = walk->stacked;
        const struct sunzi_view copy = sunzi_temporary(walk, x, x.rows, x.rows);
        sunzi_copy(walk, x, copy);
        sunzi_gemm(walk, ONE, adjoint(copy), copy, ZERO, with_structure(x, SUNZI_HERMITIAN, SUNZI_LOWER));
        walk->stacked = stacked;
        return;
    }
    const struct halves h = halves_of(x, WHOLE_ORDER);
    const struct sunzi_view x11 = block(x, h.leading, h.leading);
    const struct sunzi_view x21 = block(x, h.trailing, h.leading);
    const struct sunzi_view x22 = block(x, h.trailing, h.trailing);
    // A11 = X11' X11 + X21' X21
    square(walk, x11);
    sunzi_gemm(walk, ONE, adjoint(x21), x21, ONE, with_structure(x11, SUNZI_HERMITIAN, SUNZI_LOWER));
    // A21 = X22' X21
    sunzi_trmm(walk, ONE, adjoint(x22), x21);
    // A22 = X22' X22
    square(walk, x22);
}

// If A = U' U, then the transpose of U is the lower factor of the transpose of A.
void sunzi_walk_cholesky_invert(struct walk *walk, const struct sunzi_system *system) {
    const struct sunzi_view l = system->a.at.stored == SUNZI_LOWER ? system->a : transposed(system->a);
    add_find_zero(walk, (struct find_zero){l, system->info});
    // A^-1 = L'^-1 L^-1
    invert(walk, l);
    square(walk, l);
}
