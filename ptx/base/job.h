// The one argument of every kernel: the product, its workspace and the panel in hand, with the maps that index them.
#ifndef SUNZI_PTX_BASE_JOB_H
#define SUNZI_PTX_BASE_JOB_H

#include "ptx/base/control.h"
#include "ptx/math/result.h"

enum {
    TILE = 128, // C is certified in square tiles; a band is a tile's rows or columns
    STEP = 64,  // positions along k in a block
    // A block is one band of one plane, STEP deep. Planes are stored block by block exactly as the tensor cores read
    // them from shared memory, so loading is a linear copy that never meets a transpose or an edge.
    BLOCK_BYTES = TILE * STEP,
    TILE_BYTES = TILE * TILE,
    PIECE_BYTES = 16, // the most that a thread copies at once, and what the swizzle moves
    THREADS = 256,
    WARP_SIZE = 32,
    WARPS = THREADS / WARP_SIZE,
    MERGERS = THREADS / TILE, // threads that share the merging of a line's chunks
    SLAB = 2 * STEP,          // positions along k that are skipped or kept together
    SAMPLES = 256,            // entries that verification recomputes

    TURING_SHARED_BYTES = 64 * 1024, // a kernel that lists more gets this much on Turing, and takes fewer stages
    ADA_SHARED_BYTES = 99 * 1024,    // the least that a block may have on any later card
    WGMMA_THREADS = THREADS + 2 * WARP_SIZE,
    WGMMA_STAGES = 4,
    WGMMA_STEPS = 2, // blocks in a stage
    MAILBOXES = 8,   // through which a block hears of its next tasks
    MAIL_BYTES = 1024,
    BARRIER_BYTES = 8,
    UNIT_BANDS = 3, // that a block of the multiply reads: one of A and two of B
    WGMMA_SHARED_BYTES = WGMMA_STAGES * (UNIT_BANDS * WGMMA_STEPS * BLOCK_BYTES + 2 * BARRIER_BYTES) + MAIL_BYTES,
    MMA_STAGES = 4,
    MMA_SHARED_BYTES = MMA_STAGES * UNIT_BANDS * BLOCK_BYTES + MAIL_BYTES,
    FP64_STAGES = 3,
    FP64_STEP = 16, // doubles along k in a stage
    DOUBLE_BYTES = sizeof(double),
    FP64_SHARED_BYTES = FP64_STAGES * 2 * TILE * FP64_STEP * DOUBLE_BYTES,
};

// The exponents of some lines within one slab.
struct __attribute__((aligned(8))) extent {
    int16_t top;       // the greatest
    int16_t least_top; // the least of the lines' own greatest
    int16_t bottom;    // the least, which is ZERO_EXPONENT if any entry is zero
};

enum { MOST_SPIKES = 8 };

// A line's few dominant entries, which the residues leave out.
struct spikes {
    int32_t ceiling; // an element is a spike if the exponent of one of its parts reaches this
    int32_t count;
    int32_t at[MOST_SPIKES];
    int32_t first_nan;
};

// The rows of A (side 0) or the columns of B (side 1), as the rows of `matrix`.
struct side {
    struct sunzi_matrix matrix;
    int32_t count, band_count; // of lines, in one batch member
    struct sums *sums;         // [masked][chunk][member][line][part]
    struct line *lines;        // [member][band][reading][line]
    struct band *bands;        // [member][band][shares_scale]
    struct extent *strips;     // [member][slab][strip][part], where a strip is the lines that a warp scans
    struct extent *extents;    // [member][band][slab][part]
    struct spikes *spikes;     // [member][line]
    int32_t *profile;          // [member][position]
    uint8_t *planes;           // [member][plane][band][step] blocks, for the panel
};

// A part of the product whose planes fit the workspace. Band counts are even.
struct panel {
    int32_t first_member, members;
    int32_t first_band[2], bands[2];
    int32_t first_step, steps;
    int32_t slices, slice_steps; // k is cut into slices, each with residues of its own
    int32_t first_slot, slots;   // slot 0 holds the running total when the panel does not begin at k = 0
    int32_t rounds;              // the most moduli in a task of the multiply
    struct span planes;          // a tile's planes of residues, for which this pass is the one to run
    int32_t unit_rows;           // tiles down a unit of the multiply; it is always two across
    bool stale[2];               // whether a side must be split for this panel
};

// A unit of the multiply, counted in tiles from the panel's corner.
struct __attribute__((aligned(8))) unit {
    uint32_t member;
    uint16_t band[2];
};

// An entry's reference value as an unevaluated sum, and the size that its error is measured against.
struct sample {
    struct value high, low;
    double size;
};

