// LU's panel. For each column every share sends its best pivot with that whole row, and the first share also sends the
// diagonal's row. Every block then picks the same winner.
//
// One warp, the leader, does all that the next pivot waits for. The others update the rest while its letters travel.
#include "ptx/lapack/lu.h"
#include "ptx/lapack/team.cuh"

// A row's claim to be the pivot.
struct Candidate {
    uint64_t size; // one higher than its entry's, so that any row beats none
    uint32_t row;  // its share times LONGEST_SHARE, plus its place there
};

constexpr uint32_t NO_ROW = UINT32_MAX;

// `later` is from further down, so it loses a tie.
SHARED_FN Candidate better(Candidate earlier, Candidate later) { return later.size > earlier.size ? later : earlier; }

SHARED_FN Candidate best_of_warp(Candidate own) {
    const uint32_t high = warp_max((uint32_t)(own.size >> 32));
    const uint32_t low = warp_max(own.size >> 32 == high ? (uint32_t)own.size : 0);
    const uint64_t size = (uint64_t)high << 32 | low;
    return {size, warp_min(own.size == size ? own.row : NO_ROW)};
}

// The places of a column's letters. The candidates come first, side by side. A candidate's row is followed by the
// reciprocal of its pivot.
SHARED_FN uint32_t place_of_row(const panel &p, int share) { return p.shares + share * LETTERS_A_ROW; }
SHARED_FN uint32_t place_of_diagonal_row(const panel &p) { return place_of_row(p, p.shares); }

constexpr int WORKERS = THREADS - WARP_SIZE;

SHARED_FN bool is_leader() { return threadIdx.x >= WORKERS; }

// What the leader has heard of one column.
template <int PARTS> struct News {
    Element<PARTS> pivot_row[WIDEST_PANEL / PARTS], diagonal_row[WIDEST_PANEL / PARTS];
    Element<PARTS> reciprocal;
    Candidate winner;
};

template <int PARTS> struct Notes {
    Team team;
    News<PARTS> news[2];    // by the column's parity, since the workers are one behind
    uint32_t candidate_row; // the share's own
};

static_assert(sizeof(Notes<1>) <= PANEL_NOTES_BYTES && sizeof(Notes<2>) <= PANEL_NOTES_BYTES, "the notes must fit");

SHARED_FN Candidate find_winner(const panel &p, const Post &post) {
    constexpr int AT_ONCE = 4;
    Candidate best = {0, NO_ROW};
#pragma unroll 1
    for (int first = 0; first < p.shares; first += AT_ONCE * WARP_SIZE) {
        uint32_t places[AT_ONCE];
        Letter got[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) places[i] =
            min(first + i * WARP_SIZE + (int)threadIdx.x % WARP_SIZE, p.shares - 1);
        post.await(got, places);
        UNROLL for (int i = 0; i < AT_ONCE; i++) best = better(best, {got[i].bits(), got[i].note()});
    }
    return best_of_warp(best);
}

// By the leader. A lane fetches two doubles of each of the rows that change places.
template <int PARTS> SHARED_FN void gather(const panel &p, int member, int step, News<PARTS> &news) {
    const Post post(p, member, step);
    const Candidate winner = find_winner(p, post);
    const int doubles = (int)p.columns.columns * PARTS;
    const int first = min((int)threadIdx.x % WARP_SIZE, doubles - 1);
    const int second = min((int)threadIdx.x % WARP_SIZE + WARP_SIZE, doubles - 1);
    const int part = threadIdx.x % PARTS;
    const uint32_t row = place_of_row(p, winner.row / LONGEST_SHARE);
    const uint32_t diagonal = place_of_diagonal_row(p);
    Letter got[5];
    post.await(got, {row + first, row + second, diagonal + first, diagonal + second, row + WIDEST_PANEL + part});
    news.pivot_row[first / PARTS].part[first % PARTS] = bits_double(got[0].bits());
    news.pivot_row[second / PARTS].part[second % PARTS] = bits_double(got[1].bits());
    news.diagonal_row[first / PARTS].part[first % PARTS] = bits_double(got[2].bits());
    news.diagonal_row[second / PARTS].part[second % PARTS] = bits_double(got[3].bits());
    news.reciprocal.part[part] = bits_double(got[4].bits());
    news.winner = winner;
}

