#include "emu/plan/layout.h"

#include "ptx/math/squares.h"

bool sunzi_shares_planes(const struct job *job, const struct cut *cut) {
    return job->twins && cut->belts[0] == sunzi_padded_belts(job, 0) && cut->belts[1] == sunzi_padded_belts(job, 1);
}

static void *take(uintptr_t *at, size_t count, size_t size) {
    void *start = (void *)*at;
    *at += sunzi_aligned(count * size);
    return start;
}

static void place_side(struct side *side, const struct job *job, size_t positions, uintptr_t *at) {
    const struct rules *t = &job->rules;
    const size_t lines = job->product.batch * side->count;
    const size_t belts = job->product.batch * side->belt_count;
    const size_t extents = t->refines ? belts * slab_count(t) * t->parts : 0;
    side->sums = take(at, (1 + t->refines) * lines * job->chunks * t->parts, sizeof *side->sums);
    side->lines = take(at, belts * TILE * readings_of(t), sizeof *side->lines);
    side->belts = take(at, belts * t->parts, sizeof *side->belts);
    side->strips = take(at, extents * (TILE / strip_lines(t->parts)), sizeof *side->strips);
    side->extents = take(at, extents, sizeof *side->extents);
    side->spikes = take(at, t->refines * lines, sizeof *side->spikes);
    side->profile = take(at, positions, sizeof *side->profile);
}

static uintptr_t place_tables(struct job *job, bool verify, uintptr_t at) {
    const struct rules *t = &job->rules;
    job->samples = verify ? take(&at, SAMPLES, sizeof *job->samples) : NULL;
    if (job->method != SUNZI_BY_RESIDUES) return at;
    const size_t tiles = job->tile_count;
    const size_t positions = t->fixed || job->twins ? 0 : job->product.batch * t->depth; // that may be rebalanced
    uintptr_t twin = at;
    place_side(&job->side[0], job, positions, &at);
    place_side(&job->side[1], job, positions, job->twins ? &twin : &at);
    job->probed = take(&at, t->fixed ? 0 : 2 * t->parts * PROBES, sizeof *job->probed);
    job->shifts = take(&at, positions, sizeof *job->shifts);
    job->needs = take(&at, tiles, sizeof *job->needs);
    job->weights = take(&at, tiles, sizeof *job->weights);
    job->live = take(&at, t->refines ? (tiles + quad_count(job)) * mask_words(t) : 0, sizeof *job->live);
    job->least = take(&at, tiles, sizeof *job->least);
    job->hard_list = take(&at, hard_list_length(job), sizeof *job->hard_list);
    return at;
}

size_t sunzi_table_bytes(const struct job *job, bool verify) {
    struct job copy = *job;
    return place_tables(&copy, verify, 0);
}

static size_t bytes_of_slots(int64_t tasks, int slices, int slots, size_t slot_bytes) {
    return slices > 1 ? (tasks * slices < slots ? tasks * slices : slots) * slot_bytes : 0;
}

size_t sunzi_partial_bytes(const struct job *job) {
    const struct rules *t = &job->rules;
    const size_t square_bytes = sizeof(double[SQUARE][SQUARE]);
    if (job->method == SUNZI_BY_DIGITS)
        return bytes_of_slots(square_count(job), local_slices(t, square_count(job)), LOCAL_SLOTS, square_bytes);
    // Any number of the tiles may turn out hard, and one alone takes the most slices.
    const size_t by_digits =
        bytes_of_slots(squares_in_tiles(t, job->tile_count), min_int(ceil_div(t->depth, STEP), MOST_LOCAL_SLICES),
                       LOCAL_SLOTS, square_bytes);
    const size_t in_fp64 = bytes_of_slots((int64_t)job->tile_count * t->parts, most_fp64_slices(t, 1), fp64_slots(t),
                                          sizeof(double[TILE][TILE]));
    if (t->triages) return by_digits > in_fp64 ? by_digits : in_fp64;
    return t->hard_by_digits ? by_digits : in_fp64;
}

// The arrays of a parcel, in their order.
enum { UNITS, PLANES_OF_A, PLANES_OF_B, RESIDUES, PARCEL_ARRAYS };

static void measure_parcel(size_t bytes[PARCEL_ARRAYS], const struct job *job, const struct cut *cut) {
    const size_t tiles = (size_t)cut->members * cut->belts[0] * cut->belts[1];
    const size_t belt_bytes = (size_t)cut->members * cut->planes * cut->steps * BLOCK_BYTES;
    bytes[UNITS] = sunzi_aligned(tiles / 2 * sizeof(struct unit));
    bytes[PLANES_OF_A] = belt_bytes * cut->belts[0];
    bytes[PLANES_OF_B] = sunzi_shares_planes(job, cut) ? 0 : belt_bytes * cut->belts[1];
    bytes[RESIDUES] = tiles * cut->slots * cut->residue_planes * TILE_BYTES;
}

