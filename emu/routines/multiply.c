// A product is one action, unless it is a TRMM in place. That is halved until a copy of B's rows is small, so that no
// action reads what it writes. The sizes are fixed, since the result's bits depend on them.
#include <sys/param.h>

#include "emu/routines/actions.h"

enum { LARGEST_ORDER = 2048, MOST_COPIED_BYTES = 64 << 20 };

static size_t element_bytes(const struct sunzi_product *p) { return sizeof(double) << p->is_complex; }

static struct sunzi_product with_triangle_first(const struct sunzi_product *p) {
    return is_triangular(&p->b) ? sunzi_transposed(p) : *p;
}

// The columns of B that are copied at a time, for a triangle of any order up to the largest.
static int64_t copied_columns(const struct sunzi_product *p, int64_t order) {
    return MIN(p->n, (int64_t)(MOST_COPIED_BYTES / element_bytes(p)) / order / TILE * TILE);
}

size_t sunzi_in_place_bytes(const struct sunzi_product *product) {
    if (!is_triangular(&product->a) && !is_triangular(&product->b)) return 0;
    const struct sunzi_product p = with_triangle_first(product);
    if (!is_same_view(&p.b, &p.d, p.batch)) return 0;
    const int64_t order = MIN(p.m, LARGEST_ORDER);
    return (size_t)(order * copied_columns(&p, order)) * element_bytes(&p);
}

static void multiply_from_copies(struct walk *walk, const struct sunzi_product *all, int64_t columns) {
    for (int64_t first = 0; first < all->n && !walk->stopped; first += columns) {
        struct sunzi_product p = *all;
        p.n = MIN(columns, all->n - first);
        p.c = p.d = block_view(all->d, 0, first);
        const bool down_columns = p.d.row_stride == 1;
        p.b = (struct sunzi_matrix){
            .data = walk->scratch, .row_stride = down_columns ? 1 : p.n, .column_stride = down_columns ? p.m : 1};
        struct sunzi_product copy = p;
        copy.d = p.b;
        sunzi_add_action(
            walk, (struct action){.kind = ACTION_COPY, .product = down_columns ? copy : sunzi_transposed(&copy)});
        sunzi_add_product(walk, p);
    }
}

// The trailing rows go first, while the leading ones that they need are as they were.
// NOLINTNEXTLINE(misc-no-recursion)
static void multiply_in_place(struct walk *walk, const struct sunzi_product *p, int64_t columns) {
    if (walk->stopped) return;
    if (p->m <= LARGEST_ORDER) {
        multiply_from_copies(walk, p, columns);
        return;
    }
    struct halves halves = sunzi_halve(p, TILE);
    halves.coupling.beta = sunzi_constant(1);
    multiply_in_place(walk, &halves.trailing, columns);
    sunzi_add_product(walk, halves.coupling);
    multiply_in_place(walk, &halves.leading, columns);
}

void sunzi_walk_multiply(struct walk *walk, const struct sunzi_product *product) {
    if (!sunzi_in_place_bytes(product)) {
        sunzi_add_action(walk, (struct action){.kind = ACTION_PRODUCT, .product = *product});
        return;
    }
    const struct sunzi_product p = with_triangle_first(product);
    multiply_in_place(walk, &p, copied_columns(&p, MIN(p.m, LARGEST_ORDER)));
}
