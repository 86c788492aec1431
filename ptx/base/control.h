// What the GPU has found and decided about a product. Later kernels read it, so the host never has to.
#ifndef SUNZI_PTX_BASE_CONTROL_H
#define SUNZI_PTX_BASE_CONTROL_H

#include "ptx/base/product.h"
#include "ptx/math/choice.h"

// The phases of the certify kernel, in their order. It stops as soon as the product is settled, which ordinary data is
// after the first.
enum phase {
    DESCRIBE,
    SOUND, // and merge the extents
    FIND_LIVE,
    SET_CEILINGS,
    SCAN_MASKED,
    DESCRIBE_MASKED,
    PROBE_MASKED, // once the ceilings are final
    CLEAR_PROFILES,
    PROFILE,
    SHIFT,
    SCAN_BALANCED,
    DESCRIBE_BALANCED,
    PHASES
};

// All that the first check knows of a product beyond its belts.
struct overview {
    struct scheme scheme;
    struct belt worst[2]; // over all of A, and of B
    float agreement;
    struct grid grids[MOST_MODULI + 1];
};

enum { SOUNDINGS = 32 }; // see ptx/math/soundings.h

// What a sounding keeps of its positions: the greatest exponents, and then some counts.
enum depth_mark {
    TOP_A,
    TOP_B,
    TOP_TERM,
    MASKED_TOP_A,
    MASKED_TOP_B,
    MASKED_TOP_TERM,
    BALANCED_TOP_A,
    BALANCED_TOP_B,
    TERM_COUNT,
    SPIKES_OF_A,
    SPIKES_OF_B,
    DEPTH_MARKS
};

SHARED_FN int32_t no_mark(int mark) { return mark < TERM_COUNT ? 4 * ZERO_EXPONENT : 0; }

// Over some soundings.
struct sounding_totals {
    int32_t count;         // of those whose lines are not zero
    int32_t fall;          // the sum of their falls, in bits
    int32_t spiky, graded; // how many of them look so
};

// A product starts with all of this zero. Each flag is final before the first phase that depends on it.
struct findings {
    bool settled;
    bool skips;         // the masks of live slabs are made
    bool masked;        // the lines' spikes are left out of the residues
    bool wants_balance; // the profiles along k are worth taking
    bool rebalanced;
    bool is_real; // a complex product has no imaginary part, and its hard tiles go to the real kernel
    struct sounding_totals soundings;
};

// What a triage makes of a hard tile.
enum destination { TO_DIGITS, TO_FP64, DESTINATIONS };

// These too start at zero.
struct counters {
    uint32_t next_task, next_local_task, next_fp64_task; // that no block has claimed yet
    uint32_t triaged[DESTINATIONS], may_overflow;        // the tiles of each destination, and whether one in FP64 may
    uint32_t finished;                                   // blocks of the running kernel, so that the last can sum up
    uint32_t claimed[PHASES], done[PHASES];
    uint32_t guess_claimed, guess_done, guess_failed; // see ptx/certify/guess.cuh
};

// The most tasks that the local path cuts k into, over all its squares.
enum { LOCAL_SLOTS = 512 };

struct control {
    struct scheme scheme;
    int32_t moduli;
    int32_t limit[2];
    int32_t whole[2];
    uint32_t units;      // in the parcel's list
    uint32_t hard_tiles; // in theirs
    int32_t fp64_slices;
    struct overview seen; // at first sight
    int32_t marks[SOUNDINGS][DEPTH_MARKS];
    struct spread spread;
    struct findings found;
    struct counters counters;
    uint32_t arrivals[MOST_FP64_SLOTS / 2]; // of the slices of a hard tile or a square
};

// What became of some multiply-adds, for the log.
enum term_kind { RESIDUE_TERMS, LOCAL_TERMS, SKIPPED_TERMS, FP64_TERMS, TERM_KINDS };

// Where a kind is counted, besides in `terms`. Those by residues are counted only there.
SHARED_FN uint64_t *terms_of_kind(struct sunzi_outcome *outcome, int kind) {
    return kind == LOCAL_TERMS     ? &outcome->local_terms
           : kind == SKIPPED_TERMS ? &outcome->skipped_terms
           : kind == FP64_TERMS    ? &outcome->fp64_terms
                                   : NULL;
}

#endif
