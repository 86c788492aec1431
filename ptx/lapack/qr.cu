// QR's panel. For each column every share sends its dots with the columns to come, and the first share also sends the
// diagonal's row. One warp of the team adds up each column's, and sends everyone what the reflector does to it.
#include "ptx/lapack/qr.h"
#include "ptx/lapack/team.cuh"

// The places of a column's letters. The shares' dots with one column lie side by side.
template <int PARTS> SHARED_FN int64_t place_of_dot(const panel &p, int column, int share) {
    return ((int64_t)column * p.shares + share) * PARTS;
}

template <int PARTS> SHARED_FN int64_t place_of_diagonal_row(const panel &p, int column) {
    return (int64_t)p.shares * WIDEST_PANEL + column * PARTS;
}

// The reflector's own column has its scale there, and beta follows the last.
template <int PARTS> SHARED_FN int64_t place_of_weight(const panel &p, int column) {
    return place_of_diagonal_row<PARTS>(p, column) + WIDEST_PANEL;
}

template <int PARTS> struct Notes {
    Team team;
    Element<PARTS> weights[WIDEST_PANEL / PARTS + 1];
    int32_t level, levels_of_warps[WARPS];
};

static_assert(sizeof(Notes<1>) <= PANEL_NOTES_BYTES && sizeof(Notes<2>) <= PANEL_NOTES_BYTES, "the notes must fit");

template <int PARTS> SHARED_FN value from_lane(value x, int mask) {
    return {__shfl_xor_sync(ALL_LANES, x.re, mask), PARTS == 2 ? __shfl_xor_sync(ALL_LANES, x.im, mask) : 0};
}

// By a whole warp. A lane adds its shares in their order.
template <int PARTS> SHARED_FN reflector find_reflector(const panel &p, const Post &post, int step, int column) {
    constexpr int AT_ONCE = 4;
    constexpr int TOP = 2 * AT_ONCE; // where the diagonal's row comes among the letters
    const int lane = threadIdx.x % WARP_SIZE;
    dots sum = no_dots(ALL_ZERO);
    Noted<PARTS> got[TOP + 2];
    for (int first = 0; first < p.shares; first += AT_ONCE * WARP_SIZE) {
        int64_t places[TOP + 2];
        UNROLL for (int i = 0; i < TOP; i++) {
            places[i] =
                place_of_dot<PARTS>(p, i % 2 ? column : step, min(first + i / 2 * WARP_SIZE + lane, p.shares - 1));
        }
        places[TOP] = place_of_diagonal_row<PARTS>(p, step);
        places[TOP + 1] = place_of_diagonal_row<PARTS>(p, column);
        post.await_entries(got, places);
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            if (first + i * WARP_SIZE + lane < p.shares)
                sum = merge_dots(PARTS, sum, {got[2 * i].entry.re, got[2 * i + 1].entry, (int32_t)got[2 * i].note});
        }
    }
    UNROLL for (int mask = 1; mask < WARP_SIZE; mask *= 2) {
        sum = merge_dots(PARTS, sum,
                         {__shfl_xor_sync(ALL_LANES, sum.square, mask), from_lane<PARTS>(sum.cross, mask),
                          __shfl_xor_sync(ALL_LANES, sum.level, mask)});
    }
    return reflector_of(PARTS, got[TOP].entry, got[TOP + 1].entry, sum);
}

template <int PARTS>
SHARED_FN void gather(const qr_panel &action, int member, Team team, int step, Notes<PARTS> &notes) {
    const panel &p = action.panel;
    const int columns = (int)p.columns.columns;
    const Post post(p, member, step);
    // The last warps add up, so that the first ones are free to wait for the weights.
    const int adder = (WARPS - 1 - threadIdx.x / WARP_SIZE) * team.size + team.rank;
    for (int column = step + adder; column < columns; column += WARPS * team.size) {
        const reflector h = find_reflector<PARTS>(p, post, step, column);
        if (threadIdx.x % WARP_SIZE) continue;
        post.send_entry<PARTS>(place_of_weight<PARTS>(p, column), column == step ? h.scale : h.weight, h.level);
        if (column != step) continue;
        post.send_entry<PARTS>(place_of_weight<PARTS>(p, columns), value_of(h.beta, 0));
        write_view(&action.tau, member, step, 0, h.tau);
    }
    __syncwarp(); // the lane that sends goes on before the others wait for it
    if (const int column = step + threadIdx.x; column <= columns) {
        Noted<PARTS> got[1];
        post.await_entries(got, {place_of_weight<PARTS>(p, column)});
        notes.weights[column] = got[0].entry;
        if (column == step) notes.level = got[0].note;
    }
}

