// Which slabs of k a tile needs. A slab is dead if its terms are zero, would underflow, or are provably too small to
// matter beside another slab's. docs/accuracy.md has the proof.
#ifndef SUNZI_PTX_MATH_LIVE_H
#define SUNZI_PTX_MATH_LIVE_H

#include "ptx/base/maps.h"

SHARED_FN int slab_count(const struct rules *t) { return ceil_div(t->depth, SLAB); }

SHARED_FN struct span slabs_of(struct span positions) {
    return span_of(positions.first / SLAB, ceil_div(positions.end, SLAB));
}

SHARED_FN struct extent no_extent(void) {
    const struct extent none = {ZERO_EXPONENT, NONFINITE_EXPONENT, NONFINITE_EXPONENT};
    return none;
}

SHARED_FN struct extent merge_extents(struct extent a, struct extent b) {
    const struct extent both = {(int16_t)max_int(a.top, b.top), (int16_t)min_int(a.least_top, b.least_top),
                                (int16_t)min_int(a.bottom, b.bottom)};
    return both;
}

SHARED_FN int strip_lines(int parts) { return parts == 2 ? 4 : 8; }

SHARED_FN struct extent *strip_at(const struct job *job, int side, int member, int slab, int strip) {
    const int parts = job->rules.parts;
    const int64_t strips = (int64_t)job->side[side].belt_count * (TILE / strip_lines(parts));
    return job->side[side].strips + (((int64_t)member * slab_count(&job->rules) + slab) * strips + strip) * parts;
}

SHARED_FN struct extent *extent_at(const struct job *job, int side, int member, int belt, int slab) {
    const int64_t belt_in_batch = (int64_t)member * job->side[side].belt_count + belt;
    return job->side[side].extents + (belt_in_batch * slab_count(&job->rules) + slab) * job->rules.parts;
}

// For each part of the result: every entry of the tile has a term of at least 2^exponent.
struct floors {
    int32_t exponent[2];
};

SHARED_FN struct floors no_floors(void) {
    const struct floors none = {{2 * ZERO_EXPONENT, 2 * ZERO_EXPONENT}};
    return none;
}

// A line's greatest entry in the slab meets one of the other line's, which is at least that belt's least.
SHARED_FN struct floors raise_floors(const struct job *job, struct tile tile, int slab, struct floors floors) {
    const struct extent *a = extent_at(job, 0, tile.member, tile.belt[0], slab);
    const struct extent *b = extent_at(job, 1, tile.member, tile.belt[1], slab);
    UNROLL for (int pair = 0; pair < 4; pair++) {
        if (pair && job->rules.parts == 1) break;
        const struct extent x = a[pair / 2];
        const struct extent y = b[pair % 2];
        const int to = pair / 2 ^ pair % 2;
        if (x.bottom != ZERO_EXPONENT && y.least_top != ZERO_EXPONENT)
            floors.exponent[to] = max_int(floors.exponent[to], x.bottom + y.least_top);
        if (y.bottom != ZERO_EXPONENT && x.least_top != ZERO_EXPONENT)
            floors.exponent[to] = max_int(floors.exponent[to], y.bottom + x.least_top);
    }
    return floors;
}

// All the terms that are dropped from an entry stay under 2^-DROPPED_BITS u |A||B|. The first term to overflow decides
// the sign of an Inf, so a floor counts for no more than the greatest double.
enum { DROPPED_BITS = 4, UNDERFLOW_EXPONENT = -1075, HIGHEST_FLOOR = 1023 };

// Zero times NaN or Inf is a term too.
SHARED_FN bool is_live_slab(const struct job *job, struct tile tile, int slab, struct floors floors) {
    const struct rules *t = &job->rules;
    const struct extent *a = extent_at(job, 0, tile.member, tile.belt[0], slab);
    const struct extent *b = extent_at(job, 1, tile.member, tile.belt[1], slab);
    const int length_bits = 32 - leading_zeros((uint32_t)(t->depth * t->parts - 1));
    bool live = false;
    UNROLL for (int pair = 0; pair < 4; pair++) {
        if (pair && t->parts == 1) break;
        const int top_a = a[pair / 2].top;
        const int top_b = b[pair % 2].top;
        const int kept = min_int(floors.exponent[pair / 2 ^ pair % 2], HIGHEST_FLOOR);
        const int negligible = kept - t->precision - DROPPED_BITS - length_bits;
        live |= max_int(top_a, top_b) == NONFINITE_EXPONENT;
        live |= top_a + top_b + 2 > max_int(negligible, UNDERFLOW_EXPONENT); // a term is under 2^(top_a + top_b + 2)
    }
    return live;
}

// A mask has a bit for each slab. A null mask keeps them all.
SHARED_FN int mask_words(const struct rules *t) { return ceil_div(slab_count(t), 32); }

