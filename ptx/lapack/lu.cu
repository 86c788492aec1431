// LU's panel. For each column every share sends its best pivot with that whole row, and the first share also sends the
// diagonal's row. Every block then picks the same winner.
#include "ptx/lapack/lu.h"
#include "ptx/lapack/team.cuh"

// A row's claim to be the pivot.
struct Candidate {
    uint64_t size;
    uint32_t row;
};

constexpr uint32_t NO_ROW = UINT32_MAX;

SHARED_FN Candidate better(Candidate x, Candidate y) {
    return y.size > x.size || (y.size == x.size && y.row < x.row) ? y : x;
}

SHARED_FN Candidate best_of_warp(Candidate own) {
    const uint32_t high = warp_max((uint32_t)(own.size >> 32));
    const uint32_t low = warp_max(own.size >> 32 == high ? (uint32_t)own.size : 0);
    const uint64_t size = (uint64_t)high << 32 | low;
    return {size, warp_min(own.size == size ? own.row : NO_ROW)};
}

// The places of a column's letters. The candidates come first, side by side.
SHARED_FN int64_t place_of_row(const panel &p, int share) { return p.shares + (int64_t)share * WIDEST_PANEL; }
SHARED_FN int64_t place_of_diagonal_row(const panel &p) { return place_of_row(p, p.shares); }

template <int PARTS> struct Notes {
    Team team;
    Element<PARTS> pivot_row[WIDEST_PANEL / PARTS], diagonal_row[WIDEST_PANEL / PARTS];
    Element<PARTS> reciprocal;
    Candidate winner, of_warps[WARPS];
};

static_assert(sizeof(Notes<1>) <= PANEL_NOTES_BYTES && sizeof(Notes<2>) <= PANEL_NOTES_BYTES, "the notes must fit");

// By a whole warp.
SHARED_FN Candidate find_winner(const panel &p, const Post &post) {
    constexpr int AT_ONCE = 4;
    Candidate best = {0, NO_ROW};
    for (int first = 0; first < p.shares; first += AT_ONCE * WARP_SIZE) {
        int64_t places[AT_ONCE];
        Message got[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) places[i] =
            min(first + i * WARP_SIZE + (int)threadIdx.x % WARP_SIZE, p.shares - 1);
        post.await(got, places);
        UNROLL for (int i = 0; i < AT_ONCE; i++) best = better(best, {got[i].bits, got[i].note});
    }
    return best_of_warp(best);
}

// A thread for each column fetches the two rows that change places. Each of their warps finds the winner for itself.
template <int PARTS> SHARED_FN void gather(const panel &p, int member, int step, Notes<PARTS> &notes) {
    if (threadIdx.x / WARP_SIZE * WARP_SIZE >= p.columns.columns) return;
    const Post post(p, member, step);
    const Candidate winner = find_winner(p, post);
    const int column = threadIdx.x;
    if (column >= p.columns.columns) return;
    Noted<PARTS> got[2];
    post.await_entries(
        got, {place_of_row(p, winner.row / p.share_rows) + column * PARTS, place_of_diagonal_row(p) + column * PARTS});
    notes.pivot_row[column] = got[0].entry;
    notes.diagonal_row[column] = got[1].entry;
    if (column != step) return;
    notes.winner = winner;
    notes.reciprocal = reciprocal_of(PARTS, got[0].entry);
}

// Swaps the rows, makes the multipliers and updates the next column, with a thread for each row. Returns the thread's
// best candidate in that column. A swapped row's other columns are left to other threads.
template <int PARTS>
SHARED_FN Candidate lead(const lu_panel &action, const Share<PARTS> &share, int step, const Notes<PARTS> &notes) {
    const int next = step + 1;
    const int swapped = step < 0 ? -1 : (int)notes.winner.row - share.first;
    if (const int column = THREADS - 1 - threadIdx.x; step >= 0 && column < share.columns) {
        const bool is_led = column == step || column == next;
        if (swapped >= share.under(step) && swapped < share.rows && !is_led)
            share.at(swapped, column) = value(notes.diagonal_row[column]);
        if (share.index == 0) share.at(step, column) = value(notes.pivot_row[column]);
    }
    Candidate best = {0, NO_ROW};
    for (int row = share.under(step) + threadIdx.x; row < share.rows; row += THREADS) {
        value l = {0, 0};
        if (step >= 0) {
            const value x = row == swapped ? notes.diagonal_row[step] : share.at(row, step);
            l = multiplier_of(PARTS, x, scaling_for(notes.winner.size), notes.pivot_row[step], notes.reciprocal);
            share.at(row, step) = l;
        }
        if (next == share.columns) continue;
        value y = row == swapped ? notes.diagonal_row[next] : share.at(row, next);
        if (step >= 0) y = subtract_product(PARTS, y, l, notes.pivot_row[next]);
        share.at(row, next) = y;
        if (action.pivots.rows || share.first + row == next)
            best = better(best, {pivot_size(PARTS, y), (uint32_t)(share.first + row)});
    }
    return best;
}