size_t sunzi_parcel_bytes(const struct job *job, const struct cut *cut) {
    size_t bytes[PARCEL_ARRAYS];
    measure_parcel(bytes, job, cut);
    return bytes[UNITS] + bytes[PLANES_OF_A] + bytes[PLANES_OF_B] + bytes[RESIDUES];
}

void sunzi_place(struct job *job, const struct cut *cut, bool verify, uintptr_t base) {
    uintptr_t at = place_tables(job, verify, base);
    job->partials = (double *)at; // hard tiles come last, so their partial sums lie over the parcel
    size_t bytes[PARCEL_ARRAYS];
    measure_parcel(bytes, job, cut);
    job->units = take(&at, bytes[UNITS], 1);
    job->side[0].planes = take(&at, bytes[PLANES_OF_A], 1);
    job->side[1].planes = bytes[PLANES_OF_B] ? take(&at, bytes[PLANES_OF_B], 1) : job->side[0].planes;
    job->residues = take(&at, bytes[RESIDUES], 1);
}

static size_t split_steps(const struct job *job, struct ahead ahead, int side) {
    const size_t groups = ahead.side[side] && !(side && job->twins) ? job->product.batch * squares_along(job, side) : 0;
    return groups * ceil_div(job->rules.depth, STEP);
}

size_t sunzi_steps_ahead(const struct job *job, struct ahead ahead) {
    return split_steps(job, ahead, 0) + split_steps(job, ahead, 1);
}

static uintptr_t place_ahead(struct job *job, struct ahead ahead, uintptr_t at) {
    for (int side = 0; side < 2; side++) {
        const size_t steps = split_steps(job, ahead, side);
        job->side[side].planes = steps ? take(&at, steps, sizeof(struct split_step)) : NULL;
    }
    if (job->twins) job->side[1].planes = job->side[0].planes;
    job->hard_list = ahead.is_quick ? take(&at, square_count(job), sizeof *job->hard_list) : NULL;
    return at;
}

size_t sunzi_ahead_bytes(const struct job *job, struct ahead ahead) {
    struct job copy = *job;
    return place_ahead(&copy, ahead, 0);
}

void sunzi_place_without_parcels(struct job *job, struct ahead ahead, bool verify, uintptr_t base) {
    uintptr_t at = place_tables(job, verify, base);
    job->partials = take(&at, sunzi_partial_bytes(job), 1);
    place_ahead(job, ahead, at);
}

// Steps one coordinate on, or back to 0 at its end.
static bool wraps(int32_t *first, int size, int all) {
    *first = all - *first > size ? *first + size : 0;
    return !*first;
}

bool sunzi_next_parcel(struct job *job, const struct cut *cut) {
    struct parcel *p = &job->parcel;
    const int batch = (int)job->product.batch;
    const struct parcel before = *p;
    if (!p->members)
        p->first_member = p->first_belt[0] = p->first_belt[1] = p->first_step = 0;
    else if (wraps(&p->first_step, cut->steps, cut->all_steps) &&
             wraps(&p->first_belt[1], cut->belts[1], sunzi_padded_belts(job, 1)) &&
             wraps(&p->first_belt[0], cut->belts[0], sunzi_padded_belts(job, 0)) &&
             wraps(&p->first_member, cut->members, batch))
        return false;

    p->members = min_int(cut->members, batch - p->first_member);
    p->steps = min_int(cut->steps, cut->all_steps - p->first_step);
    for (int s = 0; s < 2; s++) {
        p->belts[s] = min_int(cut->belts[s], sunzi_padded_belts(job, s) - p->first_belt[s]);
        p->stale[s] = !before.members || before.first_member != p->first_member || before.first_step != p->first_step ||
                      before.first_belt[s] != p->first_belt[s];
    }
    p->stale[1] = p->stale[1] && !sunzi_shares_planes(job, cut);
    p->slice_steps = cut->slice_steps;
    p->slices = ceil_div(p->steps, cut->slice_steps);
    p->slots = cut->slots;
    p->first_slot = p->first_step > 0;
    return true;
}

bool sunzi_is_last_parcel(const struct job *job) {
    const struct parcel *p = &job->parcel;
    return p->first_member + p->members == job->product.batch &&
           p->first_belt[0] + p->belts[0] == sunzi_padded_belts(job, 0) &&
           p->first_belt[1] + p->belts[1] == sunzi_padded_belts(job, 1);
}
