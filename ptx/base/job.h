// The one argument of a product's kernels: the product, its workspace and the parcel in hand.
#ifndef SUNZI_PTX_BASE_JOB_H
#define SUNZI_PTX_BASE_JOB_H

#include "ptx/base/control.h"
#include "ptx/base/preamble.h"
#include "ptx/base/shapes.h"
#include "ptx/base/view.h"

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
    int32_t count, belt_count; // of lines, in one batch member
    struct sums *sums;         // [masked][chunk][member][line][part]
    struct line *lines;        // [member][belt][reading][line]
    struct belt *belts;        // [member][belt][shares_scale]
    struct extent *strips;     // [member][slab][strip][part], where a strip is the lines that a warp scans
    struct extent *extents;    // [member][belt][slab][part]
    struct spikes *spikes;     // [member][line]
    int32_t *profile;          // [member][position]
    uint8_t *planes;           // [member][plane][belt][step] blocks, for the parcel
};

// A part of the product whose planes fit the workspace. Belt counts are even.
struct parcel {
    int32_t first_member, members;
    int32_t first_belt[2], belts[2];
    int32_t first_step, steps;
    int32_t slices, slice_steps; // k is cut into slices, each with residues of its own
    int32_t first_slot, slots;   // slot 0 holds the running total when the parcel does not begin at k = 0
    int32_t rounds;              // the most moduli in a task of the multiply
    struct span planes;          // a tile's planes of residues, for which this pass is the one to run
    int32_t unit_rows;           // tiles down a unit of the multiply; it is always two across
    bool stale[2];               // whether a side must be split for this parcel
};

// A unit of the multiply, counted in tiles from the parcel's corner.
struct __attribute__((aligned(8))) unit {
    uint32_t member;
    uint16_t belt[2];
};

// An entry's reference value as an unevaluated sum, and the size that its error is measured against.
struct sample {
    struct value high, low;
    double size;
};

struct job {
    struct preamble preamble;
    struct sunzi_product product;
    struct rules rules;
    struct side side[2];
    struct parcel parcel;
    int32_t chunks, chunk_steps; // the scan cuts k likewise
    int32_t tile_count;
    int32_t guessed_moduli; // at which the certify kernel splits the one parcel, or 0
    enum sunzi_method method;
    bool twins;                     // B is A transposed, up to conjugation, and side 1 shares side 0's scan
    bool first_parcel, last_parcel; // of the magnitudes
    struct control *control;
    int32_t *probed;     // [side][part][probe]: the heights of the entries that the probes meet
    int32_t *shifts;     // [member][position]
    uint8_t *needs;      // [tile]
    uint8_t *weights;    // [tile], once slabs are skipped
    uint32_t *live;      // a bit for each slab: [tile], and after those [quad]
    float *least;        // [tile], from the second check
    uint32_t *hard_list; // the tiles that the residues leave, or the squares that the quick kernel does
    struct unit *units;
    uint8_t *residues; // [member][column belt][row belt][slot][plane] tiles, for the parcel
    double *partials;
    struct sample *samples; // null unless verifying
};

struct tile {
    int32_t member, belt[2];
};

#endif
