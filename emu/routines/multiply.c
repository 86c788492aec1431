// A product is one action, unless it is a TRMM in place. That is halved until a copy of B's rows is small, so that no
// action reads what it writes. The sizes are fixed, since the result's bits depend on them.
#include "emu/routines/routines.h"

enum { LARGEST_ORDER = 2048, MOST_COPIED_BYTES = 64 << 20 };

// `width` columns of B at a time.
static void multiply_copies(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_view t, struct sunzi_view b,
                            int64_t width) {
    const size_t stacked = walk->stacked;
    for (int64_t first = 0; first < b.columns && !walk->stopped; first += width) {
        const struct sunzi_view b1 = some_columns(b, interval(first, MIN(first + width, b.columns)));
        const struct sunzi_view w = lies_along_rows(b.at) ? transposed(sunzi_temporary(walk, b, b1.columns, b1.rows))
                                                          : sunzi_temporary(walk, b, b1.rows, b1.columns);
        // W = B1
        sunzi_copy(walk, b1, w);
        // B1 = alpha T W
        sunzi_gemm(walk, alpha, t, w, ZERO, b1);
        walk->stacked = stacked;
    }
}

// The trailing rows go first, while the leading ones that they need are as they were.
// NOLINTNEXTLINE(misc-no-recursion)
static void multiply(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_view t, struct sunzi_view b,
                     int64_t width) {
    if (t.rows <= LARGEST_ORDER) {
        multiply_copies(walk, alpha, t, b, width);
        return;
    }
    const struct halves h = halves_of(t, TILE);
    const struct sunzi_view b1 = some_rows(b, h.leading);
    const struct sunzi_view b2 = some_rows(b, h.trailing);
    // B2 = alpha T22 B2
    multiply(walk, alpha, block(t, h.trailing, h.trailing), b2, width);
    // B2 += alpha T21 B1
    sunzi_gemm(walk, alpha, block(t, h.trailing, h.leading), b1, ONE, b2);
    // B1 = alpha T11 B1
    multiply(walk, alpha, block(t, h.leading, h.leading), b1, width);
}

void sunzi_trmm(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_view t, struct sunzi_view b) {
    if (is_empty(b)) return;
    const int64_t column_bytes = MIN(t.rows, LARGEST_ORDER) * (int64_t)(sizeof(double) << b.is_complex);
    multiply(walk, alpha, t, b, MOST_COPIED_BYTES / column_bytes / TILE * TILE);
}

bool sunzi_is_in_place(const struct sunzi_product *p) {
    if (!is_triangular(&p->a) && !is_triangular(&p->b)) return false;
    return is_same_view(is_triangular(&p->a) ? &p->b : &p->a, &p->d, p->batch);
}

void sunzi_walk_multiply(struct walk *walk, const struct sunzi_product *product) {
    const struct operands x = operands_of(product);
    if (!sunzi_is_in_place(product))
        add_product_as_it_is(walk, product);
    else if (is_triangular(&product->a))
        sunzi_trmm(walk, product->alpha, x.a, x.d);
    else
        sunzi_trmm(walk, product->alpha, transposed(x.b), transposed(x.d));
}
