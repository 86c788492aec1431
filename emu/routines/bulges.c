// From a band to a tridiagonal matrix, and back for its vectors.
//
// On the way back, the sweeps are taken a strip at a time. A strip's reflectors are multiplied out into dense swatches,
// each of which starts halfway down the one before. That doubles the flops, but leaves only large products.
#include "emu/routines/eigen.h"

static struct trail trail_in(struct sunzi_view a) { return (struct trail){(double *)a.at.data, (int32_t)a.rows}; }

struct sunzi_view sunzi_chase_bulges(struct walk *walk, struct sunzi_view a, bool keeps_trail) {
    assert(!a.at.offset && a.at.row_stride == 1 && a.at.column_stride == a.rows);
    const int64_t width = band_width(parts_of_view(&a));
    const struct sunzi_view band = sunzi_temporary(walk, a, 2 * width, a.rows + width);
    const size_t stacked = walk->stacked;
    uint32_t *progress = sunzi_stack_zeros(walk, (size_t)a.rows * PROGRESS_WORDS * sizeof *progress);
    const struct trail trail = keeps_trail ? trail_in(a) : (struct trail){NULL, (int32_t)a.rows};
    add_pack_band(walk, (struct pack_band){a, band});
    add_chase(walk, (struct chase){(double *)band.at.data, trail, progress, a.is_complex});
    walk->stacked = stacked;
    return band;
}

// Makes each four swatches of `from` into one of `to`, and spoils them. The first two are the earlier sweeps', and
// the second of each two is the later step's. So with U1 and U2 in the middle of the order, U = U1 diag(U0, U3) U2.
static void join_swatches(struct walk *walk, struct sunzi_view from, struct sunzi_view to) {
    enum { FOUR = 4 };
    const int64_t s = from.rows / 2;
    struct sunzi_view u[FOUR];
    struct interval quarter[FOUR];
    for (int i = 0; i < FOUR; i++) {
        u[i] = some_members(from, i, FOUR, to.members);
        quarter[i] = (struct interval){i * s, s};
    }
    const struct interval front = interval(0, 2 * s);
    const struct interval middle = interval(s, 3 * s);
    const struct interval back = interval(2 * s, 4 * s);
    // U = U1 diag(U0, U3)
    sunzi_set_identity(walk, to, to.rows);
    sunzi_copy(walk, some_rows(u[0], quarter[0]), block(to, quarter[0], front));
    sunzi_copy(walk, some_rows(u[3], quarter[1]), block(to, quarter[3], back));
    sunzi_gemm(walk, ONE, some_columns(u[1], quarter[0]), some_rows(u[0], quarter[1]), ZERO, block(to, middle, front));
    sunzi_gemm(walk, ONE, some_columns(u[1], quarter[1]), some_rows(u[3], quarter[0]), ZERO, block(to, middle, back));
    // U = U U2, through the memory of U0 and U1
    const struct sunzi_view copy = some_members(reshaped(from, 4 * s, 2 * s, 2 * to.members), 0, 2, to.members);
    sunzi_copy(walk, some_columns(to, middle), copy);
    sunzi_gemm(walk, ONE, copy, u[2], ZERO, some_columns(to, middle));
}

// A strip of more sweeps makes fewer and larger products, but its swatches cost their order for each reflector's entry.
static int doublings_for(struct sunzi_view z) {
    enum { MOST_SWEEPS = 512, MOST_STRIPS = 4 };
    int64_t sweeps = band_width(parts_of_view(&z));
    int doublings = 0;
    for (; sweeps < MOST_SWEEPS && sweeps * MOST_STRIPS < z.rows; sweeps *= 2) doublings++;
    return doublings;
}

static void undo_strip(struct walk *walk, struct trail trail, int64_t first_sweep, int doublings, struct sunzi_view z) {
    const size_t stacked = walk->stacked;
    const int64_t width = band_width(parts_of_view(&z));
    const int64_t sweeps = width << doublings;
    const int64_t count = howmany(z.rows - 1 - first_sweep, sweeps);
    // Every doubling has as many entries. The spare memory also holds the rows that a swatch replaces.
    const int64_t columns = MAX(2 * sweeps * count, z.columns);
    struct sunzi_view spare = sunzi_temporary(walk, z, 2 * sweeps, columns);
    struct sunzi_view swatches =
        reshaped(sunzi_temporary(walk, z, 2 * sweeps, columns), 2 * width, 2 * width, count << 2 * doublings);
    add_weave(walk, (struct weave){trail, swatches, (int32_t)first_sweep, doublings});
    while (swatches.members > count) {
        const struct sunzi_view joined = reshaped(spare, 2 * swatches.rows, 2 * swatches.rows, swatches.members / 4);
        join_swatches(walk, swatches, joined);
        spare = swatches;
        swatches = joined;
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t top = first_sweep + 1 + i * sweeps;
        const struct interval inside = interval(0, MIN(2 * sweeps, z.rows - top));
        const struct sunzi_view z1 = some_rows(z, (struct interval){top, inside.count});
        const struct sunzi_view copy = reshaped(spare, z1.rows, z1.columns, 1);
        // Z1 = U Z1
        sunzi_copy(walk, z1, copy);
        sunzi_gemm(walk, ONE, block(one_member(swatches, i), inside, inside), copy, ZERO, z1);
    }
    walk->stacked = stacked;
}

void sunzi_undo_chase(struct walk *walk, struct sunzi_view a, struct sunzi_view z) {
    const int doublings = doublings_for(z);
    const int64_t sweeps = (int64_t)band_width(parts_of_view(&z)) << doublings;
    for (int64_t first = roundup(z.rows - 1, sweeps) - sweeps; first >= 0 && !walk->stopped; first -= sweeps)
        undo_strip(walk, trail_in(a), first, doublings, z);
}