// By the leader, in the one or two shares that have those rows.
template <int PARTS> SHARED_FN void swap_rows(const Share<PARTS> &share, int step, const News<PARTS> &news) {
    const bool has_winner = news.winner.row / LONGEST_SHARE == share.index;
    if (!has_winner && share.index) return;
    UNROLL for (int turn = 0; turn < WIDEST_PANEL / PARTS / WARP_SIZE; turn++) {
        const int column = turn * WARP_SIZE + threadIdx.x % WARP_SIZE;
        if (column < share.columns && has_winner)
            share.at(news.winner.row % LONGEST_SHARE, column) = value(news.diagonal_row[column]);
        if (column < share.columns && !share.index) share.at(step, column) = value(news.pivot_row[column]);
    }
    __syncwarp();
}

// By the leader: makes the multipliers, updates the next column, and returns the lane's best candidate in that. Past
// the last column lies a spare one.
template <int PARTS>
SHARED_FN Candidate lead(const Share<PARTS> &share, int step, const News<PARTS> &news, bool pivots) {
    constexpr int AT_ONCE = SHARE_UNIT / WARP_SIZE;
    const int next = step + 1;
    const int column = max(step, 0);
    const value u = news.pivot_row[min(next, share.columns - 1)];
    const scaling how = step < 0 ? NOT_AT_ALL : scaling_for(news.winner.size - 1);
    Candidate best = {0, NO_ROW};
#pragma unroll 1
    for (int first = threadIdx.x % WARP_SIZE; first < share.rows; first += SHARE_UNIT) {
        value l[AT_ONCE], y[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            l[i] = share.at(first + i * WARP_SIZE, column);
            y[i] = share.at(first + i * WARP_SIZE, next);
        }
        if (how == BY_RECIPROCAL) {
            UNROLL for (int i = 0; i < AT_ONCE; i++) l[i] = times(PARTS, l[i], news.reciprocal);
        } else {
            UNROLL for (int i = 0; i < AT_ONCE; i++) l[i] = multiplier_of(PARTS, l[i], how, news.pivot_row[column], {});
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            const int row = first + i * WARP_SIZE;
            if (step >= 0) y[i] = subtract_product(PARTS, y[i], l[i], u);
            if (row < share.under(step) || row >= share.rows) continue;
            share.at(row, column) = l[i];
            share.at(row, next) = y[i];
            if (pivots || share.first + row == next)
                best = better(best, {pivot_size(PARTS, y[i]) + 1, (uint32_t)share.index * LONGEST_SHARE + row});
        }
    }
    return best;
}

constexpr int WORKED_COLUMNS = WORKERS / PHASES_OF_ROWS; // at once

// By the workers, ahead of their update. Each entry goes from the thread that will update it.
template <int PARTS> SHARED_FN void send_row(const Post &post, uint32_t place, const Share<PARTS> &share, int row,
                                             int step, const News<PARTS> &news) {
    if (own_phase() != row % PHASES_OF_ROWS) return;
    UNROLL for (int turn = 0; turn * WORKED_COLUMNS < WIDEST_PANEL / PARTS; turn++) {
        const int column = own_column(share.columns) - turn * WORKED_COLUMNS;
        if (column < 0) break;
        value x = share.at(row, column);
        if (step >= 0 && column > step + 1) x = subtract_product(PARTS, x, share.at(row, step), news.pivot_row[column]);
        post.send_entry<PARTS>(place + column * PARTS, x);
    }
}

