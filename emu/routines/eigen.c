// The Hermitian eigenproblem, in the two stages of Bischof, Lang and Sun, and the generalised one on top of it.
//
// LAPACK bounds the standard problem's errors by the matrix's norm. So its products are certified against norms too.
#include "emu/routines/eigen.h"

// The power of two nearest under A's largest entry, short of where a probe over it would lose digits.
static double unit_of(struct walk *walk, struct sunzi_view a) {
    enum { FARTHEST = 1000 };
    uint64_t *found = sunzi_stack_zeros(walk, sizeof *found);
    double largest = 1;
    add_measure(walk, (struct measure){a, found});
    sunzi_look(walk, &largest, found, sizeof largest);
    if (!isfinite(largest)) sunzi_find(walk, SUNZI_NOT_FINITE);
    return power_of_two(MIN(MAX(level_of(value_of(largest, 0)) - LEVEL_OF_ONE, -FARTHEST), FARTHEST));
}

// `summary` lacks only its digest. Without data, a range by value holds them all.
static struct digest digest_of(struct walk *walk, struct summary summary) {
    struct digest digest = {.norm = 1, .squares = 1, .end = summary.count};
    summary.digest = sunzi_stack_bytes(walk, sizeof digest);
    add_summary(walk, summary);
    sunzi_look(walk, &digest, summary.digest, sizeof digest);
    sunzi_check_values(walk, &digest, summary.count);
    return digest;
}

static struct interval chosen_by(struct sunzi_range range, const struct digest *digest, int64_t order) {
    if (range.kind == SUNZI_BY_VALUE) return interval(digest->first, MAX(digest->end, digest->first));
    return range.kind == SUNZI_BY_INDEX ? (struct interval){range.first, range.count} : interval(0, order);
}

// `x` comes with room for every value and for the most vectors, and leaves with those in the range, unchecked.
static struct interval solve(struct walk *walk, struct eigenpairs *x, struct sunzi_range range) {
    const int64_t order = x->a.rows;
    const size_t stacked = walk->stacked;
    const struct sunzi_view a = sunzi_temporary(walk, x->a, order, order);
    struct moments *moments = sunzi_stack_bytes(walk, (size_t)order * sizeof *moments);
    add_rescale(walk, (struct rescale){x->a, a, x->factor, NULL});
    add_column_moments(walk, (struct column_moments){a, moments});
    double *centre = sunzi_stack_bytes(walk, sizeof *centre);
    add_centring(walk, (struct centring){a, moments, centre});
    // A - centre I = Q1 B Q1'
    const struct sunzi_view tau = sunzi_reduce_to_band(walk, a);
    // B = Q2 T Q2'
    walk->stage = SUNZI_STAGE_CHASE;
    const size_t without_band = walk->stacked;
    const struct sunzi_view band = sunzi_chase_bulges(walk, a, x->vectors.columns > 0);
    // T + centre I = Z L Z'
    walk->stage = SUNZI_STAGE_CONQUER;
    const struct sunzi_view z =
        a.is_complex ? sunzi_temporary(walk, real_type(a), order, x->vectors.columns) : x->vectors;
    const struct conquest conquest = sunzi_divide_and_conquer(walk, band, order, centre, x->values, z);
    const struct digest digest = digest_of(
        walk, (struct summary){x->values, moments, NULL, (int32_t)order, 1 / x->factor, range.above, range.up_to});
    const struct interval chosen = chosen_by(range, &digest, order);
    const struct interval columns = interval(0, MIN(chosen.count, z.columns));
    x->norm = digest.norm;
    x->values = double_at(x->values, chosen.first);
    x->vectors = some_columns(x->vectors, columns);
    if (columns.count) {
        sunzi_conquered_vectors(walk, &conquest, chosen.first, some_columns(z, columns));
        if (a.is_complex) sunzi_copy(walk, some_columns(z, columns), x->vectors);
        walk->stacked = without_band;
        // Z = Q1 Q2 Z
        walk->stage = SUNZI_STAGE_BACK;
        sunzi_undo_chase(walk, a, x->vectors);
        sunzi_undo_band(walk, a, tau, x->vectors);
    }
    walk->stacked = stacked;
    return chosen;
}

int64_t sunzi_eigenpairs(struct walk *walk, struct sunzi_view a, struct sunzi_range range, struct sunzi_view values,
                         struct sunzi_view vectors) {
    const struct walk before = *walk;
    sunzi_keep_room(walk, a);
    walk->tuning.norm_bound = true;
    walk->stage = SUNZI_STAGE_BAND;
    const double unit = unit_of(walk, a);
    const struct sunzi_view all = sunzi_temporary(walk, real_type(a), a.rows, 1);
    struct eigenpairs pairs = {.a = a, .vectors = vectors, .values = (double *)all.at.data, .factor = 1 / unit};
    const struct interval chosen = solve(walk, &pairs, range);
    walk->stage = SUNZI_STAGE_CHECK;
    if (pairs.vectors.columns) sunzi_check_vectors(walk, &pairs);
    if (chosen.count)
        add_rescale(walk,
                    (struct rescale){some_rows(all, chosen), some_rows(values, interval(0, chosen.count)), unit, NULL});
    walk->stacked = before.stacked;
    walk->tuning = before.tuning;
    walk->stage = before.stage;
    return chosen.count;
}

