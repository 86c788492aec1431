// Where a job's tables and planes lie in the workspace, and the order of its parcels. Pure functions.
#ifndef SUNZI_EMU_PLAN_LAYOUT_H
#define SUNZI_EMU_PLAN_LAYOUT_H

#include "emu/routines/actions.h"
#include "ptx/base/maps.h"

// The largest parcel of one pass over the product.
struct cut {
    int members, belts[2], steps;
    int all_steps;          // along k, padding included
    int planes;             // of a side, at the most
    int residue_planes;     // of a tile, likewise
    int slice_steps, slots; // no slots in the pass that keeps no residues
};

// By digits, the sides that are split ahead.
struct ahead {
    bool side[2];
    bool is_quick; // one is, and the quick kernel splits the other
};

// Parcels have an even number of belts.
static inline int sunzi_padded_belts(const struct job *job, int side) {
    return ceil_div(job->side[side].belt_count, 2) * 2;
}

bool sunzi_shares_planes(const struct job *job, const struct cut *cut);

// A job takes its tables, and after them the larger of its parcel and the partial sums of its slices.
size_t sunzi_table_bytes(const struct job *job, bool verify);
size_t sunzi_partial_bytes(const struct job *job);
size_t sunzi_parcel_bytes(const struct job *job, const struct cut *cut);

// Points the job into memory at `base`, for the pass that `cut` describes. Its control block lies elsewhere.
void sunzi_place(struct job *job, const struct cut *cut, bool verify, uintptr_t base);

// The same for a job that has no parcels. Its split sides follow its partial sums.
size_t sunzi_steps_ahead(const struct job *job, struct ahead ahead);
size_t sunzi_ahead_bytes(const struct job *job, struct ahead ahead);
void sunzi_place_without_parcels(struct job *job, struct ahead ahead, bool verify, uintptr_t base);

// Moves job->parcel on through the pass: k fastest, then columns, rows and members. Start from a parcel of no members.
bool sunzi_next_parcel(struct job *job, const struct cut *cut);

bool sunzi_is_last_parcel(const struct job *job);

#endif
