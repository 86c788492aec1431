// Divide and conquer, from leaves of order 1 up. The actions depend on the order alone, so the host never waits, and a
// deflated vector takes its part in the products like any other.
#include "emu/routines/eigen.h"

static struct tree plant(struct walk *walk, struct sunzi_view band, int64_t order) {
    const size_t rows = (size_t)order;
    struct tree tree = {.diagonal = band.at.data,
                        .stride = (int32_t)band.rows * parts_of_view(&band),
                        .beside = parts_of_view(&band),
                        .order = (int32_t)order};
    tree.values = sunzi_stack_bytes(walk, rows * sizeof *tree.values);
    tree.firsts = sunzi_stack_bytes(walk, rows * sizeof *tree.firsts);
    tree.lasts = sunzi_stack_bytes(walk, rows * sizeof *tree.lasts);
    tree.scales = sunzi_stack_bytes(walk, rows * sizeof *tree.scales);
    tree.places = sunzi_stack_bytes(walk, rows * sizeof *tree.places);
    tree.strings = sunzi_stack_bytes(walk, rows * sizeof *tree.strings);
    tree.pole_counts = sunzi_stack_bytes(walk, rows * sizeof *tree.pole_counts);
    tree.poles = sunzi_stack_bytes(walk, rows * sizeof *tree.poles);
    tree.roots = sunzi_stack_bytes(walk, rows * sizeof *tree.roots);
    tree.corrections = sunzi_stack_bytes(walk, rows * sizeof *tree.corrections);
    return tree;
}

static void multiply(struct walk *walk, struct sunzi_view a, struct sunzi_view b, struct sunzi_view d) {
    enum { LARGEST_SMALL = 64 };
    if (is_empty(d)) return;
    if (a.rows <= LARGEST_SMALL)
        add_small_product(walk, (struct small_product){a, b, d});
    else
        sunzi_gemm(walk, ONE, a, b, ZERO, d);
}

// Each node's vectors are diag(Q1, Q2) S, where S has the amplitudes. It is made some columns at a time, to save
// memory.
static void mix(struct walk *walk, struct mixing mixing, struct sunzi_view halves, struct sunzi_view to) {
    enum { MOST_AMPLITUDES = 8 << 20 };
    const size_t stacked = walk->stacked;
    const int64_t width = MAX(MOST_AMPLITUDES / (to.rows * to.members) / TILE, 1) * TILE;
    const struct interval top = interval(0, halves.rows);
    const struct interval bottom = interval(halves.rows, to.rows);
    const struct interval inside = interval(0, bottom.count);
    const struct sunzi_view q1 = some_members(halves, 0, 2, to.members);
    const struct sunzi_view q2 = block(some_members(halves, 1, 2, to.members), inside, inside);
    for (int64_t first = 0; first < to.columns; first += width) {
        const struct interval own = interval(first, MIN(first + width, to.columns));
        mixing.amplitudes = sunzi_temporary(walk, to, to.rows, own.count);
        add_mixing(walk, mixing);
        multiply(walk, q1, some_rows(mixing.amplitudes, top), block(to, top, own));
        multiply(walk, q2, some_rows(mixing.amplitudes, bottom), block(to, bottom, own));
        mixing.first_column += (int32_t)own.count;
        walk->stacked = stacked;
    }
}

// The vectors of all the nodes at a depth, each padded to its slot.
static struct sunzi_view vectors_at(struct sunzi_view memory, int64_t order, int depth) {
    const int64_t slot = slot_at((int)order, depth);
    return reshaped(memory, slot, slot, (int64_t)1 << depth);
}

// For every second depth from `top` down, or `lent` if that is large enough.
static struct sunzi_view memory_for(struct walk *walk, struct sunzi_view lent, int64_t order, int top, int leaves) {
    int64_t most = 0;
    for (int depth = top; depth <= leaves; depth += 2) {
        const struct sunzi_view vectors = vectors_at(lent, order, depth);
        most = MAX(most, entries_of(&vectors));
    }
    return most <= entries_of(&lent) ? lent : sunzi_temporary(walk, lent, most, 1);
}

struct conquest sunzi_divide_and_conquer(struct walk *walk, struct sunzi_view band, int64_t order, const double *centre,
                                         double *values, struct sunzi_view z) {
    struct conquest c = {.tree = plant(walk, band, order)};
    c.origins = sunzi_stack_bytes(walk, (size_t)order * sizeof *c.origins);
    int leaves = 1;
    while (slot_at((int)order, leaves) > 1) leaves++;
    struct sunzi_view memory[2] = {z, z}; // by the parity of the depth
    if (z.columns) memory[1] = memory_for(walk, some_columns(z, interval(0, 0)), order, 1, leaves);
    const size_t stacked = walk->stacked;
    if (z.columns) {
        memory[0] = memory_for(walk, z, order, 2, leaves);
        c.halves = vectors_at(memory[leaves % 2], order, leaves);
        sunzi_set_identity(walk, c.halves, 0);
    }
    add_merging(walk, (struct merging){c.tree, leaves, TEAR});
    for (int depth = leaves - 1; depth >= 0; depth--) {
        for (enum merging_pass pass = SORT_STRINGS; pass < MERGING_PASSES; pass++)
            add_merging(walk, (struct merging){c.tree, depth, pass});
        if (!z.columns || !depth) continue;
        const struct sunzi_view merged = vectors_at(memory[depth % 2], order, depth);
        mix(walk, (struct mixing){.tree = c.tree, .depth = depth}, c.halves, merged);
        c.halves = merged;
    }
    add_ordering(walk, (struct ordering){c.tree.values, values, c.origins, (int32_t)order, centre});
    walk->stacked = stacked;
    return c;
}

void sunzi_conquered_vectors(struct walk *walk, const struct conquest *conquest, int64_t first, struct sunzi_view z) {
    const struct mixing top = {.tree = conquest->tree, .first_column = (int32_t)first, .chosen = conquest->origins};
    mix(walk, top, conquest->halves, z);
}