struct job {
    struct sunzi_product product;
    struct terms terms;
    struct side side[2];
    struct panel panel;
    int32_t chunks, chunk_steps; // the scan cuts k likewise
    int32_t tile_count;
    enum sunzi_method method;
    bool twins;                   // B is A transposed, up to conjugation, and side 1 shares side 0's scan
    bool first_panel, last_panel; // of the magnitudes
    bool opens_call;              // this is the call's first kernel
    int32_t first_row;            // of a Cholesky action's block, in the whole matrix
    int32_t *info;                // Cholesky's, or null. Once it is not zero, no action does anything.
    struct control *control;
    int32_t *probed;     // [side][part][probe]: the heights of the entries that the probes meet
    int32_t *shifts;     // [member][position]
    uint8_t *needs;      // [tile]
    uint8_t *weights;    // [tile], once slabs are skipped
    uint32_t *live;      // a bit for each slab: [tile], and after those [quad]
    float *least;        // [tile], from the second stage
    uint32_t *hard_list; // the tiles that the residues leave to the local path or to FP64
    struct unit *units;
    uint8_t *residues; // [member][column band][row band][slot][plane] tiles, for the panel
    double *partials;
    struct sample *samples;    // null unless verifying
    struct sunzi_slate *slate; // null unless reporting
};

struct tile {
    int32_t member, band[2];
};

SHARED_FN int tile_index(const struct job *job, int member, int row_band, int column_band) {
    return (member * job->side[1].band_count + column_band) * job->side[0].band_count + row_band;
}

SHARED_FN struct tile tile_at(const struct job *job, uint32_t index) {
    uint32_t rows = job->side[0].band_count;
    uint32_t columns = job->side[1].band_count;
    struct tile tile = {(int32_t)(index / rows / columns),
                        {(int32_t)(index % rows), (int32_t)(index / rows % columns)}};
    return tile;
}

SHARED_FN struct band *band_of_side(const struct job *job, int side, int band_in_batch, bool shares_scale) {
    return job->side[side].bands + (int64_t)band_in_batch * job->terms.parts + shares_scale;
}

SHARED_FN struct band band_at(const struct job *job, struct tile tile, int side, bool shares_scale) {
    return *band_of_side(job, side, tile.member * job->side[side].band_count + tile.band[side], shares_scale);
}

SHARED_FN int readings_of(const struct terms *t) { return t->parts == 2 ? COMPLEX_READINGS : 1; }

SHARED_FN struct line *line_at(const struct job *job, int side, int member, int line, int reading) {
    const uint32_t band = member * job->side[side].band_count + (uint32_t)line / TILE;
    return job->side[side].lines + (uint64_t)(band * readings_of(&job->terms) + reading) * TILE + (uint32_t)line % TILE;
}

// The lines of `count` bands from `band` on. They may reach past the matrix's edge.
SHARED_FN struct span lines_of(int band, int count) { return span_of(band * TILE, (band + count) * TILE); }

// The positions along k at which some rows and columns of D have terms.
SHARED_FN struct span positions_of(const struct job *job, struct span rows, struct span columns) {
    const int depth = job->terms.depth;
    return common_span(columns_of(&job->side[0].matrix, rows, depth), columns_of(&job->side[1].matrix, columns, depth));
}

SHARED_FN struct span tile_positions(const struct job *job, struct tile tile) {
    return positions_of(job, lines_of(tile.band[0], 1), lines_of(tile.band[1], 1));
}

SHARED_FN struct span entry_positions(const struct job *job, int row, int column) {
    return positions_of(job, span_of(row, row + 1), span_of(column, column + 1));
}

SHARED_FN bool is_term(const struct job *job, int row, int column, int position) {
    const struct span own = entry_positions(job, row, column);
    return position >= own.first && position < own.end;
}

// With alpha = 0, A and B do not reach the result.
SHARED_FN bool has_terms(const struct job *job) { return !read_factor(&job->product, &job->product.alpha).is_zero; }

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
    return written_entries(job, tile.band[0] * TILE, tile.band[1] * TILE, TILE);
}

SHARED_FN struct sums *sums_at(const struct job *job, int side, bool masked, int chunk, int member, int line) {
    const int64_t layer = masked * job->chunks + chunk;
    return job->side[side].sums +
           ((layer * job->product.batch + member) * job->side[side].count + line) * job->terms.parts;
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

// Planes go by product, or by a side's factor, and then by modulus. This is the plane of a side that a product takes.
// Conjugation swaps the two paired factors.
SHARED_FN int operand_plane(const struct job *job, const struct scheme *s, int moduli, int side, int product, int n) {
    return (s->paired ? product ^ job->side[side].matrix.conjugate : factor_of(s, side, product)) * moduli + n;
}

// Double number `at` of a line, as the caller gave it.
SHARED_FN struct number raw_number(const struct job *job, int side, int member, int line, int at) {
    const struct sunzi_matrix *x = &job->side[side].matrix;
    const int parts = job->terms.parts;
    const double part = operand_part(x, parts, member_of(x, parts, member), line, at >> (parts - 1), at & (parts - 1));
    return unpack(double_bits(part));
}

// The modulus count, or 0 if the panel's pass has nothing to do.
SHARED_FN int panel_moduli(const struct job *job) {
    const int moduli = job->control->moduli;
    const int planes = moduli * job->control->scheme.products;
    return planes >= job->panel.planes.first && planes < job->panel.planes.end ? moduli : 0;
}

SHARED_FN bool is_halted(const struct job *job) { return job->info && *job->info; }

#endif