// The columns after the next.
template <int PARTS> SHARED_FN void update(const Share<PARTS> &share, int step, const Notes<PARTS> &notes) {
    constexpr int AT_ONCE = 4;
    for (int column = step + 2 + own_column(); column < share.columns; column += COLUMNS_AT_ONCE) {
        const value u = notes.pivot_row[column];
        for (int first = share.under(step) + own_phase(); first < share.rows; first += AT_ONCE * PHASES_OF_ROWS) {
            value x[AT_ONCE];
            UNROLL for (int i = 0; i < AT_ONCE; i++) {
                const int row =
                    min(first + i * PHASES_OF_ROWS, share.rows - 1 - (share.rows - 1 - first) % PHASES_OF_ROWS);
                x[i] = subtract_product(PARTS, share.at(row, column), share.at(row, step), u);
            }
            UNROLL for (int i = 0; i < AT_ONCE; i++) {
                if (first + i * PHASES_OF_ROWS < share.rows) share.at(first + i * PHASES_OF_ROWS, column) = x[i];
            }
        }
    }
}

// The candidate goes out before the bulk of the update, which then hides the time that it takes to arrive.
template <int PARTS>
SHARED_FN void advance(const lu_panel &action, int member, const Share<PARTS> &share, int step, Notes<PARTS> &notes) {
    const panel &p = action.panel;
    const Candidate of_warp = best_of_warp(lead(action, share, step, notes));
    if (threadIdx.x % WARP_SIZE == 0) notes.of_warps[threadIdx.x / WARP_SIZE] = of_warp;
    __syncthreads();
    const bool goes_on = step + 1 < panel_steps(&p);
    const Post post(p, member, step + 1);
    const Candidate best = best_of_warp(notes.of_warps[threadIdx.x % WARPS]);
    if (goes_on && threadIdx.x == 0) post.send(share.index, {best.size, best.row});
    if (step >= 0) update(share, step, notes);
    __syncthreads();
    const int column = threadIdx.x % (THREADS / 2);
    if (!goes_on || column >= share.columns) return;
    if (threadIdx.x < THREADS / 2 && best.row != NO_ROW)
        post.send_entry<PARTS>(place_of_row(p, share.index) + column * PARTS, share.at(best.row - share.first, column));
    if (threadIdx.x >= THREADS / 2 && share.index == 0)
        post.send_entry<PARTS>(place_of_diagonal_row(p) + column * PARTS, share.at(step + 1, column));
}

template <int PARTS> SHARED_FN void factor(const preamble &preamble, const lu_panel &action) {
    extern __shared__ __align__(16) uint8_t memory[];
    Notes<PARTS> &notes = *(Notes<PARTS> *)memory;
    const panel &p = action.panel;
    begin(preamble, SUNZI_STAGE_PANEL);
    for_each_team(p, notes.team, [&](int member, Team team) {
        const bool keeps_record = team.rank == 0 && threadIdx.x == THREADS - 1;
        int32_t verdict = keeps_record ? verdict_so_far(&action.verdicts, member) : 0;
        run_panel<PARTS>(
            p, member, team, memory + PANEL_NOTES_BYTES, [&](int step) { gather(p, member, step, notes); },
            [&](const Share<PARTS> &share, int step) {
                advance(action, member, share, step, notes);
                if (!keeps_record || step < 0 || share.index) return;
                write_pivot(&action.pivots, member, p.first_row + step, p.first_row + notes.winner.row);
                if (!verdict && !notes.winner.size) verdict = p.first_row + step + 1;
            });
        if (keeps_record) action.verdicts.info[member] = verdict;
    });
}

ACTION_KERNEL(lu_real, lu_panel, THREADS, 1) { factor<1>(preamble, action); }
ACTION_KERNEL(lu_complex, lu_panel, THREADS, 1) { factor<2>(preamble, action); }
