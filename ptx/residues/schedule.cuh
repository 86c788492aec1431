// The tile scheduler: which units of a parcel are multiplied, in what order, and where their operands and results lie.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/math/needs.h"
#include "ptx/math/residue.h"

// Units go down a swath of this many belts before they move across, so that those in flight share operands in L2.
constexpr int SWATH_BELTS = 16;

// Whether a tile of the parcel exists and needs from 1 to `most` moduli.
SHARED_FN bool takes_residues(const job &job, int member, int row_belt, int column_belt, int most) {
    const parcel &p = job.parcel;
    row_belt += p.first_belt[0];
    column_belt += p.first_belt[1];
    if (row_belt >= job.side[0].belt_count || column_belt >= job.side[1].belt_count) return false;
    return job.needs[tile_index(&job, p.first_member + member, row_belt, column_belt)] - 1U < (uint32_t)most;
}

// One block lists the units that hold a live tile.
SHARED_FN void list_units(const job &job, int most) {
    __shared__ uint32_t in_warp[WARPS];
    const parcel &p = job.parcel;
    const uint32_t down = p.belts[0] / p.unit_rows;
    const uint32_t across = p.belts[1] / 2;
    const uint32_t swath = SWATH_BELTS / p.unit_rows;
    uint32_t listed = 0;
    for (uint32_t first = 0; first < down * across * p.members; first += THREADS) {
        const uint32_t index = first + threadIdx.x;
        const uint32_t member = index / (down * across);
        const uint32_t rest = index % (down * across);
        const uint32_t top = rest / (swath * across) * swath;
        const uint32_t height = min(swath, down - top);
        const uint32_t within = rest - top * across;
        const unit u{member, {uint16_t((top + within % height) * p.unit_rows), uint16_t(within / height * 2)}};
        bool live = false;
        for (int i = 0; i < 2 * p.unit_rows && member < p.members; i++)
            live |= takes_residues(job, member, u.belt[0] + i / 2, u.belt[1] + i % 2, most);
        const uint32_t votes = __ballot_sync(ALL_LANES, live);
        if (threadIdx.x % WARP_SIZE == 0) in_warp[threadIdx.x / WARP_SIZE] = __popc(votes);
        __syncthreads();
        uint32_t place = listed + __popc(votes & ((1U << threadIdx.x % WARP_SIZE) - 1));
        for (int warp = 0; warp < WARPS; warp++) {
            place += warp < threadIdx.x / WARP_SIZE ? in_warp[warp] : 0;
            listed += in_warp[warp];
        }
        if (live) job.units[place] = u;
        __syncthreads();
    }
    if (threadIdx.x) return;
    job.control->units = listed;
    job.control->counters.next_task = 0;
}

// Blocks claim tasks as they come free, so one that shares its multiprocessor, or starts late, holds no other up.
SHARED_FN uint32_t claim_task(const job &job) { return atomicAdd(&job.control->counters.next_task, 1); }

// The first block of a belt in a plane. The parcel's steps follow it, and then the next belt.
SHARED_FN uint8_t *belt_start(const job &job, int side, int member, int planes, int plane, int belt) {
    const parcel &p = job.parcel;
    return job.side[side].planes + ((int64_t)(member * planes + plane) * p.belts[side] + belt) * p.steps * BLOCK_BYTES;
}

SHARED_FN uint8_t *residue_tile(const job &job, int member, int row_belt, int column_belt, int slot, int planes) {
    const parcel &p = job.parcel;
    const int64_t tile = (member * p.belts[1] + column_belt) * p.belts[0] + row_belt;
    return job.residues + (tile * p.slots + slot) * planes * TILE_BYTES;
}

// The slabs in which a unit has terms.
SHARED_FN span unit_slabs(const job &job, unit at) {
    const parcel &p = job.parcel;
    return slabs_of(positions_of(&job, lines_of(p.first_belt[0] + at.belt[0], p.unit_rows),
                                 lines_of(p.first_belt[1] + at.belt[1], 2)));
}

SHARED_FN const uint32_t *unit_mask(const job &job, unit at) {
    const parcel &p = job.parcel;
    return mask_of_quad(
        &job, {p.first_member + (int)at.member, {p.first_belt[0] + at.belt[0], p.first_belt[1] + at.belt[1]}});
}

// One unit, in some planes, over the live ones of some slabs. The pipelines need a slab to work on, so an `empty` task
// takes one and drops the result.
struct Task {
    unit at;
    int product;
    span moduli; // a round for each; none once there are no more tasks
    span slabs;  // the first is live, and so is the last
    int steps;   // of the parcel's planes
    bool empty, has_gaps, paired;
    int lines[2];           // from the unit's corner to D's edge
    uint8_t *to[2][2];      // each tile's residues by the first modulus
    const uint8_t *from[2]; // the parcel's first block of the unit's first belt on each side, in the first plane

    // Narrows the slabs to the live ones. `spare` is one that the parcel has.
    __device__ void trim(const job &job, bool skips, int spare) {
        steps = slabs.end - slabs.first;
        has_gaps = false;
        if (skips && steps > 0) {
            const uint32_t *mask = unit_mask(job, at);
            steps = live_slabs(mask, slabs);
            slabs.first = find_slab(mask, slabs, 0);
            slabs.end = steps ? last_live_slab(mask, slabs) + 1 : slabs.end;
            has_gaps = steps && steps < slabs.end - slabs.first;
        }
        empty = steps <= 0;
        if (empty) slabs = span_of(spare, spare + 1);
        steps = max(steps, 1) * (SLAB / STEP);
    }

    // The first run of slabs from `from` on.
    __device__ span run(const job &job, int from) const {
        return has_gaps ? next_run(unit_mask(job, at), span_of(from, slabs.end)) : span_of(from, slabs.end);
    }
};

