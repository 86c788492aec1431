// Where things lie in a job: its tiles, lines and planes, and the terms of its entries.
#ifndef SUNZI_PTX_BASE_MAPS_H
#define SUNZI_PTX_BASE_MAPS_H

#include "ptx/base/job.h"
#include "ptx/math/result.h"

SHARED_FN int tile_index(const struct job *job, int member, int row_belt, int column_belt) {
    return (member * job->side[1].belt_count + column_belt) * job->side[0].belt_count + row_belt;
}

SHARED_FN struct tile tile_at(const struct job *job, uint32_t index) {
    uint32_t rows = job->side[0].belt_count;
    uint32_t columns = job->side[1].belt_count;
    struct tile tile = {(int32_t)(index / rows / columns),
                        {(int32_t)(index % rows), (int32_t)(index / rows % columns)}};
    return tile;
}

SHARED_FN struct belt *belt_of_side(const struct job *job, int side, int belt_in_batch, bool shares_scale) {
    return job->side[side].belts + (int64_t)belt_in_batch * job->rules.parts + shares_scale;
}

SHARED_FN struct belt belt_at(const struct job *job, struct tile tile, int side, bool shares_scale) {
    return *belt_of_side(job, side, tile.member * job->side[side].belt_count + tile.belt[side], shares_scale);
}

SHARED_FN int readings_of(const struct rules *t) { return t->parts == 2 ? COMPLEX_READINGS : 1; }

SHARED_FN struct line *line_at(const struct job *job, int side, int member, int line, int reading) {
    const uint32_t belt = member * job->side[side].belt_count + (uint32_t)line / TILE;
    return job->side[side].lines + (uint64_t)(belt * readings_of(&job->rules) + reading) * TILE + (uint32_t)line % TILE;
}

// The lines of `count` belts from `belt` on. They may reach past the matrix's edge.
SHARED_FN struct span lines_of(int belt, int count) { return span_of(belt * TILE, (belt + count) * TILE); }

// The positions along k at which some rows and columns of D have terms.
SHARED_FN struct span positions_of(const struct job *job, struct span rows, struct span columns) {
    const int depth = job->rules.depth;
    return common_span(columns_of(&job->side[0].matrix, rows, depth), columns_of(&job->side[1].matrix, columns, depth));
}

SHARED_FN struct span tile_positions(const struct job *job, struct tile tile) {
    return positions_of(job, lines_of(tile.belt[0], 1), lines_of(tile.belt[1], 1));
}

SHARED_FN struct span entry_positions(const struct job *job, int row, int column) {
    return positions_of(job, span_of(row, row + 1), span_of(column, column + 1));
}

SHARED_FN bool is_term(const struct job *job, int row, int column, int position) {
    const struct span own = entry_positions(job, row, column);
    return position >= own.first && position < own.end;
}

// With alpha = 0, A and B do not reach the result.
SHARED_FN bool has_terms(const struct job *job) {
    return !read_coefficient(&job->product, &job->product.alpha).is_zero;
}

// The entries that the call writes in a square of D. Its corner (top, left) is a multiple of its side.
SHARED_FN int written_entries(const struct job *job, int top, int left, int side) {
    const int rows = max_int(min_int(job->side[0].count - top, side), 0);
    const int columns = max_int(min_int(job->side[1].count - left, side), 0);
    if (job->product.triangle == SUNZI_FULL || top != left)
        return in_triangle(job->product.triangle, top, left) ? rows * columns : 0;
    const int square = min_int(rows, columns);
    const int longest = job->product.triangle == SUNZI_LOWER ? rows : columns;
    return square * longest - square * (square - 1) / 2;
}

SHARED_FN int tile_entries(const struct job *job, struct tile tile) {
    return written_entries(job, tile.belt[0] * TILE, tile.belt[1] * TILE, TILE);
}

// The exponent of an entry's cushion, which is ZERO_EXPONENT if it has none. An entry past D's edge takes the nearest.
SHARED_FN int cushion_at(const struct job *job, int member, int row, int column) {
    if (!job->product.cushions.data) return ZERO_EXPONENT;
    const int down = min_int(row, job->side[0].count - 1) / SUNZI_CUSHIONED_SIDE;
    const int across = min_int(column, job->side[1].count - 1) / SUNZI_CUSHIONED_SIDE;
    return exponent_of(double_bits(read_entry(&job->product.cushions, 1, member, down, across).re));
}

SHARED_FN int tile_cushion(const struct job *job, struct tile tile) {
    int least = NONFINITE_EXPONENT;
    for (int top = 0; top < TILE; top += SUNZI_CUSHIONED_SIDE)
        for (int left = 0; left < TILE; left += SUNZI_CUSHIONED_SIDE)
            least = min_int(least, cushion_at(job, tile.member, tile.belt[0] * TILE + top, tile.belt[1] * TILE + left));
    return least;
}

SHARED_FN struct sums *sums_at(const struct job *job, int side, bool masked, int chunk, int member, int line) {
    const int64_t layer = masked * job->chunks + chunk;
    return job->side[side].sums +
           ((layer * job->product.batch + member) * job->side[side].count + line) * job->rules.parts;
}

// A step of one line is shared among 4 threads, or 8 if complex, in pairs of doubles that make 16-byte loads. This is
// where a thread's double number `i` lies, counted in doubles from the step's start. Both sides use it, so the planes
// hold k in the same order.
SHARED_FN int group_offset(int parts, int lane, int i) { return (i / 2 * 4 * parts + lane) * 2 + i % 2; }

// Where a line's 16-byte piece lies in its block: the tensor cores' 64-byte swizzle.
SHARED_FN int block_offset(int line, int piece) { return line * STEP + (piece ^ (line >> 1 & 3)) * PIECE_BYTES; }

// Residue tiles keep the accumulators' order. Word `word` holds rows row and row + 8 of columns column and column + 1.
// A run of 256 words has all the rows of its columns, so that reconstruction writes C in long runs.
SHARED_FN int word_row(int word) { return (word >> 5 & 7) * 16 + (word >> 2 & 7); }
SHARED_FN int word_column(int word) { return (word >> 10) * 32 + (word & 3) * 8 + (word >> 8 & 3) * 2; }

// The first of the four words in which a lane keeps its share of the 16 x 32 entries from (row, column).
SHARED_FN int word_of_lane(int row, int column, int lane) {
    return column / 32 * 1024 + lane % 4 * 256 + row / 16 * 32 + lane / 4 * 4;
}

// Planes go by product, or by a side's component, and then by modulus. This is the plane of a side that a product
// takes. Conjugation swaps the two paired components.
SHARED_FN int operand_plane(const struct job *job, const struct scheme *s, int moduli, int side, int product, int n) {
    return (s->paired ? product ^ job->side[side].matrix.conjugate : component_of(s, side, product)) * moduli + n;
}

// Double number `at` of a line, as the caller gave it.
SHARED_FN struct number raw_number(const struct job *job, int side, int member, int line, int at) {
    const struct sunzi_matrix *x = &job->side[side].matrix;
    const int parts = job->rules.parts;
    const double part = operand_part(x, parts, member_of(x, parts, member), line, at >> (parts - 1), at & (parts - 1));
    return unpack(double_bits(part));
}

// The modulus count, or 0 if the parcel's pass has nothing to do.
SHARED_FN int parcel_moduli(const struct job *job) {
    const int moduli = job->control->moduli;
    const int planes = moduli * job->control->scheme.products;
    return planes >= job->parcel.planes.first && planes < job->parcel.planes.end ? moduli : 0;
}

#endif
