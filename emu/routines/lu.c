// LU with partial pivoting, and what uses its factors. The pivots are data, so the actions depend on sizes alone.
//
// The columns go in wide blocks, so that the products which update the rest have a long k, and a block's go in panels.
#include "emu/routines/panels.h"

struct lu {
    struct panels panels;
    struct sunzi_pivots pivots;
    int32_t *info;
};

static int64_t block_width(int64_t order) {
    enum { WIDE = 512, WIDER = 1024, LEAST_FOR_WIDER = 6144 };
    return order < LEAST_FOR_WIDER ? WIDE : WIDER;
}

static void swap_rows(struct walk *walk, struct swap swap) {
    if (swap.pivots.rows && swapped_columns(&swap)) add_swap(walk, swap);
}

// `a` starts on the diagonal at `first_row`, and goes down to the matrix's last row.
// NOLINTNEXTLINE(misc-no-recursion)
static void factor(struct walk *walk, const struct lu *lu, struct sunzi_view a, int64_t first_row, int64_t width) {
    const int64_t order = MIN(a.rows, a.columns);
    for (int64_t first = 0; first < order && !walk->stopped; first += width) {
        const struct interval own = interval(first, MIN(first + width, order));
        const struct interval below = interval(end_of(own), a.rows);
        const struct interval right = interval(end_of(own), a.columns);
        const struct sunzi_view a1 = block(a, interval(first, a.rows), own);
        const struct sunzi_view u12 = block(a, own, right);
        const int32_t row = (int32_t)(first_row + first);
        // P [A11; A21] = [L11; L21] U11
        if (width > lu->panels.width)
            factor(walk, lu, a1, row, lu->panels.width);
        else
            add_lu_panel(walk, (struct lu_panel){sunzi_panel(walk, &lu->panels, a1, row), lu->pivots,
                                                 .failures = {.info = lu->info, .first_row = row}});
        // The columns on either side = P times themselves
        swap_rows(walk, (struct swap){a, (int32_t)first_row, lu->pivots, span_of(row, row + (int)own.count),
                                      .skipped = span_of((int)first, (int)end_of(own))});
        // U12 = L11^-1 A12
        sunzi_trsm(walk, ONE, unit_lower(block(a, own, own)), u12);
        // A22 -= L21 U12
        sunzi_gemm(walk, MINUS_ONE, block(a, below, own), u12, ONE, block(a, below, right));
    }
}

void sunzi_walk_lu(struct walk *walk, const struct sunzi_system *system) {
    const struct sunzi_view a = system->a;
    const struct lu lu = {sunzi_begin_panels(walk, a), system->pivots, system->info};
    factor(walk, &lu, a, 0, block_width(MIN(a.rows, a.columns)));
}

static void solve(struct walk *walk, const struct sunzi_system *system) {
    const struct sunzi_view lu = system->conjugates ? conjugate(system->a) : system->a;
    const struct sunzi_view b = system->b;
    const struct swap swap = {b, 0, system->pivots, span_of(0, (int)b.rows), .backwards = system->transposes};
    if (system->transposes) {
        // X = P^T L^-T U^-T B
        sunzi_trsm(walk, ONE, transposed(upper(lu)), b);
        sunzi_trsm(walk, ONE, transposed(unit_lower(lu)), b);
        swap_rows(walk, swap);
    } else {
        // X = U^-1 L^-1 P B
        swap_rows(walk, swap);
        sunzi_trsm(walk, ONE, unit_lower(lu), b);
        sunzi_trsm(walk, ONE, upper(lu), b);
    }
}

void sunzi_walk_lu_solve(struct walk *walk, const struct sunzi_system *system) {
    sunzi_clear_info(walk, system);
    solve(walk, system);
}

void sunzi_walk_lu_invert(struct walk *walk, const struct sunzi_system *system) {
    add_find_zero(walk, (struct find_zero){upper(system->a), system->info});
    // X = A^-1 I
    sunzi_set_identity(walk, system->b, 0);
    solve(walk, system);
}
