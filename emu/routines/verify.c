// A routine's residual, seen through a seeded vector x. One side of the routine's equation is applied to x before the
// input is overwritten, and the other side afterwards. All of it is in FP64, so that it owes nothing to emulation.
#include "emu/routines/verify.h"

#include "emu/routines/routines.h"

static struct sunzi_view seeded(struct walk *walk, struct sunzi_view like, int64_t rows) {
    const struct sunzi_view x = sunzi_temporary(walk, like, rows, PROBE_COLUMNS);
    add_probe_product(walk, (struct probe_product){.to = x});
    return x;
}

static struct sunzi_view applied(struct walk *walk, struct sunzi_view a, struct sunzi_view x) {
    const struct sunzi_view y = sunzi_temporary(walk, a, a.rows, PROBE_COLUMNS);
    add_probe_product(walk, (struct probe_product){a, x, y});
    return y;
}

// A x
static struct sunzi_view probed(struct walk *walk, struct sunzi_view a) {
    return applied(walk, a, seeded(walk, a, a.columns));
}

// P y, in place.
static struct sunzi_view permuted(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct span steps = span_of(0, (int)MIN(s->a.rows, s->a.columns));
    if (s->pivots.rows) add_swap(walk, (struct swap){y, 0, s->pivots, .steps = steps});
    return y;
}

// op(Q) y, in place.
static struct sunzi_view reflected(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct sunzi_view entries = some_columns(y, interval(PROBE_ENTRIES, PROBE_SIZES));
    sunzi_walk_apply_q(
        walk, &(struct sunzi_system){s->a, entries, s->tau, .transposes = s->transposes, .conjugates = s->conjugates});
    return y;
}

// L L' y, or U' U y.
static struct sunzi_view through_cholesky(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct sunzi_view l = s->a.at.stored == SUNZI_LOWER ? lower(s->a) : adjoint(upper(s->a));
    return applied(walk, l, applied(walk, adjoint(l), y));
}

// L U y
static struct sunzi_view through_lu(struct walk *walk, struct sunzi_view lu, struct sunzi_view y) {
    const struct interval steps = interval(0, MIN(lu.rows, lu.columns));
    return applied(walk, unit_lower(some_columns(lu, steps)), applied(walk, upper(some_rows(lu, steps)), y));
}

static struct sunzi_view hermitian(struct sunzi_view a) { return with_structure(a, SUNZI_HERMITIAN, a.at.stored); }

// What is kept from before the routine.

static struct sunzi_view keep_x(struct walk *walk, const struct sunzi_system *s) {
    return seeded(walk, s->a, s->a.rows);
}
static struct sunzi_view keep_a_x(struct walk *walk, const struct sunzi_system *s) { return probed(walk, s->a); }
static struct sunzi_view keep_b_x(struct walk *walk, const struct sunzi_system *s) { return probed(walk, s->b); }

static struct sunzi_view keep_hermitian_x(struct walk *walk, const struct sunzi_system *s) {
    return probed(walk, hermitian(s->a));
}

static struct sunzi_view keep_factors_x(struct walk *walk, const struct sunzi_system *s) {
    return through_cholesky(walk, s, keep_x(walk, s));
}

// Q [x; 0]
static struct sunzi_view keep_q_x(struct walk *walk, const struct sunzi_system *s) {
    const struct sunzi_view x = keep_x(walk, s);
    const struct sunzi_view rest = some_rows(x, interval(s->a.columns, x.rows));
    sunzi_set_identity(walk, rest, rest.rows); // whose ones lie past its end
    return reflected(walk, &(struct sunzi_system){s->a, .tau = s->tau}, x);
}

static struct sunzi_view keep_q_b_x(struct walk *walk, const struct sunzi_system *s) {
    return reflected(walk, s, probed(walk, s->b));
}

// The equations, with `y` from above. X is the result.

// A x = L L' x
static struct judge cholesky(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    return (struct judge){y, through_cholesky(walk, s, keep_x(walk, s)), .info = s->info};
}

// B x = L L' X x
static struct judge cholesky_solve(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    return (struct judge){y, through_cholesky(walk, s, probed(walk, s->b)), .may_overflow = true};
}

// x = X L L' x
static struct judge cholesky_invert(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct sunzi_view x = keep_x(walk, s);
    return (struct judge){x, applied(walk, hermitian(s->a), y), s->info, .by_norms = true, .may_overflow = true};
}