// By the workers: the columns after the next.
template <int PARTS> SHARED_FN void update(const Share<PARTS> &share, int step, const News<PARTS> &news) {
    if (own_column(share.columns) <= step + 1) return;
#pragma unroll 1
    for (int first = own_phase(); first < share.rows; first += SHARE_UNIT) {
        value l[ROWS_OF_A_UNIT];
        UNROLL for (int i = 0; i < ROWS_OF_A_UNIT; i++) l[i] = share.at(first + i * PHASES_OF_ROWS, step);
#pragma unroll 1
        for (int column = own_column(share.columns); column > step + 1; column -= WORKED_COLUMNS) {
            const value u = news.pivot_row[column];
            Element<PARTS> *own = &share.at(first, column);
            value x[ROWS_OF_A_UNIT];
            UNROLL for (int i = 0; i < ROWS_OF_A_UNIT; i++) x[i] =
                subtract_product(PARTS, own[i * PHASES_OF_ROWS], l[i], u);
            UNROLL for (int i = 0; i < ROWS_OF_A_UNIT; i++) {
                if (first + i * PHASES_OF_ROWS >= share.under(step)) own[i * PHASES_OF_ROWS] = x[i];
            }
        }
    }
}

template <int PARTS>
SHARED_FN void advance(const lu_panel &action, int member, const Share<PARTS> &share, int step, Notes<PARTS> &notes) {
    const panel &p = action.panel;
    const News<PARTS> &news = notes.news[step & 1];
    const int next = step + 1;
    const bool goes_on = next < panel_steps(&p);
    const Post post(p, member, next);
    if (is_leader()) {
        if (step >= 0) swap_rows(share, step, news);
        const Candidate best = best_of_warp(lead(share, step, news, action.pivots.rows));
        if (goes_on && threadIdx.x == WORKERS) post.send(share.index, best.size, best.row);
        notes.candidate_row = best.row;
    }
    __syncthreads();
    if (!goes_on) return; // then no row or no column is left
    const bool has_candidate = notes.candidate_row != NO_ROW;
    const int row = notes.candidate_row % LONGEST_SHARE;
    const uint32_t place = place_of_row(p, share.index);
    if (is_leader()) {
        if (has_candidate && threadIdx.x == WORKERS)
            post.send_entry<PARTS>(place + WIDEST_PANEL, reciprocal_of(PARTS, share.at(row, next)));
        return;
    }
    if (has_candidate) send_row(post, place, share, row, step, news);
    if (!share.index) send_row(post, place_of_diagonal_row(p), share, next, step, news);
    if (step >= 0) update(share, step, news);
}

template <int PARTS> SHARED_FN void factor(const preamble &preamble, const lu_panel &action) {
    extern __shared__ __align__(16) uint8_t memory[];
    Notes<PARTS> &notes = *(Notes<PARTS> *)memory;
    const panel &p = action.panel;
    begin(preamble, SUNZI_STAGE_PANEL);
    for_each_team(p, notes.team, [&](int member, Team team) {
        const bool keeps_record = team.rank == 0 && threadIdx.x == WORKERS - 1;
        int32_t failure = keeps_record ? failure_so_far(&action.failures, member) : 0;
        const auto gather_news = [&](int step) {
            if (is_leader()) gather(p, member, step, notes.news[step & 1]);
        };
        run_panel<PARTS>(p, member, team, memory + PANEL_NOTES_BYTES, gather_news,
                         [&](const Share<PARTS> &share, int step) {
                             advance(action, member, share, step, notes);
                             if (!keeps_record || step < 0 || share.index) return;
                             const Candidate winner = notes.news[step & 1].winner;
                             const int row = winner.row / LONGEST_SHARE * p.share_rows + winner.row % LONGEST_SHARE;
                             write_pivot(&action.pivots, member, p.first_row + step, p.first_row + row);
                             if (!failure && winner.size == 1) failure = p.first_row + step + 1;
                         });
        if (keeps_record) action.failures.info[member] = failure;
    });
}

ACTION_KERNEL(lu_real, lu_panel, THREADS, 1) { factor<1>(preamble, action); }
ACTION_KERNEL(lu_complex, lu_panel, THREADS, 1) { factor<2>(preamble, action); }
