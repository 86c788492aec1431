// Dead slabs. What they hold is far too small to show in a result, so this adds it up from the data, for every entry.
// Long doubles hold any product of doubles, and sums of one sign lose nothing that matters here.
#include "emu/model/job.h"
#include "tests/engine/decision.h"
#include "tests/engine/scales.h"

// What docs/accuracy.md says that an entry may lose, in units of u |A||B|.
#define STATED_LOSS 0.0625L

struct coverage {
    int dead, underflowed;
    long double closest;
};

static void check_entry(const struct job *job, const struct problem *problem, int row, int column,
                        struct coverage *seen) {
    const struct tile tile = {0, {row / TILE, column / TILE}};
    const int parts = job->rules.parts;
    long double all[2] = {0, 0};
    long double lost[2] = {0, 0};
    for (int at = 0; at < job->rules.depth; at++) {
        const struct span slab = span_of(at / SLAB, at / SLAB + 1);
        const bool live = live_slabs(mask_of_tile(job, tile), slab);
        const double *a = element(problem, 0, row, at);
        const double *b = element(problem, 1, column, at);
        if (live && at % SLAB == 0) assert_true(live_slabs(mask_of_quad(job, tile), slab));
        for (int pair = 0; pair < parts * parts; pair++) {
            const long double term = fabsl((long double)a[pair / 2] * b[pair % 2]);
            all[pair / 2 ^ pair % 2] += term;
            if (live || term == 0) continue;
            assert_true(term < 0x1p1023L); // and not NaN
            seen->underflowed += term <= 0x1p-1075L;
            if (term > 0x1p-1075L) lost[pair / 2 ^ pair % 2] += term;
        }
    }
    for (int part = 0; part < 2; part++) {
        if (lost[part] == 0 || isnan(all[part])) continue;
        const long double allowed = ldexpl(STATED_LOSS * all[part], -job->rules.precision);
        expect_at_most(lost[part], allowed);
        seen->closest = fmaxl(seen->closest, lost[part] / allowed);
        seen->dead++;
    }
}

static void check_product(const struct problem *problem, int precision, struct coverage *seen) {
    struct sunzi_tuning tuning = default_tuning();
    tuning.precision = precision;
    struct job *job = undecided(&problem->product, &tuning);
    sunzi_model_find_live_slabs(job);
    for (int row = 0; row < problem->product.m; row++)
        for (int column = 0; column < problem->product.n; column++) check_entry(job, problem, row, column, seen);
    free(job);
}

#define NEARLY_TWO (2 - 0x1p-20)

// One term of 1 for each part, and in all other slabs the greatest terms that an exponent allows.
static double one_great_term(const struct spot *s) {
    if (s->position >= SLAB) return ldexp(NEARLY_TWO, s->side ? 0 : -s->parameter);
    return s->side || (s->position == 5 && !s->part);
}

static double at_underflow(const struct spot *s) { return ldexp(NEARLY_TWO, s->side ? -500 : -s->parameter); }

static void what_is_dropped_comes_close_to_its_bound(void **state) {
    (void)state;
    for (int round = 0; round < 6; round++) {
        const int precision = round < 2 ? 53 : round < 4 ? 24 : 80;
        struct problem problem = make_problem((struct recipe){"constant", 1, 1, 16 * SLAB, .is_complex = round % 2});
        struct coverage seen = {0};
        for (int bits = 12; bits < 20; bits++) {
            refill(&problem, one_great_term, 0, precision + bits);
            check_product(&problem, precision, &seen);
            refill(&problem, at_underflow, 0, 560 + bits);
            check_product(&problem, precision, &seen);
        }
        expect_at_most(0.9, seen.closest);
        assert_true(seen.underflowed);
        free(problem.memory);
    }
}

// Each slab of each part has a size and a shape, which a belt's lines share but for the odd one.
static double patchwork(const struct spot *s) {
    enum shape { ZEROS, ONE_ENTRY, ONE_GAP, RAGGED, FULL, SHAPES };
    static const int offsets[] = {0, 0, 0, -480, 560};
    const int slab = s->position / SLAB;
    uint64_t shared = (((uint64_t)s->parameter * 64 + slab) * 2 + s->side) * 8 + s->line / TILE * 2UL + s->part;
    uint64_t own = shared * 1000 + s->line;
    uint64_t *source = random_below(&own, s->parameter % 2 ? 4 : 300) ? &shared : &own;
    const int shape = random_below(source, SHAPES + 2);
    const int exponent = offsets[s->parameter % 5] - 45 * random_below(source, 4);
    const bool is_marked = s->position % SLAB == random_below(&own, SLAB);
    if (shape == ZEROS || (shape == ONE_ENTRY && !is_marked) || (shape == ONE_GAP && is_marked)) return 0;
    return ldexp(1 + random_fraction(s->random), exponent - (shape == RAGGED && !is_marked ? 100 : 0));
}

static void no_entry_loses_more_than_its_bound(void **state) {
    (void)state;
    uint64_t random = 1;
    struct coverage seen = {0};
    for (int round = 0; round < 400; round++) {
        struct recipe r = {"constant", 2, 2, SLAB + random_below(&random, 5 * SLAB), .is_complex = round / 2 % 2};
        if (round % 50 == 0) *(round % 200 < 100 ? &r.m : &r.n) = 2 * TILE + 1;
        if (round % 100 == 1) r.k = 35 * SLAB; // past a mask's first word
        struct problem problem = make_problem(r);
        refill(&problem, patchwork, round, round);
        const int side = random_below(&random, 2);
        if (round % 7 == 0) *element(&problem, side, 1, random_below(&random, r.k)) = round % 3 ? NAN : INFINITY;
        check_product(&problem, round % 3 ? 53 : 16 + random_below(&random, 65), &seen);
        free(problem.memory);
    }
    assert_true(seen.dead > 300 && seen.underflowed > 300);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_dropped_comes_close_to_its_bound),
        cmocka_unit_test(no_entry_loses_more_than_its_bound),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
