// Prices, and the choices that rest on them: the scheme, the modulus count, and whether to run the second check.
// No bound depends on these. A price is in 64ths of the time that one INT8 product takes for one tile of a large
// matrix.
#ifndef SUNZI_PTX_MATH_CHOICE_H
#define SUNZI_PTX_MATH_CHOICE_H

#include "ptx/math/certificate.h"

enum {
    PRODUCT_PRICE = 64,
    MULTIPLY_PRICE = 48,   // the part of that which falls with a tile's weight; the rest is the terms' `pass_price`
    MAGNITUDE_PRICE = 154, // one product of the second check
    MAGNITUDE_PASSES = 7,  // what precedes that product, in units of `pass_price`
    APART_MODULI = 14,     // that ordinary data takes, for weighing the two schemes

    FP64_WAVE = 128, // blocks of the FP64 kernel that fill a large card
    MOST_FP64_SLOTS = 2048,
    SHORTEST_FP64_SLICE = 256, // of k
    MOST_FP64_SLICES = 40,

    FULL_WEIGHT = 64, // of a tile that has terms all along k
};

// The tasks that the FP64 kernel may cut its tiles into. With a long k, their sums take about the room that the
// magnitudes need anyway.
SHARED_FN int fp64_slots(const struct rules *t) {
    enum { DEPTH_A_SLOT = 64 };
    return t->fixed ? FP64_WAVE : min_int(max_int(t->depth / DEPTH_A_SLOT, FP64_WAVE), MOST_FP64_SLOTS);
}

// The most slices that may share k among the blocks of the FP64 kernel, when it has `tiles` tiles to do.
SHARED_FN int most_fp64_slices(const struct rules *t, int tiles) {
    if (t->one_chain) return 1;
    const int most = min_int(t->depth / SHORTEST_FP64_SLICE, MOST_FP64_SLICES);
    return max_int(min_int(fp64_slots(t) / (tiles * t->parts), most), 1);
}

// Nearly that many: the count whose last wave wastes the least. Whether a sum overflows depends on its order, so one
// that might is a single chain, as in native FP64.
SHARED_FN int fp64_slices(const struct rules *t, int tiles, bool may_overflow) {
    enum { TASK_DEPTH = 128 }; // the positions that would take as long as starting and ending a task
    if (!tiles || may_overflow) return 1;
    const int most = most_fp64_slices(t, tiles);
    int best = most;
    int64_t least = INT64_MAX;
    for (int slices = most; 3 * slices > 2 * most; slices--) {
        const int64_t waves = ceil_div(tiles * t->parts * slices, t->multiprocessors);
        const int64_t time = waves * (t->depth / slices + TASK_DEPTH);
        if (time >= least) continue;
        best = slices;
        least = time;
    }
    return best;
}

// Hard tiles run in whole waves, and even one takes as long as its slices do.
SHARED_FN int64_t hard_price(const struct rules *t, int tiles) {
    const int wave = FP64_WAVE / t->parts;
    const int fill = t->hard_by_digits ? 1 : wave / most_fp64_slices(t, 1);
    const bool in_waves = !t->hard_by_digits && tiles > wave && most_fp64_slices(t, tiles) == 1;
    const int charged = fill + (in_waves ? ceil_div(tiles, wave) * wave : tiles);
    return tiles ? (int64_t)PRODUCT_PRICE * t->hard_cost * charged : 0;
}

// Paired, a tile between two lopsided belts would likely be hard. `lopsided` counts the tiles that are.
SHARED_FN struct scheme choose_scheme(const struct rules *t, const uint32_t flags[2], int lopsided, int tiles) {
    const struct scheme usual = usual_scheme(t);
    if (!usual.paired || t->fixed) return usual;
    const struct scheme apart = apart_scheme(t, flags);
    if (t->precision > 53 && apart.products > usual.products) return usual; // adding two doubles would round twice
    if (t->norm_bound) lopsided = 0;
    const int64_t extra = (int64_t)PRODUCT_PRICE * APART_MODULI * (apart.products - usual.products) * tiles;
    return extra <= hard_price(t, lopsided) ? apart : usual;
}

// Tiles by their need, and the sum of their weights.
struct census {
    uint32_t tiles[NEEDS], weight[NEEDS];
};

struct choice {
    int32_t moduli;        // 0 if every tile is left hard
    int32_t tiles, weight; // of all
    int64_t price;         // times FULL_WEIGHT
};

SHARED_FN int64_t weighted_hard_price(const struct rules *t, int tiles, int weight) {
    return tiles ? hard_price(t, tiles) * ceil_div(weight, tiles) : 0;
}

// A hard tile's lines are still split.
SHARED_FN struct choice choose_moduli(const struct rules *t, const struct scheme *s, const struct census *census) {
    int tiles = 0;
    int weight = 0;
    for (int need = FEWEST_MODULI; need < NEEDS; need++) {
        tiles += (int)census->tiles[need];
        weight += (int)census->weight[need];
    }
    struct choice best = {0, tiles, weight, weighted_hard_price(t, tiles, weight)};
    const int64_t passes = (int64_t)t->pass_price * FULL_WEIGHT * best.tiles;
    for (int n = FEWEST_MODULI; n <= s->most; n++) {
        if (!census->tiles[n]) continue;
        tiles -= (int)census->tiles[n];
        weight -= (int)census->weight[n];
        const int64_t product = passes + (int64_t)MULTIPLY_PRICE * (best.weight - weight);
        const int64_t price = product * n * s->products + weighted_hard_price(t, tiles, weight);
        if (price >= best.price) continue;
        best.moduli = n;
        best.price = price;
    }
    return best;
}

// The second check runs only where it might save more than it costs. It multiplies every pair of parts. It cannot cut
// k, so with few tiles it takes as long as with a wave of them.
SHARED_FN bool is_settled(const struct rules *t, const struct scheme *s, struct choice now, struct choice hoped) {
    const int weight = max_int(
        now.weight, t->gives_up ? 2 * FP64_WAVE / s->products * ceil_div(now.weight, max_int(now.tiles, 1)) : 0);
    const int64_t products = (int64_t)MAGNITUDE_PRICE * s->part_count[0] * s->part_count[1] * weight;
    const int64_t passes = (int64_t)MAGNITUDE_PASSES * t->pass_price * t->parts * FULL_WEIGHT * now.tiles;
    return t->fixed || now.price <= hoped.price + products + passes;
}

#endif