// Makes v and updates the next column, with a thread for each row, and finishes the diagonal's row. Returns the level
// of the thread's entries under the next column's diagonal.
template <int PARTS> SHARED_FN int lead(const Share<PARTS> &share, int step, const Notes<PARTS> &notes) {
    const int next = step + 1;
    if (const int column = step + THREADS - 1 - threadIdx.x; step >= 0 && share.index == 0 && column < share.columns) {
        const value reflected = sum_of(PARTS, share.at(step, column), negated(notes.weights[column]));
        share.at(step, column) = column == step ? notes.weights[share.columns] : reflected;
    }
    int level = ALL_ZERO;
    for (int row = share.under(step) + threadIdx.x; row < share.rows; row += THREADS) {
        if (step >= 0) {
            const value v = reflector_entry(PARTS, share.at(row, step), notes.weights[step], notes.level);
            share.at(row, step) = v;
            if (next < share.columns)
                share.at(row, next) = subtract_product(PARTS, share.at(row, next), v, notes.weights[next]);
        }
        if (next < share.columns && row >= share.under(next)) level = max(level, level_of(share.at(row, next)));
    }
    return level;
}

// Takes the reflector off a thread's rows of `column`, if `updates`, and returns their dot with the scaled next column,
// which is the share's spare one.
template <int PARTS>
SHARED_FN value update_and_dot(const Share<PARTS> &share, int step, int column, bool updates, value weight) {
    constexpr int AT_ONCE = 4;
    value sum = {0, 0};
    for (int first = own_phase(); first < share.rows; first += AT_ONCE * PHASES_OF_ROWS) {
        value a[AT_ONCE], v[AT_ONCE], x[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) { // the padding of a share has room for rows past its end
            a[i] = share.at(first + i * PHASES_OF_ROWS, column);
            v[i] = share.at(first + i * PHASES_OF_ROWS, max(step, 0));
            x[i] = share.at(first + i * PHASES_OF_ROWS, share.columns);
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            const int row = first + i * PHASES_OF_ROWS;
            if (updates && row >= share.under(step) && row < share.rows) {
                a[i] = subtract_product(PARTS, a[i], v[i], weight);
                share.at(row, column) = a[i];
            }
            if (row >= share.under(step + 1) && row < share.rows) sum = add_dot_term(PARTS, sum, x[i], a[i]);
        }
    }
    return sum;
}

template <int PARTS>
SHARED_FN void advance(const panel &p, int member, const Share<PARTS> &share, int step, Notes<PARTS> &notes) {
    const int next = step + 1;
    const int of_warp = warp_max(lead(share, step, notes));
    if (threadIdx.x % WARP_SIZE == 0) notes.levels_of_warps[threadIdx.x / WARP_SIZE] = of_warp;
    __syncthreads();
    if (next == panel_steps(&p)) return; // then no row or no column is left
    const int level = warp_max(notes.levels_of_warps[threadIdx.x % WARPS]);
    for (int row = threadIdx.x; row < share.rows; row += THREADS)
        share.at(row, share.columns) = scaled_to(PARTS, share.at(row, next), level);
    __syncthreads();
    const Post post(p, member, next);
    constexpr int COLUMNS_A_WARP = WARP_SIZE / PHASES_OF_ROWS;
    for (int column = next + own_column(); column - own_column() % COLUMNS_A_WARP < share.columns;
         column += COLUMNS_AT_ONCE) {
        const bool exists = column < share.columns;
        const bool is_later = exists && column > next;
        value sum = update_and_dot(share, step, is_later ? column : share.columns, is_later && step >= 0,
                                   notes.weights[is_later ? column : 0]);
        UNROLL for (int mask = 1; mask < PHASES_OF_ROWS; mask *= 2) sum =
            sum_of(PARTS, sum, from_lane<PARTS>(sum, mask));
        if (exists && own_phase() == 0) post.send_entry<PARTS>(place_of_dot<PARTS>(p, column, share.index), sum, level);
        if (exists && share.index == 0 && own_phase() == next % PHASES_OF_ROWS)
            post.send_entry<PARTS>(place_of_diagonal_row<PARTS>(p, column), share.at(next, column));
    }
}

template <int PARTS> SHARED_FN void factor(const preamble &preamble, const qr_panel &action) {
    extern __shared__ __align__(16) uint8_t memory[];
    Notes<PARTS> &notes = *(Notes<PARTS> *)memory;
    const panel &p = action.panel;
    begin(preamble, SUNZI_STAGE_PANEL);
    for_each_team(p, notes.team, [&](int member, Team team) {
        run_panel<PARTS>(
            p, member, team, memory + PANEL_NOTES_BYTES, [&](int step) { gather(action, member, team, step, notes); },
            [&](const Share<PARTS> &share, int step) { advance(p, member, share, step, notes); });
    });
}

ACTION_KERNEL(qr_real, qr_panel, THREADS, 1) { factor<1>(preamble, action); }
ACTION_KERNEL(qr_complex, qr_panel, THREADS, 1) { factor<2>(preamble, action); }
