// The chase's reflectors are too short and too many to apply one by one. A swatch is the product of those that `width`
// neighbouring sweeps made at one step, as a dense square of twice that order.
#ifndef SUNZI_PTX_EIGEN_WEAVE_H
#define SUNZI_PTX_EIGEN_WEAVE_H

#include "ptx/eigen/chase.h"

enum { WEAVE_THREADS = 2 * REAL_BAND }; // one for each row, so half as many if complex

// The swatches of 2^doublings groups of sweeps, at every step. They are numbered so that each four in a row make one
// of twice the order, at every doubling: a base-4 digit is twice a bit of the group, plus that bit of the step.
struct weave {
    struct trail trail;
    struct sunzi_view swatches;
    int32_t first_sweep, doublings;
};

// A block's shared memory.
struct loom {
    double reflectors[REAL_BAND * REAL_BAND];
};

SHARED_FN struct value on_loom(int parts, const struct loom *loom, int sweep, int i) {
    const int at = (sweep * band_width(parts) + i) * parts;
    return value_of(loom->reflectors[at], parts == 2 ? loom->reflectors[at + 1] : 0);
}

// A row of the identity meets each reflector in turn. Each starts one column later, so a window slides along the row.
SHARED_FN void weave_row(int parts, const struct weave *x, const struct loom *loom, int swatch, int row) {
    enum { CHAINS = 4 };
    const int width = band_width(parts);
    double *to = entry_of(&x->swatches.at, parts, member_of(&x->swatches.at, parts, swatch), row, 0);
    const int column_doubles = 2 * width * parts;
    struct value window[REAL_BAND];
    UNROLL for (int i = 0; i < width; i++) window[i] = value_of(i == row ? 1 : 0, 0);
    for (int sweep = 0; sweep < width; sweep++, to += column_doubles) {
        struct value sums[CHAINS] = {window[0]};
        UNROLL for (int i = 1; i < width; i++) {
            sums[i % CHAINS] = plus_product(parts, sums[i % CHAINS], window[i], on_loom(parts, loom, sweep, i));
        }
        const struct value dot = sum_of(parts, sum_of(parts, sums[0], sums[1]), sum_of(parts, sums[2], sums[3]));
        const struct value weight = times(parts, dot, on_loom(parts, loom, sweep, 0));
        put_value(parts, to, sum_of(parts, window[0], negated(weight)));
        meet_lanes(); // so that the reflector is read again, and not held in registers
        UNROLL for (int i = 1; i < width; i++) {
            window[i - 1] = subtract_product(parts, window[i], weight, conjugated(on_loom(parts, loom, sweep, i)));
        }
        window[width - 1] = value_of(sweep + width == row ? 1 : 0, 0);
    }
    UNROLL for (int i = 0; i < width; i++) put_value(parts, to + (int64_t)i * column_doubles, window[i]);
}

// By a block. Past the matrix's end, a swatch is the identity.
SHARED_FN void weave_swatch(int parts, const struct weave *x, struct loom *loom, int swatch) {
    const int width = band_width(parts);
    int group = 0;
    int step = swatch >> 2 * x->doublings << x->doublings;
    for (int bit = 0; bit < x->doublings; bit++) {
        step |= (swatch >> 2 * bit & 1) << bit;
        group |= (swatch >> (2 * bit + 1) & 1) << bit;
    }
    BY_THREADS(at, width * width, 2 * width) {
        const int sweep = x->first_sweep + group * width + at / width;
        const int along = step * width + at % width;
        struct value entry = {0, 0};
        if (is_on_trail(x->trail, sweep, along)) entry = fresh_value(parts, trail_entry(parts, x->trail, sweep, along));
        put_value(parts, loom->reflectors + (int64_t)at * parts, entry);
    }
    meet_threads();
    BY_THREADS(row, 2 * width, 2 * width) weave_row(parts, x, loom, swatch, row);
    meet_threads();
}

#endif