// x = X T x
static struct judge triangle_invert(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct sunzi_view x = keep_x(walk, s);
    return (struct judge){x, applied(walk, s->a, y), s->info, .may_overflow = true};
}

// P A x = L U x
static struct judge lu(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct sunzi_view found = through_lu(walk, s->a, seeded(walk, s->a, s->a.columns));
    return (struct judge){permuted(walk, s, y), found, s->info, .may_overflow = !s->pivots.rows};
}

// P B x = L U X x, or B x = U^T L^T P X x
static struct judge lu_solve(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct sunzi_view a = s->conjugates ? conjugate(s->a) : s->a;
    struct sunzi_view found = probed(walk, s->b);
    if (s->transposes) {
        found = applied(walk, transposed(unit_lower(a)), permuted(walk, s, found));
        return (struct judge){y, applied(walk, transposed(upper(a)), found), .may_overflow = true};
    }
    found = through_lu(walk, a, found);
    return (struct judge){permuted(walk, s, y), found, .may_overflow = true};
}

// A x = Q R x
static struct judge qr(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    const struct sunzi_system q = {s->a, .tau = s->tau};
    return (struct judge){y, reflected(walk, &q, probed(walk, upper(s->a))), .by_norms = true};
}

// Q [x; 0] = X x
static struct judge form_q(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    return (struct judge){y, probed(walk, s->a), .by_norms = true};
}

// op(Q) B x = X x
static struct judge apply_q(struct walk *walk, const struct sunzi_system *s, struct sunzi_view y) {
    return (struct judge){y, probed(walk, s->b), .by_norms = true};
}

// An operation that has none samples its products instead.
static const struct check {
    struct sunzi_view (*before)(struct walk *, const struct sunzi_system *);
    struct judge (*after)(struct walk *, const struct sunzi_system *, struct sunzi_view);
} checks[SUNZI_OPERATIONS] = {
    [SUNZI_CHOLESKY] = {keep_hermitian_x, cholesky},
    [SUNZI_CHOLESKY_SOLVE] = {keep_b_x, cholesky_solve},
    [SUNZI_CHOLESKY_INVERT] = {keep_factors_x, cholesky_invert},
    [SUNZI_TRIANGLE_INVERT] = {keep_a_x, triangle_invert},
    [SUNZI_LU] = {keep_a_x, lu},
    [SUNZI_LU_SOLVE] = {keep_b_x, lu_solve},
    [SUNZI_LU_INVERT] = {keep_x, lu_solve},
    [SUNZI_QR] = {keep_a_x, qr},
    [SUNZI_FORM_Q] = {keep_q_x, form_q},
    [SUNZI_APPLY_Q] = {keep_q_b_x, apply_q},
};

static void begin_checking(struct walk *walk) {
    enum { FP64_BITS = 53 };
    walk->tuning.method = SUNZI_IN_FP64;
    walk->tuning.precision = FP64_BITS;
    walk->is_checking = true;
}

// Roundings of either sign add up as the square root of their number. A complex term has two in each part.
static double unit_of_error(const struct sunzi_system *s) {
    const double terms = (double)MAX(MAX(s->a.rows, s->a.columns), s->b.columns);
    return 0x1p-53 * sqrt(terms * parts_of_view(&s->a));
}

void sunzi_walk_checked(struct walk *walk, const struct sunzi_request *request,
                        void (*routine)(struct walk *, const struct sunzi_system *)) {
    const struct sunzi_system *system = &request->system;
    const struct check *check = &checks[request->operation];
    const bool has_nothing = is_empty(system->a) || (system->b.rows && !system->b.columns);
    if (!walk->tuning.verify || !check->before || has_nothing) {
        routine(walk, system);
        return;
    }
    walk->tuning.verify = false;
    const struct sunzi_tuning tuning = walk->tuning;
    begin_checking(walk);
    const struct sunzi_view kept = check->before(walk, system);
    const size_t stacked = walk->stacked;

    walk->tuning = tuning;
    walk->is_checking = false;
    routine(walk, system);
    walk->stacked = stacked;

    begin_checking(walk);
    struct judge judge = check->after(walk, system, kept);
    judge.error = walk->error;
    judge.unit = unit_of_error(system);
    add_judge(walk, judge);
}
