// How the local path divides a product. A block takes a square of D and walks k step by step, and a warp takes a patch
// of it at a time. Each part of a complex line counts as a line, with a scale of its own.
#ifndef SUNZI_PTX_MATH_SQUARES_H
#define SUNZI_PTX_MATH_SQUARES_H

#include "ptx/math/digits.h"
#include "ptx/math/fallback.h"

// In lines.
enum { SQUARE = 64, PATCH = 16 };

// In the quick kernel, a warp takes a row of patches.
enum { QUICK_THREADS = SQUARE / PATCH * WARP_SIZE, QUICK_BLOCKS_TOGETHER = 3 };

// A plane holds one digit of both sides. The tables after the planes are small.
enum { LOCAL_PLANE_BYTES = 2 * SQUARE * STEP, LOCAL_SHARED_BYTES = DEEPEST_LEVEL * LOCAL_PLANE_BYTES + 2048 };

struct square {
    int32_t member, first[2]; // row and column
};

// In entries of D.
SHARED_FN int square_side(const struct rules *t) { return t->parts == 2 ? SQUARE / 2 : SQUARE; }

SHARED_FN uint32_t squares_along(const struct job *job, int side) {
    return ((uint32_t)job->side[side].count * job->rules.parts + SQUARE - 1) / SQUARE;
}

SHARED_FN uint32_t squares_in_tiles(const struct rules *t, uint32_t tiles) {
    return tiles * (uint32_t)(TILE / SQUARE * TILE / SQUARE * t->parts * t->parts);
}

// On its own the path takes all of D. After the residues it takes their hard tiles.
SHARED_FN uint32_t square_count(const struct job *job) {
    if (job->method == SUNZI_BY_RESIDUES) return squares_in_tiles(&job->rules, hard_count(job, TO_DIGITS));
    return (uint32_t)job->product.batch * squares_along(job, 0) * squares_along(job, 1);
}

// Neighbours share an operand: they go along the shorter side, in swaths. A hard tile's may lie past D's edge.
SHARED_FN struct square square_at(const struct job *job, uint32_t index) {
    enum { SWATH = 32 };
    const int side = square_side(&job->rules);
    if (job->method == SUNZI_BY_RESIDUES) {
        const uint32_t across = TILE / SQUARE * job->rules.parts;
        const uint32_t within = index % (across * across);
        const struct tile tile = hard_tile(job, TO_DIGITS, index / (across * across));
        const struct square square = {
            tile.member,
            {tile.belt[0] * TILE + (int)(within % across) * side, tile.belt[1] * TILE + (int)(within / across) * side}};
        return square;
    }
    const uint32_t down = squares_along(job, 0);
    const uint32_t across = squares_along(job, 1);
    const uint32_t member = job->product.batch > 1 ? index / (down * across) : 0;
    const uint32_t rest = index - member * down * across;
    const bool tall = down > across;
    const uint32_t longer = tall ? down : across;
    const uint32_t swath = rest / (SWATH * longer) * SWATH;
    const uint32_t width = (uint32_t)min_int((int)((tall ? across : down) - swath), SWATH);
    const int slow = (int)((rest - swath * longer) / width);
    const int fast = (int)(swath + rest - swath * longer - (uint32_t)slow * width);
    const struct square square = {(int32_t)member, {(tall ? slow : fast) * side, (tall ? fast : slow) * side}};
    return square;
}

// Few squares share k out in slices, whose sums pass through memory. Short slices are made only to give every
// multiprocessor work, and long ones also to even out the last wave. A block adds SLICES_A_STEP of them in the time of
// a step. They are added in groups, and then the groups' sums are.
enum { SLICES_A_STEP = 12, LONG_SLICE_STEPS = 8, MOST_LOCAL_SLICES = 128, GROUP_SLICES = 12 };

SHARED_FN int local_slices(const struct rules *t, uint32_t squares) {
    if (!squares || squares > LOCAL_SLOTS) return 1;
    const int steps = ceil_div(t->depth, STEP);
    const int short_ones = min_int(LOCAL_SLOTS / 2 / (int)squares, steps);
    const int long_ones = min_int(t->long_slots / (int)squares, steps / LONG_SLICE_STEPS);
    const int balanced = 1 << (32 - leading_zeros((uint32_t)(SLICES_A_STEP * steps))) / 2; // about the square root
    const int wanted = max_int(min_int(max_int(short_ones, long_ones), min_int(balanced, MOST_LOCAL_SLICES)), 1);
    return ceil_div(steps, ceil_div(steps, wanted));
}

// One step of a square's lines on one side, as the quick split leaves it. A side that many squares share is split ahead
// of them into its `planes`, if the workspace has room. That changes no bit.
struct split_step {
    uint8_t planes[QUICK_LEVEL + 1][SQUARE * STEP]; // the last has the magnitudes
    int32_t scales[SQUARE];
};

SHARED_FN struct split_step *split_step_at(const struct job *job, int side, int member, int first_line, int step) {
    const uint32_t group = member * squares_along(job, side) + ((uint32_t)first_line * job->rules.parts) / SQUARE;
    return (struct split_step *)job->side[side].planes + ((size_t)group * ceil_div(job->rules.depth, STEP) + step);
}

// Whether the quick kernel goes first, and leaves the local kernel only the squares that it lists.
SHARED_FN bool follows_quick(const struct job *job) { return job->method == SUNZI_BY_DIGITS && job->hard_list; }