// A block's place among its tasks and their rounds, in one register.
struct Progress {
    static constexpr uint32_t ROUNDS = 64;
    uint32_t both = 0;

    __device__ uint32_t serial() const { return both / ROUNDS; }

    // Returns the modulus of the round that has ended.
    __device__ int advance(const Task &task) {
        const int modulus = task.moduli.first + both % ROUNDS;
        both = (modulus + 1 < task.moduli.end ? both : both | ROUNDS - 1) + 1;
        return modulus;
    }
};

SHARED_FN int64_t belt_bytes(const job &job) { return (int64_t)job.parcel.steps * BLOCK_BYTES; }
SHARED_FN int64_t plane_bytes(const job &job, int side) { return job.parcel.belts[side] * belt_bytes(job); }

// The INT8 products of a parcel. Units vary fastest, so that the blocks in flight work on the same planes.
struct Products {
    scheme how;
    uint32_t units, moduli;
    bool skips;

    __device__ Products(const job &job)
        : how(job.control->scheme), moduli(parcel_moduli(&job)), skips(job.control->found.skips) {
        units = moduli ? job.control->units : 0;
    }

    __device__ uint32_t planes() const { return moduli * how.products; }
    static __device__ int segments(const Task &) { return 1; }

    __device__ Task at(const job &job, uint32_t index) const {
        constexpr int STEPS = SLAB / STEP;
        const parcel &p = job.parcel;
        const uint32_t shares = ceil_div(moduli, p.rounds); // of the moduli
        Task task = {};
        if (index >= units * shares * how.products * p.slices) return task;
        const uint32_t pass = index / units;
        task.at = job.units[index - pass * units];
        const uint32_t share = pass % shares;
        task.moduli = span_of(share * moduli / shares, (share + 1) * moduli / shares);
        task.product = pass / shares & how.products - 1;
        const int slice = pass / shares / how.products;
        const span own = span_of((p.first_step + slice * p.slice_steps) / STEPS,
                                 (p.first_step + min((slice + 1) * p.slice_steps, p.steps)) / STEPS);
        task.slabs = common_span(own, unit_slabs(job, task.at));
        task.trim(job, skips, own.first);
        task.paired = how.paired;
        uint8_t *first =
            residue_tile(job, task.at.member, task.at.belt[0], task.at.belt[1], p.first_slot + slice, planes()) +
            task.product * moduli * TILE_BYTES;
        const int64_t tile_gap = (int64_t)p.slots * planes() * TILE_BYTES;
        UNROLL for (int i = 0; i < 4; i++) task.to[i / 2][i % 2] = first + (i % 2 * p.belts[0] + i / 2) * tile_gap;
        UNROLL for (int side = 0; side < 2; side++) {
            task.lines[side] = job.side[side].count - (p.first_belt[side] + task.at.belt[side]) * TILE;
            const int plane = operand_plane(&job, &how, moduli, side, task.product, task.moduli.first);
            task.from[side] =
                belt_start(job, side, task.at.member, moduli * how.part_count[side], plane, task.at.belt[side]);
        }
        return task;
    }

    // A task goes over its slabs once for each segment of each round. This is how many planes on a side is then.
    static __device__ int planes_on(const Task &, int, int pass) { return pass; }

    static __device__ span steps_of(const job &job, span slabs) {
        return span_of(slabs.first * (SLAB / STEP) - job.parcel.first_step,
                       slabs.end * (SLAB / STEP) - job.parcel.first_step);
    }

    // Reduces a warp's sums, ROWS x COLUMNS fragments from (row, column) of the unit, by modulus `n`, and stores a byte
    // for each.
    template <int ROWS, int COLUMNS> static __device__ void
    store(const job &, const Task &task, int n, int row, int column, const uint32_t (*sums)[COLUMNS][MMA_SUMS]) {
        constexpr int IN_TILE = COLUMNS < TILE / MMA_COLUMNS ? COLUMNS : TILE / MMA_COLUMNS; // fragments across
        modulus p = MODULI[task.paired][n];
        if (task.empty) p.window = {};
        const int first = word_of_lane(row % TILE, column % TILE, fresh_thread() % WARP_SIZE);
        const int rows_left = task.lines[0] - row;
        const int columns_left = task.lines[1] - column;
        uint8_t *tiles[COLUMNS / IN_TILE];
        UNROLL for (int tile = 0; tile < COLUMNS / IN_TILE; tile++) tiles[tile] =
            task.to[row / TILE][column / TILE + tile];
        UNROLL for (int tile = 0; tile < COLUMNS / IN_TILE; tile++) {
            uint32_t *words = (uint32_t *)(tiles[tile] + n * TILE_BYTES) + first;
            UNROLL for (int piece = 0; piece < ROWS * IN_TILE / 4; piece++) {
                const int i = piece % ROWS;
                const int j = piece / ROWS * 4;
                // These branches also make ptxas store each piece as it is done, and not all of them at the end.
                if (MMA_ROWS * i >= rows_left || tile * TILE + MMA_COLUMNS * j >= columns_left) continue;
                uint32_t packed[4];
                UNROLL for (int t = 0; t < 4; t++) {
                    const uint32_t(&s)[MMA_SUMS] = sums[i][tile * IN_TILE + j + t];
                    packed[t] = pack_bytes<0>(sum_residue(s[0], &p), sum_residue(s[1], &p), sum_residue(s[2], &p),
                                              sum_residue(s[3], &p));
                }
                store_piece(words + word_of_lane(MMA_ROWS * i, MMA_COLUMNS * j, 0), packed);
            }
        }
    }
};
