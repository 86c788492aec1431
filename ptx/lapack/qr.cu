// QR's panel. For each column every share sends its dots with the columns to come, and the first share also sends the
// diagonal's row. One warp of the team adds up each column's, and sends everyone what the reflector does to it.
#include "ptx/lapack/qr.h"
#include "ptx/lapack/team.cuh"

constexpr int COLUMNS_AT_ONCE = THREADS / PHASES_OF_ROWS;
static_assert(2 * COLUMNS_AT_ONCE >= WIDEST_PANEL, "a thread has two real columns, or one complex one");

// The places of a column's letters. The shares' dots with one column lie side by side.
template <int PARTS> SHARED_FN uint32_t place_of_dot(const panel &p, int column, int share) {
    return (column * p.shares + share) * PARTS;
}

template <int PARTS> SHARED_FN uint32_t place_of_diagonal_row(const panel &p, int column) {
    return p.shares * WIDEST_PANEL + column * PARTS;
}

// The reflector's own column has its scale there, and beta follows the last.
template <int PARTS> SHARED_FN uint32_t place_of_weight(const panel &p, int column) {
    return place_of_diagonal_row<PARTS>(p, column) + LETTERS_A_ROW;
}

template <int PARTS> struct Notes {
    Team team;
    Element<PARTS> weights[2][WIDEST_PANEL / PARTS + 1]; // by the column's parity, since a warp may be one ahead
    int32_t level, levels_of_warps[WARPS];
};

static_assert(sizeof(Notes<1>) <= PANEL_NOTES_BYTES && sizeof(Notes<2>) <= PANEL_NOTES_BYTES, "the notes must fit");

template <int PARTS> SHARED_FN value from_lane(value x, int mask) {
    return {__shfl_xor_sync(ALL_LANES, x.re, mask), PARTS == 2 ? __shfl_xor_sync(ALL_LANES, x.im, mask) : 0};
}

// By a whole warp.
template <int PARTS> SHARED_FN reflector find_reflector(const panel &p, const Post &post, int step, int column) {
    constexpr int AT_ONCE = SHARES_AT_ONCE / WARP_SIZE;
    constexpr int EACH = 1 + PARTS;     // letters of a share: its x' x, and its x' a
    constexpr int TOP = AT_ONCE * EACH; // where alpha and the column's entry beside it come
    const int lane = threadIdx.x % WARP_SIZE;
    dots all = no_dots(ALL_ZERO);
    Letter got[TOP + 2 * PARTS];
#pragma unroll 1
    for (int first = lane; first - lane < p.shares; first += SHARES_AT_ONCE) {
        uint32_t places[TOP + 2 * PARTS];
        UNROLL for (int i = 0; i < TOP; i++) {
            const int share = min(first + i / EACH * WARP_SIZE, p.shares - 1);
            places[i] =
                i % EACH ? place_of_dot<PARTS>(p, column, share) + i % EACH - 1 : place_of_dot<PARTS>(p, step, share);
        }
        UNROLL for (int i = 0; i < 2 * PARTS; i++) places[TOP + i] =
            place_of_diagonal_row<PARTS>(p, i < PARTS ? step : column) + i % PARTS;
        post.await(got, places);
        uint32_t level = ALL_ZERO;
        UNROLL for (int i = 0; i < AT_ONCE; i++) level = max(level, got[i * EACH].note());
        dots sum = no_dots(warp_max(level));
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            const Letter *own = got + i * EACH;
            if (first + i * WARP_SIZE < p.shares)
                sum = add_lower_dots(PARTS, sum,
                                     {bits_double(own->bits()), entry_in<PARTS>(own + 1), (int32_t)own->note()});
        }
        UNROLL for (int mask = 1; mask < WARP_SIZE; mask *= 2) {
            sum.square += __shfl_xor_sync(ALL_LANES, sum.square, mask);
            sum.cross = sum_of(PARTS, sum.cross, from_lane<PARTS>(sum.cross, mask));
        }
        all = first == lane ? sum : merge_dots(PARTS, all, sum);
    }
    return reflector_of(PARTS, entry_in<PARTS>(got + TOP), entry_in<PARTS>(got + TOP + PARTS), all);
}

template <int PARTS>
SHARED_FN void gather(const qr_panel &action, int member, Team team, int step, Notes<PARTS> &notes) {
    const panel &p = action.panel;
    const int columns = (int)p.columns.columns;
    const Post post(p, member, step);
    // The last warps add up, so that the first ones are free to wait for the weights.
    const int adder = (WARPS - 1 - threadIdx.x / WARP_SIZE) * team.size + team.rank;
#pragma unroll 1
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
        Letter got[PARTS];
        uint32_t places[PARTS];
        UNROLL for (int part = 0; part < PARTS; part++) places[part] = place_of_weight<PARTS>(p, column) + part;
        post.await(got, places);
        notes.weights[step & 1][column] = entry_in<PARTS>(got);
        if (column == step) notes.level = got[0].note();
    }
}

