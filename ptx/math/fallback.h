// The order in which a tile in FP64 takes its terms.
//
// Beside a structured operand, the positions before and after its diagonal block are two segments, in each of which
// it is a plain strided matrix. The diagonal block's terms come last. Any other tile is one segment.
// Within a segment, dead slabs are passed over.
#ifndef SUNZI_PTX_MATH_FALLBACK_H
#define SUNZI_PTX_MATH_FALLBACK_H

#include "ptx/math/live.h"

// The positions of the structured operand's diagonal block, or an empty span at the end of k.
SHARED_FN struct span diagonal_block(const struct job *job, struct tile tile) {
    const int depth = job->rules.depth;
    const int first = job->side[0].matrix.structure   ? tile.belt[0] * TILE
                      : job->side[1].matrix.structure ? tile.belt[1] * TILE
                                                      : depth;
    return span_of(first, min_int(first + TILE, depth));
}

enum { BEFORE_DIAGONAL, AFTER_DIAGONAL, SEGMENTS };

// In doubles, and a whole number of buffers.
SHARED_FN int fp64_slice_length(const struct rules *t, int slices) {
    return ceil_div(ceil_div(t->depth * t->parts, FP64_STEP), slices) * FP64_STEP;
}

// The doubles of a line that one slice has in a segment. There may be none.
SHARED_FN struct span segment_span(const struct job *job, struct tile tile, int segment, int slice, int slices) {
    const struct span block = diagonal_block(job, tile);
    const struct span all = tile_positions(job, tile);
    const struct span own = segment == BEFORE_DIAGONAL ? span_of(all.first, block.first) : span_of(block.end, all.end);
    const int parts = job->rules.parts;
    const int length = has_terms(job) ? fp64_slice_length(&job->rules, slices) : 0;
    return common_span(span_of(own.first * parts, own.end * parts), span_of(slice * length, (slice + 1) * length));
}

// The first run of live slabs among some doubles of a line. There may be none.
SHARED_FN struct span live_doubles(const struct job *job, struct tile tile, struct span doubles) {
    const int length = SLAB * job->rules.parts;
    if (doubles.first >= doubles.end) return doubles;
    const struct span run =
        next_run(tile_mask(job, tile), span_of(doubles.first / length, ceil_div(doubles.end, length)));
    return common_span(span_of(run.first * length, run.end * length), doubles);
}

// A side's lines as they are stored in a segment.
SHARED_FN struct sunzi_matrix segment_view(const struct job *job, int side, int segment) {
    struct sunzi_matrix x = job->side[side].matrix;
    if (!x.structure || (x.stored == SUNZI_LOWER) == (segment == BEFORE_DIAGONAL)) return x;
    x.conjugate ^= x.structure == SUNZI_HERMITIAN;
    return transposed_view(x);
}

// sum + x y.
SHARED_FN struct value add_product(int parts, struct value sum, struct value x, struct value y) {
    sum.re = fma(x.re, y.re, sum.re);
    if (parts == 1) return sum;
    sum.re = fma(-x.im, y.im, sum.re);
    sum.im = fma(x.im, y.re, fma(x.re, y.im, sum.im));
    return sum;
}

SHARED_FN struct value add_diagonal_terms(const struct job *job, int parts, struct tile tile, int row, int column,
                                          struct value sum) {
    const struct sunzi_product *p = &job->product;
    const struct span own = common_span(diagonal_block(job, tile), entry_positions(job, row, column));
    if (own.first >= own.end || !has_terms(job)) return sum;
    double *a = member_of(&p->a, parts, tile.member);
    double *b = member_of(&p->b, parts, tile.member);
    for (int at = own.first; at < own.end; at++)
        sum =
            add_product(parts, sum, read_operand(&p->a, parts, a, row, at), read_operand(&p->b, parts, b, at, column));
    return sum;
}

#endif
