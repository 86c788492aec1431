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

// What a letter says: a double's worth of bits, and a note.
struct Message {
    uint64_t bits;
    uint32_t note;
};

template <int PARTS> struct Noted {
    value entry;
    uint32_t note;
};

// The letters of one column. Those of the column before last lay in the same places, and every block has read them,
// or it could not have written what this block has read since.
struct Post {
    letter *letters;
    uint64_t tag; // never zero

    static constexpr int TAG_SHIFT = 48;
    static constexpr uint32_t TAGS = 0xffff;

    __device__ Post(const panel &p, int member, int step)
        : letters(p.letters + (2 * member + step % 2) * p.letters_a_column), tag((p.first_row + step) % TAGS + 1) {}

    __device__ void send(int64_t place, Message m) const {
        const uint64_t second = m.bits >> TAG_SHIFT << 32 | m.note;
        store_fresh_words(letters + place, tag << TAG_SHIFT | m.bits << 16 >> 16, tag << TAG_SHIFT | second);
    }

    // Waits for COUNT letters at once, so that their latencies overlap.
    template <int COUNT> __device__ void await(Message (&got)[COUNT], const int64_t (&places)[COUNT]) const {
        uint64_t words[COUNT][2];
        for (bool have_all = false; !have_all;) {
            UNROLL for (int i = 0; i < COUNT; i++) load_fresh_words(words[i], letters + places[i]);
            have_all = true;
            UNROLL for (int i = 0; i < COUNT; i++) {
                have_all &= words[i][0] >> TAG_SHIFT == tag && words[i][1] >> TAG_SHIFT == tag;
            }
        }
        UNROLL for (int i = 0; i < COUNT; i++) {
            got[i] = {words[i][1] >> 32 << TAG_SHIFT | words[i][0] << 16 >> 16, (uint32_t)words[i][1]};
        }
    }

    // An entry takes a letter for each part.
    template <int PARTS> __device__ void send_entry(int64_t place, value x, uint32_t note = 0) const {
        send(place, {double_bits(x.re), note});
        if (PARTS == 2) send(place + 1, {double_bits(x.im), note});
    }

    template <int PARTS, int COUNT>
    __device__ void await_entries(Noted<PARTS> (&got)[COUNT], const int64_t (&places)[COUNT]) const {
        Message parts[COUNT * PARTS];
        int64_t all_places[COUNT * PARTS];
        UNROLL for (int i = 0; i < COUNT * PARTS; i++) all_places[i] = places[i / PARTS] + i % PARTS;
        await(parts, all_places);
        UNROLL for (int i = 0; i < COUNT; i++) {
            const double im = PARTS == 2 ? bits_double(parts[i * PARTS + PARTS - 1].bits) : 0;
            got[i] = {value_of(bits_double(parts[i * PARTS].bits), im), parts[i * PARTS].note};
        }
    }
};

// Some rows of a panel, in shared memory.
template <int PARTS> struct Share {
    Element<PARTS> *entries;
    int stride, columns;
    int index, first, rows; // its number, and its place in the panel

    __device__ Element<PARTS> &at(int row, int column) const { return entries[column * stride + row]; }

    // The first of its rows that lie under the panel's row `step`.
    __device__ int under(int step) const { return max(step + 1 - first, 0); }

    // A warp takes a column at a time.
    template <class Visit> __device__ void for_each_entry(const panel &p, int member, Visit visit) const {
        double *corner = member_of(&p.columns.at, PARTS, member) + first * PARTS;
        for (int row = threadIdx.x % WARP_SIZE; row < rows; row += WARP_SIZE) {
            UNROLL for (int turn = 0; turn < WIDEST_PANEL / PARTS / WARPS; turn++) {
                const int column = turn * WARPS + threadIdx.x / WARP_SIZE;
                if (column < columns)
                    visit(at(row, column), corner + (column * p.columns.at.column_stride + row) * PARTS);
            }
        }
    }
};

// A thread's place in work on a share's columns: PHASES_OF_ROWS neighbours have one column.
constexpr int COLUMNS_AT_ONCE = THREADS / PHASES_OF_ROWS;

SHARED_FN int own_phase() { return threadIdx.x % PHASES_OF_ROWS; }
SHARED_FN int own_column() { return threadIdx.x / PHASES_OF_ROWS; }

// Runs a member's panel. For each step, `gather(step)` reads the team's letters, and `advance(share, step)` takes a
// share past that column and sends its letters for the next. A step of -1 only sends. A block with several shares
// passes them through shared memory in turn.
template <int PARTS, class Gather, class Advance>
SHARED_FN void run_panel(const panel &p, int member, Team team, uint8_t *memory, Gather gather, Advance advance) {
    const bool stays = team.rank + team.size >= p.shares;
    const int steps = panel_steps(&p);
    for (int step = -1; step < steps; step++) {
        if (step >= 0) gather(step);
        for (int index = team.rank; index < p.shares; index += team.size) {
            const int first = index * p.share_rows;
            const Share<PARTS> share = {(Element<PARTS> *)memory,
                                        share_stride(p.share_rows),
                                        (int)p.columns.columns,
                                        index,
                                        first,
                                        min(p.share_rows, (int)p.columns.rows - first)};
            if (step < 0 || !stays)
                share.for_each_entry(
                    p, member, [](Element<PARTS> &own, double *from) { own = value_of(from[0], from[PARTS - 1]); });
            __syncthreads();
            advance(share, step);
            __syncthreads();
            if (step == steps - 1 || !stays)
                share.for_each_entry(p, member, [](Element<PARTS> &own, double *to) { store_entry(to, PARTS, own); });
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