// Makes v and updates the next column, with a thread for each row, and finishes the diagonal's row. Returns the level
// of the thread's entries under the next column's diagonal.
template <int PARTS> SHARED_FN int lead(const Share<PARTS> &share, int step, const Notes<PARTS> &notes) {
    const int next = step + 1;
    if (const int column = step + THREADS - 1 - threadIdx.x; step >= 0 && share.index == 0 && column < share.columns) {
        const value reflected = sum_of(PARTS, share.at(step, column), negated(notes.weights[step & 1][column]));
        share.at(step, column) = column == step ? notes.weights[step & 1][share.columns] : reflected;
    }
    int level = ALL_ZERO;
#pragma unroll 1
    for (int row = share.under(step) + threadIdx.x; row < share.rows; row += THREADS) {
        if (step >= 0) {
            const value v = reflector_entry(PARTS, share.at(row, step), notes.weights[step & 1][step], notes.level);
            share.at(row, step) = v;
            if (next < share.columns)
                share.at(row, next) = subtract_product(PARTS, share.at(row, next), v, notes.weights[step & 1][next]);
        }
        if (next < share.columns && row >= share.under(next)) level = max(level, level_of(share.at(row, next)));
    }
    return level;
}

// Takes the reflector off a thread's rows of its columns, and sends their dots with the scaled next column, which is
// the share's spare one. Whole warps take part, so a column that is done stands in as the spare one too.
template <int PARTS, int COLUMNS> SHARED_FN void update_and_send(const panel &p, const Post &post,
                                                                 const Share<PARTS> &share, int step, int level,
                                                                 const Notes<PARTS> &notes) {
    const int next = step + 1;
    const uint32_t live_rows = share.rows - share.under(step);
    int columns[COLUMNS];
    value sums[COLUMNS] = {};
    UNROLL for (int c = 0; c < COLUMNS; c++) columns[c] = own_column(share.columns) - c * COLUMNS_AT_ONCE;
#pragma unroll 1
    for (int first = own_phase(); first < share.rows; first += SHARE_UNIT) {
        value v[ROWS_OF_A_UNIT], x[ROWS_OF_A_UNIT], a[COLUMNS][ROWS_OF_A_UNIT];
        UNROLL for (int i = 0; i < ROWS_OF_A_UNIT; i++) {
            v[i] = share.at(first + i * PHASES_OF_ROWS, max(step, 0));
            x[i] = share.at(first + i * PHASES_OF_ROWS, share.columns);
            UNROLL for (int c = 0; c < COLUMNS; c++) a[c][i] =
                share.at(first + i * PHASES_OF_ROWS, columns[c] > next ? columns[c] : share.columns);
        }
        UNROLL for (int c = 0; c < COLUMNS; c++) {
            const bool updates = step >= 0 && columns[c] > next;
            const value weight = notes.weights[step & 1][max(columns[c], 0)];
            UNROLL for (int i = 0; i < ROWS_OF_A_UNIT; i++) {
                const int row = first + i * PHASES_OF_ROWS;
                const bool is_live = (uint32_t)(row - share.under(step)) < live_rows;
                if (updates) a[c][i] = subtract_product(PARTS, a[c][i], v[i], weight);
                if (updates && is_live) share.at(row, columns[c]) = a[c][i];
                if (is_live) sums[c] = add_dot_term(PARTS, sums[c], x[i], a[c][i]);
            }
        }
    }
    UNROLL for (int mask = 1; mask < PHASES_OF_ROWS; mask *= 2) {
        UNROLL for (int c = 0; c < COLUMNS; c++) sums[c] = sum_of(PARTS, sums[c], from_lane<PARTS>(sums[c], mask));
    }
    UNROLL for (int c = 0; c < COLUMNS; c++) {
        if (columns[c] < next || own_phase() != next % PHASES_OF_ROWS) continue;
        post.send_entry<PARTS>(place_of_dot<PARTS>(p, columns[c], share.index), sums[c], level);
        if (!share.index)
            post.send_entry<PARTS>(place_of_diagonal_row<PARTS>(p, columns[c]), share.at(next, columns[c]));
    }
}

template <int PARTS>
SHARED_FN void advance(const panel &p, int member, const Share<PARTS> &share, int step, Notes<PARTS> &notes) {
    const int next = step + 1;
    const int of_warp = warp_max(lead(share, step, notes));
    notes.levels_of_warps[threadIdx.x / WARP_SIZE] = of_warp;
    __syncthreads();
    if (next == panel_steps(&p)) return; // then no row or no column is left
    const int level = warp_max(notes.levels_of_warps[threadIdx.x % WARPS]);
#pragma unroll 1
    for (int row = threadIdx.x; row < share.rows; row += THREADS)
        share.at(row, share.columns) =
            row < share.under(next) ? value{0, 0} : scaled_to(PARTS, share.at(row, next), level);
    __syncthreads();
    const Post post(p, member, next);
    const int last_of_warp = share.columns - 1 - threadIdx.x / WARP_SIZE * (WARP_SIZE / PHASES_OF_ROWS);
    if (PARTS == 1 && last_of_warp - COLUMNS_AT_ONCE >= next)
        update_and_send<PARTS, 2>(p, post, share, step, level, notes);
    else if (last_of_warp >= next)
        update_and_send<PARTS, 1>(p, post, share, step, level, notes);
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
