// The certificate as a whole, on products of several tiles. An actual error is nearly always far inside its bound, so
// this works out the bound itself, from the data, for every entry of every tile that was accepted.
// Long doubles hold any product of doubles, and sums of one sign lose nothing that matters here.
#include "tests/engine/decision.h"
#include "tests/engine/scales.h"

enum { MOST_DEPTH = 40 };

// A line's magnitudes, rebalanced as the job is, and how it lies on a grid. Paired parts have the same figures.
struct gridded {
    long double size[2][MOST_DEPTH];
    long double step[2]; // 0 if the part is exact on its grid
    long double norm[2], rounded_norm[2];
};

static long double size_at(const struct job *job, int side, int member, int line, int position, int part) {
    const long double size = fabs(entry(&job->product, &job->side[side].matrix, member, line, position)[part]);
    const int shift = job->control->found.rebalanced ? job->shifts[member * job->rules.depth + position] : 0;
    return shift == DROPPED ? 0 : ldexpl(size, side ? -shift : shift);
}

static struct gridded on_grid(const struct job *job, int32_t limit, int side, int member, int line) {
    const struct scheme *scheme = &job->control->scheme;
    const long double rounding = is_dithered(scheme, limit) ? 1 : 0.5;
    struct gridded g = {0};
    for (int part = 0; part < job->rules.parts; part++) {
        const int32_t norm = line_at(job, side, member, line, reading_of(scheme->paired, part))->norm;
        const long double step = ldexpl(1, -line_shift(limit, norm));
        const int own = scheme->paired ? 0 : part;
        for (int at = 0; at < job->rules.depth; at++) {
            const long double size = g.size[part][at] = size_at(job, side, member, line, at, part);
            const bool exact = floorl(size / step) == size / step;
            const long double rounded = exact ? size : floorl(size / step + rounding) * step;
            if (!exact) g.step[own] = step;
            g.norm[own] += size * size;
            g.rounded_norm[own] += rounded * rounded;
        }
    }
    for (int part = 1; part >= 0; part--) {
        const int own = scheme->paired ? 0 : part;
        g.step[part] = g.step[own];
        g.norm[part] = sqrtl(g.norm[own]);
        g.rounded_norm[part] = sqrtl(g.rounded_norm[own]);
    }
    return g;
}

static long double terms_of(const struct job *job, const struct gridded *a, const struct gridded *b, int p, int q) {
    long double sum = 0;
    for (int at = 0; at < job->rules.depth; at++) sum += a->size[p][at] * b->size[q][at];
    return sum;
}

// Returns how close the proved bound on the error comes to what is allowed.
static long double check_entry(const struct job *job, const struct gridded *a, const struct gridded *b) {
    const bool paired = job->control->scheme.paired;
    const int length = job->rules.depth << paired;
    long double closest = 0;
    for (int p = 0; p < (paired ? 1 : job->rules.parts); p++)
        for (int q = 0; q < job->rules.parts; q++) {
            const long double terms = terms_of(job, a, b, p, q) + (paired ? terms_of(job, a, b, 1, 1 - q) : 0);
            if (terms == 0) continue; // zeros stay zeros
            const long double unit = terms / (long double)((__int128)1 << job->rules.precision);
            const long double from_a = a->step[p] * b->norm[q];
            const long double from_b = b->step[q] * a->rounded_norm[p];
            const long double worst = sqrtl(length) * (from_a + from_b);
            expect_at_most(worst, (length - 1) * unit);
            expect_at_most(sqrtl((from_a * from_a + from_b * from_b) / 6), STATED_WORST_RMS * unit);
            if (worst > closest * (length - 1) * unit) closest = worst / ((length - 1) * unit);
        }
    return closest;
}

// At the fewest moduli that the tile is said to need.
static long double check_tile(const struct job *job, int index) {
    static struct gridded lines[2][TILE];
    const struct control *control = job->control;
    const struct tile tile = tile_at(job, index);
    const struct grid grid = make_grid(&job->rules, &control->scheme, job->needs[index], control->whole);
    int count[2];
    for (int side = 0; side < 2; side++) {
        count[side] = min_int(job->side[side].count - tile.belt[side] * TILE, TILE);
        for (int i = 0; i < count[side]; i++)
            lines[side][i] = on_grid(job, grid.limit[side], side, tile.member, tile.belt[side] * TILE + i);
    }
    long double closest = 0;
    for (int i = 0; i < count[0]; i++)
        for (int j = 0; j < count[1]; j++) closest = fmaxl(closest, check_entry(job, &lines[0][i], &lines[1][j]));
    return closest;
}

struct coverage {
    int tiles, rebalanced, apart;
    long double closest;
};

static void check_product(const struct sunzi_product *p, const struct sunzi_tuning *tuning, struct coverage *seen) {
    struct job *job = decided(undecided(p, tuning));
    for (int index = 0; index < job->tile_count; index++) {
        if (job->needs[index] > job->control->scheme.most) continue;
        seen->closest = fmaxl(seen->closest, check_tile(job, index));
        seen->tiles++;
    }
    seen->rebalanced += job->control->found.rebalanced;
    seen->apart += job->control->scheme.products == 4;
    free(job);
}

// Puts another family into one line of the last member, so that its belt is worse than its other lines.
static void plant_line(const struct sunzi_product *p, const struct family *family, int side, uint64_t *random) {
    struct spot s = {side, random_below(random, (int)(side ? p->n : p->m)), .depth = (int)p->k, .random = random};
    const struct sunzi_matrix lines = side ? transposed_view(p->b) : p->a;
    for (s.position = 0; s.position < s.depth; s.position++)
        for (s.part = 0; s.part <= p->is_complex; s.part++)
            entry(p, &lines, (int)p->batch - 1, s.line, s.position)[s.part] = family->entry(&s);
}

static void every_entry_of_an_accepted_tile_is_within_its_bounds(void **state) {
    (void)state;
    static const int shapes[][3] = {{260, 3, 1}, {3, 260, 1}, {130, 131, 1}, {5, 130, 2}, {2, 2, 30}};
    uint64_t random = 1;
    struct coverage seen = {0};
    for (const struct family *family = FAMILIES; family->name; family++)
        for (int round = 0; round < 10; round++) {
            const int *shape = shapes[round / 2];
            const bool planted = !random_below(&random, 3);
            struct recipe r = {planted ? "normal" : family->name, shape[0], shape[1], .batch = shape[2]};
            r.k = 1 + random_below(&random, random_below(&random, 2) || r.m * r.n > TILE * TILE ? 6 : MOST_DEPTH);
            r.is_complex = round % 2;
            r.seed = next_random(&random);
            struct problem problem = make_problem(r);
            for (int side = 0; side < 2 && planted; side++) plant_line(&problem.product, family, side, &random);
            struct sunzi_tuning tuning = default_tuning();
            tuning.precision = random_below(&random, 2) ? 53 : 16 + random_below(&random, 50);
            check_product(&problem.product, &tuning, &seen);
            free(problem.memory);
        }
    assert_true(seen.tiles > 1000 && seen.rebalanced > 10 && seen.apart > 2);
    expect_at_most(0.7, seen.closest);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_entry_of_an_accepted_tile_is_within_its_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