// Twins share theirs.
SHARED_FN bool splits_second_side(const struct job *job) { return job->side[1].planes && !job->twins; }

// The steps in which a slice of a square has terms.
SHARED_FN struct span slice_steps(const struct job *job, struct square square, int slice, int slices) {
    const int side = square_side(&job->rules);
    const struct span all = positions_of(job, span_of(square.first[0], square.first[0] + side),
                                         span_of(square.first[1], square.first[1] + side));
    const int steps = has_terms(job) ? ceil_div(job->rules.depth, STEP) : 0;
    const int length = slices > 1 ? ceil_div(steps, slices) : steps;
    return common_span(span_of(all.first / STEP, ceil_div(all.end, STEP)),
                       span_of(slice * length, (slice + 1) * length));
}

// The first of `steps` that is not in a dead slab of the square's tile, or their end.
SHARED_FN int next_live_step(const struct job *job, struct square square, struct span steps) {
    enum { STEPS = SLAB / STEP };
    const struct tile tile = {square.member, {square.first[0] / TILE, square.first[1] / TILE}};
    const uint32_t *mask = tile_mask(job, tile);
    if (!mask || steps.first >= steps.end) return steps.first;
    const int slab = find_slab(mask, span_of(steps.first / STEPS, ceil_div(steps.end, STEPS)), 0);
    return min_int(max_int(slab * STEPS, steps.first), steps.end);
}

SHARED_FN int positions_in_steps(const struct rules *t, struct span steps) {
    return min_int(steps.end * STEP, t->depth) - min_int(steps.first * STEP, t->depth);
}

SHARED_FN enum term_kind kind_of_level(int level) {
    return level == NO_LEVEL ? SKIPPED_TERMS : level == FP64_LEVEL ? FP64_TERMS : LOCAL_TERMS;
}

SHARED_FN int positions_in_step(const struct rules *t, int step) { return min_int(t->depth - step * STEP, STEP); }

// Whether a step in FP64 goes term by term, and not to the tensor cores. A triangular operand's zeros must not meet a
// NaN or an Inf.
SHARED_FN bool adds_singly(const struct job *job, struct square square, int step) {
    bool singly = false;
    UNROLL for (int side = 0; side < 2; side++) {
        singly |= is_triangular(&job->side[side].matrix) && square.first[side] / STEP == step;
    }
    return singly;
}

// With half of a square's patches in FP64, the others would gain too little to pay for their split.
SHARED_FN bool is_hopeless(int in_fp64, int patches) { return 2 * in_fp64 >= patches; }

// The steps that go to FP64 with no check, after so many hopeless ones in a row.
SHARED_FN int unchecked_steps(int hopeless) {
    enum { MOST_HOPELESS = 4 };
    return hopeless < 2 ? 0 : 1 << (2 * min_int(hopeless, MOST_HOPELESS) - 3);
}

// A triage checks so many steps of a tile's first square, and leaves the tile to the FP64 kernel if all are hopeless.
enum { TRIAGED_STEPS = 4 };

SHARED_FN struct square first_square(struct tile tile) {
    const struct square square = {tile.member, {tile.belt[0] * TILE, tile.belt[1] * TILE}};
    return square;
}

// They are spread over the live steps. Negative if there is none to take.
SHARED_FN int triaged_step(const struct job *job, struct tile tile, int sample) {
    enum { STEPS = SLAB / STEP };
    const struct square square = first_square(tile);
    struct span steps = slice_steps(job, square, 0, 1);
    steps.first = next_live_step(job, square, steps);
    if (steps.first >= steps.end || !skips_slabs(job)) return -1;
    const int last_slab = last_live_slab(tile_mask(job, tile), span_of(0, ceil_div(steps.end, STEPS)));
    const int length = min_int((last_slab + 1) * STEPS, steps.end) - steps.first;
    return next_live_step(job, square,
                          span_of(steps.first + (2 * sample + 1) * length / (2 * TRIAGED_STEPS), steps.end));
}

// The exponent that a square's steps may each measure their errors against. Those add up like a random walk.
SHARED_FN int square_cushion(const struct job *job, struct square square) {
    const int steps_bits = 32 - leading_zeros((uint32_t)(job->rules.depth - 1) / STEP);
    return cushion_at(job, square.member, square.first[0], square.first[1]) - steps_bits / 2;
}

// A complex job as the real one that it is if its operands have no imaginary parts. Its product stays as it is.
SHARED_FN void drop_imaginary_parts(struct job *job) {
    job->rules.parts = 1;
    UNROLL for (int side = 0; side < 2; side++) {
        struct sunzi_matrix *x = &job->side[side].matrix;
        x->row_stride *= 2;
        x->column_stride *= 2;
        x->batch_stride *= 2;
        x->offset *= 2;
    }
}

// For the margin. Few roundings follow a last step, so a very short one may draw on the rest of the product's bound.
SHARED_FN int charged_positions(const struct rules *t, int step) {
    return max_int(positions_in_step(t, step), min_int(t->depth, SHORTEST_STEP));
}

// After a careful step the next is careful too, unless this one needed just what a quick one would have given. Less is
// a sign of underflow or of zeros, which fail the quick check.
SHARED_FN bool is_calm(const struct rules *t, int deepest, int fall) {
    enum { CALM_FALL = 2 * STEP };
    return deepest == usual_level(t->precision) && fall <= CALM_FALL;
}

#endif