// Every member's, until all have passed.
struct results {
    struct sunzi_view values, vectors;
};

static struct results make_results(struct walk *walk, const struct sunzi_system *system) {
    const int64_t most = sunzi_most_in_range(system->range, system->a.rows);
    assert(system->a.members == 1 || system->range.kind != SUNZI_BY_VALUE);
    const struct sunzi_view values = sunzi_temporary(walk, real_type(system->a), most, 1);
    return (struct results){values, sunzi_temporary(walk, system->a, system->a.rows, system->wants_vectors ? most : 0)};
}

// Cuts the results down to what was found.
static void solve_members(struct walk *walk, struct sunzi_view a, struct sunzi_range range, struct results *r) {
    int64_t count = 0;
    for (int64_t member = 0; member < a.members && !walk->stopped; member++)
        count = sunzi_eigenpairs(walk, one_member(a, member), range, one_member(r->values, member),
                                 one_member(r->vectors, member));
    r->values = some_rows(r->values, interval(0, count));
    r->vectors = some_columns(r->vectors, interval(0, MIN(count, r->vectors.columns)));
    walk->findings.count = count;
}

static void deliver(struct walk *walk, const struct sunzi_system *system, const struct results *r) {
    sunzi_commit(walk);
    sunzi_copy(walk, r->values, some_rows(system->values, interval(0, r->values.rows)));
    sunzi_copy(walk, r->vectors, some_columns(general(system->a), interval(0, r->vectors.columns)));
    sunzi_clear_info(walk, system);
}

void sunzi_walk_eigen(struct walk *walk, const struct sunzi_system *system) {
    struct results results = make_results(walk, system);
    solve_members(walk, system->a, system->range, &results);
    deliver(walk, system, &results);
}

// `l` is Hermitian, and becomes the lower factor of B.
static void factor(struct walk *walk, struct sunzi_view b, struct sunzi_view l) {
    int32_t *infos = sunzi_stack_bytes(walk, (size_t)b.members * sizeof *infos);
    sunzi_copy(walk, b, l);
    sunzi_walk_cholesky(walk, &(struct sunzi_system){.a = l, .info = infos, .info_count = b.members});
    for (int64_t member = 0; member < b.members && sunzi_has_data(walk); member++) {
        int32_t info = 0;
        sunzi_look(walk, &info, infos + member, sizeof info);
        if (info) sunzi_find(walk, SUNZI_NOT_DEFINITE);
    }
}

// C = L^-1 A L'^-1 for the first type, and L' A L for the others. Rounding leaves it short of Hermitian, so `c` gets
// the mean of its triangles.
static void make_standard(struct walk *walk, const struct sunzi_system *system, struct sunzi_view l,
                          struct sunzi_view c) {
    static const struct sunzi_scalar HALF = {.value = {0.5}};
    const size_t stacked = walk->stacked;
    const struct sunzi_view half = sunzi_temporary(walk, c, c.rows, c.columns);
    sunzi_copy(walk, system->a, half);
    if (system->pencil == SUNZI_AX_IS_LBX) {
        sunzi_trsm(walk, HALF, l, half);
        sunzi_trsm(walk, ONE, conjugate(l), transposed(half));
    } else {
        sunzi_trmm(walk, HALF, adjoint(l), half);
        sunzi_trmm(walk, ONE, transposed(l), transposed(half));
    }
    sunzi_copy(walk, half, c);
    sunzi_add(walk, adjoint(half), c);
    walk->stacked = stacked;
}

void sunzi_walk_reduce_pencil(struct walk *walk, const struct sunzi_system *system) {
    make_standard(walk, system, system->b.at.stored == SUNZI_LOWER ? system->b : adjoint(system->b), system->a);
}

void sunzi_walk_eigen_pencil(struct walk *walk, const struct sunzi_system *system) {
    const int64_t order = system->a.rows;
    // L and C share one matrix with a row to spare.
    const struct sunzi_view both = sunzi_temporary(walk, system->a, order + 1, order);
    const struct sunzi_view l = lower(some_rows(both, interval(1, order + 1)));
    const struct sunzi_view c = with_structure(some_rows(both, interval(0, order)), SUNZI_HERMITIAN, SUNZI_UPPER);
    sunzi_keep_room(walk, c);
    // B = L L'
    factor(walk, system->b, with_structure(l, SUNZI_HERMITIAN, SUNZI_LOWER));
    make_standard(walk, system, l, c);
    // C = Z L Z'
    struct results results = make_results(walk, system);
    solve_members(walk, c, system->range, &results);
    // X = L Z for the third type, and L'^-1 Z for the others
    if (system->pencil == SUNZI_BAX_IS_LX)
        sunzi_trmm(walk, ONE, l, results.vectors);
    else
        sunzi_trsm(walk, ONE, adjoint(l), results.vectors);
    deliver(walk, system, &results);
    sunzi_copy(walk, system->b.at.stored == SUNZI_LOWER ? l : adjoint(l), system->b);
}
