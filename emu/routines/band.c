// From a Hermitian matrix to a band, by the QR of each panel of columns under the band. A panel's Q = I - V S^-1 V'
// changes the matrix that follows by -V W' - W V'. Those changes are put off, and made for several panels at once, so
// that their product has a long k.
#include "emu/routines/eigen.h"
#include "emu/routines/panels.h"

static const struct sunzi_scalar MINUS_HALF = {.value = {-0.5}};

static struct sunzi_view right_to_left(struct sunzi_view x) { return transposed(upside_down(transposed(x))); }

// The changes that are put off. V grows to the right from the middle of `sides`, and W to the left. So with P = [W V],
// they add up to P J P', where J reverses the order of the columns.
struct debt {
    struct sunzi_view sides;
    int64_t count; // of V's columns
};

static struct sunzi_view v_of(const struct debt *debt, struct interval rows, struct interval columns) {
    return block(debt->sides, rows, (struct interval){debt->sides.columns / 2 + columns.first, columns.count});
}

static struct sunzi_view w_of(const struct debt *debt, struct interval rows, struct interval columns) {
    return v_of(&(struct debt){right_to_left(debt->sides), 0}, rows, columns);
}

static struct sunzi_view p_of(const struct debt *debt, struct interval rows) {
    return v_of(debt, rows, interval(-debt->count, debt->count));
}

// C -= P B. The sizes of V and W may be far apart, so a bound by the norms of P's rows would be too weak.
static void subtract_debt(struct walk *walk, struct sunzi_view p, struct sunzi_view b, struct sunzi_view c) {
    walk->tuning.norm_bound = false;
    sunzi_gemm(walk, MINUS_ONE, p, b, ONE, c);
    walk->tuning.norm_bound = true;
}

// Adds the factored `panel`'s V and W to the debt. `rest` is the matrix that follows it, before any of the debt.
static void borrow(struct walk *walk, struct debt *debt, struct sunzi_view panel, struct sunzi_view tau,
                   struct sunzi_view rest) {
    const size_t stacked = walk->stacked;
    const struct interval rows = interval(debt->sides.rows - rest.rows, debt->sides.rows);
    const struct interval own = {debt->count, tau.rows};
    const struct sunzi_view v = v_of(debt, rows, own);
    const struct sunzi_view x = sunzi_temporary(walk, v, v.rows, v.columns);
    const struct sunzi_view y = sunzi_temporary(walk, v, v.rows, v.columns);
    const struct sunzi_view s = sunzi_temporary(walk, v, v.columns, v.columns);
    sunzi_copy(walk, unit_lower(some_columns(panel, interval(0, tau.rows))), v);
    // S' = V' V under the diagonal, and 1 / conj(tau) on it
    sunzi_gemm(walk, ONE, adjoint(v), v, ZERO, lower(s));
    add_invert_tau(walk, (struct invert_tau){tau, s});
    // X = V S^-1, which transposed is conj(S')^-1 V^T
    sunzi_copy(walk, v, x);
    sunzi_trsm(walk, ONE, conjugate(lower(s)), transposed(x));
    // Y = (A - P J P') X
    sunzi_gemm(walk, ONE, rest, x, ZERO, y);
    if (debt->count) {
        const struct sunzi_view g = sunzi_temporary(walk, v, 2 * debt->count, v.columns);
        sunzi_gemm(walk, ONE, adjoint(p_of(debt, rows)), x, ZERO, g);
        subtract_debt(walk, p_of(debt, rows), upside_down(g), y);
    }
    // W = Y - V (X' Y) / 2
    sunzi_gemm(walk, ONE, adjoint(x), y, ZERO, s);
    sunzi_multiply_add(walk, MINUS_HALF, ONE, (struct operands){v, s, y, w_of(debt, rows, own)});
    debt->count += own.count;
    walk->stacked = stacked;
}

static void repay(struct walk *walk, struct debt *debt, struct sunzi_view rest) {
    const struct interval rows = interval(debt->sides.rows - rest.rows, debt->sides.rows);
    const struct sunzi_view v = v_of(debt, rows, interval(0, debt->count));
    const struct sunzi_view w = w_of(debt, rows, interval(0, debt->count));
    const struct sunzi_view triangle = with_structure(rest, SUNZI_HERMITIAN, SUNZI_LOWER);
    // A -= V W' + W V'
    sunzi_gemm(walk, MINUS_ONE, v, adjoint(w), ONE, triangle);
    sunzi_gemm(walk, MINUS_ONE, w, adjoint(v), ONE, triangle);
    // Each panel's product reads all of A, which is faster with both triangles.
    sunzi_copy(walk, triangle, transposed(unit_lower(transposed(rest))));
    debt->count = 0;
}

// A longer debt makes the update faster, and each panel's thin products slower.
static int64_t longest_debt(int64_t order, int64_t width) {
    enum { LONGEST = 512, FEWEST_UPDATES = 8 };
    int64_t length = 2 * width;
    while (length < LONGEST && 2 * length * FEWEST_UPDATES <= order) length *= 2;
    return length;
}

// The reflectors are those of a QR of this block.
static struct sunzi_view under_band(struct sunzi_view a) {
    const int64_t width = band_width(parts_of_view(&a));
    return block(a, interval(width, a.rows), interval(0, a.rows - width));
}

struct sunzi_view sunzi_reduce_to_band(struct walk *walk, struct sunzi_view a) {
    const int64_t order = a.rows;
    const int64_t width = band_width(parts_of_view(&a));
    const struct sunzi_view tau = sunzi_temporary(walk, a, MAX(order - width, 0), 1);
    if (!tau.rows) return tau;
    const size_t stacked = walk->stacked;
    const struct panels panels = sunzi_begin_panels(walk, under_band(a));
    struct debt debt = {sunzi_temporary(walk, a, order, 2 * longest_debt(order, width)), 0};
    for (int64_t first = 0; first < tau.rows && !walk->stopped; first += width) {
        const struct interval own = {first, width};
        const struct interval down = interval(first, order);
        const struct interval below = interval(first + width, order);
        const struct sunzi_view own_tau = some_rows(tau, interval(first, MIN(first + width, tau.rows)));
        // [A11; A21] -= P J P1'
        if (debt.count)
            subtract_debt(walk, p_of(&debt, down), upside_down(adjoint(p_of(&debt, own))), block(a, down, own));
        // A21 = Q R
        sunzi_factor_qr(walk, &panels, block(a, below, own), own_tau, first);
        // A22 = Q' A22 Q
        borrow(walk, &debt, block(a, below, own), own_tau, block(a, below, below));
        if (2 * debt.count == debt.sides.columns || below.count <= width) repay(walk, &debt, block(a, below, below));
    }
    walk->stacked = stacked;
    return tau;
}

void sunzi_undo_band(struct walk *walk, struct sunzi_view a, struct sunzi_view tau, struct sunzi_view z) {
    if (!tau.rows) return;
    const struct sunzi_view below = some_rows(z, interval(z.rows - tau.rows, z.rows));
    sunzi_walk_apply_q(walk, &(struct sunzi_system){.a = under_band(a), .b = below, .tau = tau});
}