// A quad is 2 x 2 tiles. The INT8 products skip only what is dead for a whole quad, whatever their units are.
SHARED_FN int quads_along(const struct job *job, int side) { return ceil_div(job->side[side].belt_count, 2); }
SHARED_FN int quad_count(const struct job *job) {
    return (int)job->product.batch * quads_along(job, 0) * quads_along(job, 1);
}

SHARED_FN uint32_t *mask_of_tile(const struct job *job, struct tile tile) {
    return job->live + (int64_t)tile_index(job, tile.member, tile.belt[0], tile.belt[1]) * mask_words(&job->rules);
}

SHARED_FN uint32_t *mask_of_quad(const struct job *job, struct tile tile) {
    const int quad = (tile.member * quads_along(job, 1) + tile.belt[1] / 2) * quads_along(job, 0) + tile.belt[0] / 2;
    return job->live + ((int64_t)job->tile_count + quad) * mask_words(&job->rules);
}

SHARED_FN bool skips_slabs(const struct job *job) {
    return job->method == SUNZI_BY_RESIDUES && job->control->found.skips;
}

SHARED_FN const uint32_t *tile_mask(const struct job *job, struct tile tile) {
    return skips_slabs(job) ? mask_of_tile(job, tile) : NULL;
}

SHARED_FN const uint32_t *quad_mask(const struct job *job, struct tile tile) {
    return skips_slabs(job) ? mask_of_quad(job, tile) : NULL;
}

// The hard tiles that one of their two kernels takes. A triage makes a list for each, after the list of them all.
SHARED_FN uint32_t hard_count(const struct job *job, int destination) {
    return job->rules.triages ? job->control->counters.triaged[destination] : job->control->hard_tiles;
}

SHARED_FN uint32_t *hard_list_for(const struct job *job, int destination) {
    return job->hard_list + (job->rules.triages ? (size_t)(1 + destination) * job->tile_count : 0);
}

SHARED_FN size_t hard_list_length(const struct job *job) {
    return (size_t)job->tile_count * (job->rules.triages ? 1 + DESTINATIONS : 1);
}

// In FP64 every tile is hard, and there is no list.
SHARED_FN struct tile hard_tile(const struct job *job, int destination, uint32_t index) {
    return tile_at(job, job->method == SUNZI_IN_FP64 ? index : hard_list_for(job, destination)[index]);
}

// The first of `slabs` whose bit is set, or with `flip` of all ones, clear. Their end if there is none.
SHARED_FN int find_slab(const uint32_t *mask, struct span slabs, uint32_t flip) {
    for (int at = slabs.first; at < slabs.end; at = (at | 31) + 1) {
        const uint32_t bits = (mask[at >> 5] ^ flip) >> (at & 31);
        if (bits) return min_int(at + trailing_zeros(bits), slabs.end);
    }
    return slabs.end;
}

// There must be one.
SHARED_FN int last_live_slab(const uint32_t *mask, struct span slabs) {
    for (int at = slabs.end - 1;; at = (at & ~31) - 1) {
        const uint32_t bits = mask[at >> 5] << (31 - (at & 31));
        if (bits) return at - leading_zeros(bits);
    }
}

// The first run of live ones among `slabs`. It is empty if there is none.
SHARED_FN struct span next_run(const uint32_t *mask, struct span slabs) {
    if (!mask) return slabs;
    const int first = find_slab(mask, slabs, 0);
    return span_of(first, find_slab(mask, span_of(first, slabs.end), UINT32_MAX));
}

SHARED_FN int live_slabs(const uint32_t *mask, struct span slabs) {
    if (!mask) return max_int(slabs.end - slabs.first, 0);
    int count = 0;
    for (int at = slabs.first; at < slabs.end; at = (at | 31) + 1) {
        const uint32_t bits = mask[at >> 5] >> (at & 31);
        count += set_bits(slabs.end - at < 32 ? bits & ((1U << (slabs.end - at)) - 1) : bits);
    }
    return count;
}

// How many of some positions, which start at a slab, lie in live ones.
SHARED_FN int live_positions(const uint32_t *mask, struct span positions) {
    const struct span slabs = slabs_of(positions);
    const int last = live_slabs(mask, span_of(slabs.end - 1, slabs.end));
    return live_slabs(mask, slabs) * SLAB - last * (slabs.end * SLAB - positions.end);
}

SHARED_FN int weight_of(const struct rules *t, int positions) {
    if (positions == t->depth) return FULL_WEIGHT;
    return max_int(ceil_div(positions, ceil_div(t->depth, FULL_WEIGHT)), 1);
}

SHARED_FN int tile_weight(const struct job *job, int index, struct tile tile) {
    const struct span positions = tile_positions(job, tile);
    return skips_slabs(job) ? job->weights[index] : weight_of(&job->rules, positions.end - positions.first);
}

#endif
