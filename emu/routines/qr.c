// Householder QR, and what uses its reflectors.
//
// Reflectors are applied a block at a time, in the UT form of Joffrain, Low, Quintana-Orti, van de Geijn and Van Zee:
// H1 ... Hk = I - V S^-1 V', where S' is the strict lower triangle of V' V with 1 / conj(tau) on its diagonal. So a
// block needs one more product and a solve, and no recurrence.
//
// LAPACK bounds these routines' errors by the norms of columns. So their products are certified against norms too,
// and run at full speed on any data.
#include "emu/routines/panels.h"

// V = [I; 0] + `tails`. The ones would dwarf the other entries, and so cost those their last bits in a product.
struct reflectors {
    struct sunzi_view tails;
    struct sunzi_view triangle; // S'
};

// `a` holds them under its diagonal. They are copied to the walk's stack.
static struct reflectors gather(struct walk *walk, struct sunzi_view a, struct sunzi_view tau) {
    const struct sunzi_view tails = sunzi_temporary(walk, a, a.rows, a.columns);
    const struct sunzi_view s = sunzi_temporary(walk, a, a.columns, a.columns);
    add_copy(walk, (struct copy){a, tails, COPY_UNDER_DIAGONAL});
    // Under the diagonal, S' = tails' tails + the top of tails
    const struct sunzi_view top = some_rows(tails, interval(0, a.columns));
    sunzi_multiply_add(walk, ONE, ONE, (struct operands){adjoint(tails), tails, top, lower(s)});
    add_invert_tau(walk, (struct invert_tau){tau, s});
    return (struct reflectors){tails, lower(s)};
}

// C = Q C, or Q' C if `is_adjoint`.
static void reflect(struct walk *walk, struct reflectors h, bool is_adjoint, struct sunzi_view c) {
    const struct sunzi_view top = some_rows(c, interval(0, h.tails.columns));
    const struct sunzi_view w = lies_along_rows(c.at) ? transposed(sunzi_temporary(walk, c, top.columns, top.rows))
                                                      : sunzi_temporary(walk, c, top.rows, top.columns);
    // W = V' C
    sunzi_multiply_add(walk, ONE, ONE, (struct operands){adjoint(h.tails), c, top, w});
    // W = -S^-1 W, or -S'^-1 W
    sunzi_trsm(walk, MINUS_ONE, is_adjoint ? h.triangle : adjoint(h.triangle), w);
    // C += V W
    sunzi_gemm(walk, ONE, h.tails, w, ONE, c);
    sunzi_add(walk, w, top);
}

// How many reflectors to apply at once to `c`. More give the products a longer k, but S costs their number squared.
static int64_t block_width(struct sunzi_view c, int64_t narrowest) {
    enum { WIDEST = 1024, BLOCKS = 8, FEWEST_BLOCKS = 4, MOST_COPIED_BYTES = 256 << 20 };
    const int64_t line_bytes = MAX(c.rows, c.columns) * c.members * DOUBLE_BYTES * parts_of_view(&c);
    int64_t width = narrowest;
    while (width < WIDEST && width * BLOCKS * width * BLOCKS < c.rows * c.columns && width * FEWEST_BLOCKS < c.columns)
        width *= 2;
    while (width > MIN(narrowest, NARROWEST_PANEL) && width * line_bytes > MOST_COPIED_BYTES) width /= 2;
    return width;
}

// `a` starts on the diagonal at `first_row`, and goes down to the matrix's last row. Its blocks of `width` go by the
// widest panel that there is, and those by the matrix's own if that is narrower.
// NOLINTNEXTLINE(misc-no-recursion)
static void factor(struct walk *walk, const struct panels *panels, struct sunzi_view a, struct sunzi_view tau,
                   int64_t first_row, int64_t width) {
    if (a.columns <= panels->width) {
        add_qr_panel(walk, (struct qr_panel){sunzi_panel(walk, panels, a, first_row), tau});
        return;
    }
    const size_t stacked = walk->stacked;
    const int64_t widest = WIDEST_PANEL / parts_of_view(&a);
    for (int64_t first = 0; first < tau.rows && !walk->stopped; first += width) {
        const struct interval own = interval(first, MIN(first + width, tau.rows));
        const struct sunzi_view a1 = block(a, interval(first, a.rows), own);
        const struct sunzi_view a2 = block(a, interval(first, a.rows), interval(end_of(own), a.columns));
        // A1 = Q1 R11
        factor(walk, panels, a1, some_rows(tau, own), first_row + first, own.count > widest ? widest : panels->width);
        // A2 = Q1' A2
        if (a2.columns) reflect(walk, gather(walk, a1, some_rows(tau, own)), true, a2);
        walk->stacked = stacked;
    }
}

void sunzi_factor_qr(struct walk *walk, const struct panels *panels, struct sunzi_view a, struct sunzi_view tau,
                     int64_t first_row) {
    factor(walk, panels, a, tau, first_row, MAX(block_width(a, panels->width), panels->width));
}

void sunzi_walk_qr(struct walk *walk, const struct sunzi_system *system) {
    walk->tuning.norm_bound = true;
    sunzi_clear_info(walk, system);
    const struct panels panels = sunzi_begin_panels(walk, system->a);
    sunzi_factor_qr(walk, &panels, system->a, system->tau, 0);
}

// Under this, a block's launches take longer than its work.
enum { FEWEST_REFLECTORS = 128 };

// Q = Q1 (Q2 (... I)). A block leaves the columns before its own as the identity has them.
void sunzi_walk_form_q(struct walk *walk, const struct sunzi_system *system) {
    const struct sunzi_view a = system->a;
    const int64_t count = system->tau.rows;
    const int64_t width = block_width(a, FEWEST_REFLECTORS);
    const size_t stacked = walk->stacked;
    walk->tuning.norm_bound = true;
    sunzi_clear_info(walk, system);
    sunzi_set_identity(walk, some_columns(a, interval(count, a.columns)), count);
    for (int64_t first = roundup(count, width) - width; first >= 0 && !walk->stopped; first -= width) {
        const struct interval own = interval(first, MIN(first + width, count));
        const struct interval rows = interval(first, a.rows);
        const struct reflectors h = gather(walk, block(a, rows, own), some_rows(system->tau, own));
        sunzi_set_identity(walk, some_columns(a, own), first);
        reflect(walk, h, false, block(a, rows, interval(first, a.columns)));
        walk->stacked = stacked;
    }
}

// The conjugate of a block has the conjugates of its V and S, and Q^T is the conjugate of Q'.
void sunzi_walk_apply_q(struct walk *walk, const struct sunzi_system *system) {
    const int64_t count = system->tau.rows;
    const int64_t width = block_width(system->b, FEWEST_REFLECTORS);
    const int64_t blocks = howmany(count, width);
    const size_t stacked = walk->stacked;
    walk->tuning.norm_bound = true;
    sunzi_clear_info(walk, system);
    for (int64_t done = 0; done < blocks && !walk->stopped; done++) {
        const int64_t first = (system->transposes ? done : blocks - 1 - done) * width;
        const struct interval own = interval(first, MIN(first + width, count));
        const struct interval rows = interval(first, system->a.rows);
        struct reflectors h = gather(walk, block(system->a, rows, own), some_rows(system->tau, own));
        if (system->transposes != system->conjugates)
            h = (struct reflectors){conjugate(h.tails), conjugate(h.triangle)};
        reflect(walk, h, system->transposes, some_rows(system->b, rows));
        walk->stacked = stacked;
    }
}
