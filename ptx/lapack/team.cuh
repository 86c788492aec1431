// The blocks that factor one member's panel together: how they find each other, hold their shares and write to each
// other. A team is only the blocks that have turned up, so no block ever waits for one that is not running.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/lapack/element.cuh"
#include "ptx/lapack/panel.h"

struct Team {
    int rank, size; // a block that came too late has a rank past the size
};

// A roster counts arrivals in its lower half. The first block to lose patience fixes the size in its upper half.
SHARED_FN Team join_team(uint32_t *roster, uint32_t wanted, Team &joined) {
    constexpr uint64_t PATIENCE_NS = 50'000;
    constexpr int HALF = 16;
    __syncthreads();
    if (threadIdx.x == 0) {
        uint32_t seen = atomicAdd(roster, 1) + 1;
        joined.rank = seen % (1 << HALF) - 1;
        for (const uint64_t start = nanoseconds(); seen < wanted; seen = load_acquired(roster))
            if (nanoseconds() - start > PATIENCE_NS) atomicCAS(roster, seen, seen << HALF | seen);
        joined.size = seen >> HALF ? seen >> HALF : wanted;
    }
    __syncthreads();
    return joined;
}

// A letter as it is read. Each half has 32 bits of a double, 16 of a note, and the tag.
struct Letter {
    uint64_t half[2];

    __device__ uint64_t bits() const { return half[0] >> 32 << 32 | half[1] >> 32; }
    __device__ uint32_t note() const { return (uint32_t)half[0] >> 16 << 16 | (uint32_t)half[1] >> 16; }
};

// An entry takes a letter for each part.
template <int PARTS> SHARED_FN value entry_in(const Letter *letters) {
    return {bits_double(letters[0].bits()), PARTS == 2 ? bits_double(letters[PARTS - 1].bits()) : 0};
}

// The letters of one column. Those of the column before last lay in the same places, and every block has read them,
// or it could not have written what this block has read since. A place is never left alone for as long as tags take
// to repeat.
struct Post {
    letter *letters;
    uint32_t tag;

    __device__ Post(const panel &p, int member, int step)
        : letters(p.letters + (2 * member + (step & 1)) * p.letters_a_column),
          tag(((p.first_row + step) & 0xffff) | 0x8000) {}

    __device__ void send(uint32_t place, uint64_t bits, uint32_t note) const {
        store_fresh_words(letters + place, bits >> 32 << 32 | (note >> 16 << 16 | tag),
                          bits << 32 | (note << 16 | tag));
    }

    template <int PARTS> __device__ void send_entry(uint32_t place, value x, uint32_t note = 0) const {
        send(place, double_bits(x.re), note);
        if (PARTS == 2) send(place + 1, double_bits(x.im), note);
    }

    // Waits for COUNT letters at once, so that their latencies overlap.
    template <int COUNT> __device__ void await(Letter (&got)[COUNT], const uint32_t (&places)[COUNT]) const {
        for (uint32_t wrong = 1; wrong << 16;) {
            UNROLL for (int i = 0; i < COUNT; i++) load_fresh_words(got[i].half, letters + places[i]);
            wrong = 0;
            UNROLL for (int i = 0; i < COUNT; i++) wrong |=
                ((uint32_t)got[i].half[0] ^ tag) | ((uint32_t)got[i].half[1] ^ tag);
        }
    }
};

// Some rows of a panel, in shared memory. There is room for whole units of them.
template <int PARTS> struct Share {
    Element<PARTS> *entries;
    int stride, columns;
    int index, first, rows; // its number, and its place in the panel

    __device__ Share(const panel &p, uint8_t *memory, int index)
        : entries((Element<PARTS> *)memory), stride(share_stride(p.share_rows)), columns((int)p.columns.columns),
          index(index), first(index * p.share_rows), rows(min(p.share_rows, (int)p.columns.rows - first)) {}

    __device__ Element<PARTS> &at(int row, int column) const { return entries[column * stride + row]; }

    // The first of its rows that lie under the panel's row `step`.
    __device__ int under(int step) const { return index ? 0 : step + 1; }

    // A warp has every eighth column, and moves all its columns of some rows at once.
    template <bool LOADS> __device__ void move(const panel &p, int member) const {
        constexpr int TURNS = WIDEST_PANEL / PARTS / WARPS;
        const int warp = threadIdx.x / WARP_SIZE;
        double *corner = entry_of(&p.columns.at, PARTS, member_of(&p.columns.at, PARTS, member), first, warp);
#pragma unroll 1
        for (int row = threadIdx.x % WARP_SIZE; row < rows; row += WARP_SIZE) {
            value x[TURNS];
            UNROLL for (int turn = 0; turn < TURNS; turn++) {
                double *place = corner + (turn * WARPS * p.columns.at.column_stride + row) * PARTS;
                if (turn * WARPS + warp >= columns) continue;
                if (LOADS)
                    x[turn] = {__ldcg(place), __ldcg(place + PARTS - 1)};
                else
                    store_entry(place, PARTS, at(row, turn * WARPS + warp));
            }
            UNROLL for (int turn = 0; turn < TURNS; turn++) {
                if (LOADS && turn * WARPS + warp < columns) at(row, turn * WARPS + warp) = x[turn];
            }
        }
    }
};

// A thread's place in work on a share's columns. PHASES_OF_ROWS neighbours have one column, counted from the last, so
// that the threads whose columns are done are neighbours too.
constexpr int ROWS_OF_A_UNIT = SHARE_UNIT / PHASES_OF_ROWS;

SHARED_FN int own_phase() { return threadIdx.x % PHASES_OF_ROWS; }
SHARED_FN int own_column(int columns) { return columns - 1 - threadIdx.x / PHASES_OF_ROWS; }

// Runs a member's panel. For each step, `gather(step)` reads the team's letters, and `advance(share, step)` takes a
// share past that column and sends its letters for the next. A step of -1 only sends. A barrier lies between the two.
//
// A step is a chain of dependent instructions in a few warps, so their count is its time. That is why a block with one
// share has a loop of its own. A block with several passes them through shared memory in turn.
template <int PARTS, class Gather, class Advance>
SHARED_FN void run_panel(const panel &p, int member, Team team, uint8_t *memory, Gather gather, Advance advance) {
    const int steps = panel_steps(&p);
    if (team.rank + team.size >= p.shares) {
        const Share<PARTS> share(p, memory, team.rank);
        share.template move<true>(p, member);
#pragma unroll 1
        for (int step = -1; step < steps; step++) {
            if (step >= 0) gather(step);
            __syncthreads();
            advance(share, step);
        }
        __syncthreads();
        share.template move<false>(p, member);
        return;
    }
#pragma unroll 1
    for (int step = -1; step < steps; step++) {
        if (step >= 0) gather(step);
        for (int index = team.rank; index < p.shares; index += team.size) {
            const Share<PARTS> share(p, memory, index);
            share.template move<true>(p, member);
            __syncthreads();
            advance(share, step);
            __syncthreads();
            share.template move<false>(p, member);
        }
    }
}

// Calls `work(member, team)` for each team that this block is in. `joined` is in shared memory.
template <class Work> SHARED_FN void for_each_team(const panel &p, Team &joined, Work work) {
    for (int index = blockIdx.x; index < p.columns.members * p.blocks; index += gridDim.x) {
        const int member = index / p.blocks;
        const Team team = join_team(p.rosters + member, p.blocks, joined);
        if (team.rank < team.size) work(member, team);
    }
}
