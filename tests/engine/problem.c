#include "tests/engine/problem.h"

#include <stdlib.h>

#include "emu/model.h"
#include "ptx/math/result.h"

struct sunzi_tuning default_tuning(void) {
    return (struct sunzi_tuning){.precision = 53,
                                 .break_even = 400,
                                 .method = SUNZI_BY_RESIDUES,
                                 .rates = {90, 132, 2e12, 1.5e15, 3e12},
                                 .workspace = (size_t)8 << 30};
}

struct sunzi_tuning tuning_by(enum sunzi_method method) {
    struct sunzi_tuning tuning = default_tuning();
    tuning.method = method;
    return tuning;
}

struct sunzi_tuning fast_fp64_tuning(void) {
    struct sunzi_tuning tuning = default_tuning();
    tuning.break_even = 24;
    tuning.rates.fp64 = 6e13;
    return tuning;
}

double *entry(const struct sunzi_product *p, const struct sunzi_matrix *x, int member, int row, int column) {
    const int parts = 1 + p->is_complex;
    return entry_of(x, parts, member_of(x, parts, member), row, column);
}

// Until the memory exists, `data` holds an offset in bytes.
static struct sunzi_matrix lay_out(const struct recipe *r, uint64_t *random, int64_t rows, int64_t columns,
                                   size_t *used) {
    const int64_t parts = 1 + r->is_complex;
    const bool transposed = r->awkward && random_below(random, 2);
    const bool backward = r->awkward && !random_below(random, 6);
    const int64_t step = r->awkward && !random_below(random, 6) ? 2 : 1;
    const int64_t leading = (transposed ? columns : rows) * step + (r->awkward ? random_below(random, 4) : 0);
    struct sunzi_matrix x = {.row_stride = transposed ? leading : step,
                             .column_stride = transposed ? step : leading,
                             .batch_stride = leading * (transposed ? rows : columns),
                             .conjugate = r->awkward && random_below(random, 2)};
    *used += r->awkward ? random_below(random, 2) : 0;
    x.data = (void *)((*used + (backward ? (rows - 1) * x.row_stride * parts : 0)) * sizeof(double));
    x.row_stride *= backward ? -1 : 1;
    *used += (x.batch_stride * r->batch * parts + 3) / 2 * 2;
    return x;
}

static struct sunzi_product shifted(struct sunzi_product p, uintptr_t by) {
    struct sunzi_matrix *all[] = {&p.a, &p.b, &p.c, &p.d, &p.bias};
    for (int i = 0; i < 5; i++)
        if (all[i]->data) all[i]->data = (void *)((uintptr_t)all[i]->data + by);
    return p;
}

struct sunzi_product moved_product(const struct problem *problem, const void *memory) {
    return shifted(problem->product, (uintptr_t)memory - (uintptr_t)problem->memory);
}

static double *allocate(size_t doubles) {
    double *memory = malloc(doubles * sizeof *memory);
    if (!memory) abort();
    return memory;
}

struct problem copy_problem(const struct problem *problem) {
    double *memory = memcpy(allocate(problem->doubles), problem->memory, problem->doubles * sizeof *memory);
    return (struct problem){moved_product(problem, memory), memory, problem->doubles, problem->operation};
}

struct sunzi_request request_of(const struct problem *problem, const struct sunzi_product *product, void *memory) {
    if (!sunzi_is_on_system(problem->operation)) return (struct sunzi_request){problem->operation, product, .count = 1};
    struct sunzi_view a = {product->a, product->m, product->m, product->batch, product->is_complex};
    a.at.conjugate = false;
    return (struct sunzi_request){problem->operation, .system = {.a = a, .info = memory}};
}

struct sunzi_outcome run_model(struct problem *problem, const struct sunzi_tuning *tuning) {
    const struct sunzi_request request = request_of(problem, &problem->product, problem->memory);
    struct sunzi_outcome outcome;
    if (sunzi_model(&request, tuning, &outcome) != SUNZI_OK) abort();
    return outcome;
}

static void fill(const struct sunzi_product *p, const struct sunzi_matrix *x, double (*make)(const struct spot *),
                 struct spot s, int lines) {
    for (int member = 0; member < p->batch; member++)
        for (s.line = 0; s.line < lines; s.line++)
            for (s.position = 0; s.position < s.depth; s.position++)
                for (s.part = 0; s.part <= p->is_complex; s.part++)
                    entry(p, x, member, s.side ? s.position : s.line, s.side ? s.line : s.position)[s.part] = make(&s);
}

double *element(const struct problem *problem, int side, int line, int position) {
    const struct sunzi_product *p = &problem->product;
    return side ? entry(p, &p->b, 0, position, line) : entry(p, &p->a, 0, line, position);
}

void refill(const struct problem *problem, double (*make)(const struct spot *), uint64_t seed, int parameter) {
    const struct sunzi_product *p = &problem->product;
    for (int side = 0; side < 2; side++)
        fill(p, side ? &p->b : &p->a, make,
             (struct spot){side, .depth = (int)p->k, .random = &seed, .parameter = parameter},
             (int)(side ? p->n : p->m));
}

static bool is_stored(const struct sunzi_matrix *x, int row, int column, int part) {
    if (row != column) return in_triangle(x->stored, row, column);
    return x->structure != SUNZI_UNIT_TRIANGULAR && !(x->structure == SUNZI_HERMITIAN && part);
}

// Puts NaN where a square operand stores nothing. A `dominant` diagonal outweighs the rest of a normal row.
static void give_structure(const struct sunzi_product *p, const struct sunzi_matrix *x, bool dominant) {
    const int order = (int)p->k;
    for (int member = 0; member < p->batch; member++)
        for (int at = 0; at < order * order; at++) {
            const int row = at % order;
            const int column = at / order;
            double *parts = entry(p, x, member, row, column);
            for (int part = 0; part <= p->is_complex; part++) {
                if (dominant) parts[part] = row == column && !part ? 2 + fabs(parts[part]) : parts[part] / order;
                if (!is_stored(x, row, column, part)) parts[part] = NAN;
            }
        }
}

static struct sunzi_scalar random_scalar(uint64_t *random, int choices) {
    static const double values[][2] = {{1, 0}, {-1, 0}, {0.3, -1.7}, {0, 0}};
    const double *value = values[random_below(random, choices)];
    return (struct sunzi_scalar){.value = {value[0], value[1]}};
}

static void make_awkward(struct sunzi_product *p, const struct recipe *r, uint64_t *random, size_t *used) {
    p->alpha = random_scalar(random, 3);
    p->beta = random_scalar(random, 4);
    if (!random_below(random, 4)) p->d = lay_out(r, random, r->m, r->n, used);
    if (!random_below(random, 4) && r->operation == SUNZI_MULTIPLY && !r->in_place) {
        p->bias = lay_out(r, random, r->m, 1, used);
        p->bias.column_stride = 0;
    }
    const bool rank_2k = r->operation == SUNZI_RANK_2K;
    p->hermitian = r->is_complex && (r->twins || rank_2k) && r->triangle && random_below(random, 2);
    p->beta.is_real = p->hermitian;
    p->alpha.is_real = p->hermitian && !rank_2k;
    if (p->hermitian) p->b.conjugate = !p->a.conjugate;
}

struct problem make_problem(struct recipe r) {
    const bool cholesky = r.operation == SUNZI_CHOLESKY;
    const bool solves = r.operation == SUNZI_SOLVE;
    r.batch += !r.batch;
    uint64_t random = r.seed;
    size_t used = 2;
    struct sunzi_product p = {
        r.m, r.n, r.k, r.batch, .alpha = {.value = {1}}, .triangle = r.triangle, .is_complex = r.is_complex};
    p.a = lay_out(&r, &random, r.m, r.k, &used);
    p.b = r.twins ? transposed_view(p.a) : lay_out(&r, &random, r.k, r.n, &used);
    p.d = p.c = lay_out(&r, &random, r.m, r.n, &used);
    if (r.awkward) make_awkward(&p, &r, &random, &used);
    struct sunzi_matrix *structured = r.structured_side ? &p.b : &p.a;
    struct sunzi_matrix *general = r.structured_side ? &p.a : &p.b;
    if (r.in_place || solves || cholesky) {
        general->conjugate = false;
        p.c = p.d = cholesky ? p.a : *general;
        p.beta = (struct sunzi_scalar){0};
    }
    structured->structure = cholesky ? SUNZI_HERMITIAN : r.structure;
    structured->stored = cholesky ? r.triangle : r.stored;

    double *memory = memset(allocate(used), 0xff, used * sizeof *memory);
    p = shifted(p, (uintptr_t)memory);
    fill(&p, &p.a, family_named(r.family)->entry, (struct spot){.side = 0, .depth = r.k, .random = &random}, r.m);
    if (!r.twins)
        fill(&p, &p.b, family_named(r.family)->entry, (struct spot){.side = 1, .depth = r.k, .random = &random}, r.n);
    if (p.beta.value[0])
        fill(&p, &p.c, family_named("normal")->entry, (struct spot){.depth = r.n, .random = &random}, r.m);
    if (p.bias.data)
        fill(&p, &p.bias, family_named("normal")->entry, (struct spot){.depth = 1, .random = &random}, r.m);
    if (structured->structure) give_structure(&p, structured, solves || cholesky);
    return (struct problem){p, memory, used, r.operation};
}

void fill_with_covariance(const struct problem *problem, int octaves) {
    enum { PLACES = 1 << 20 };
    const double LENGTHS = 20; // of correlation, along the line
    const double NOISE = 1e-6;
    const struct sunzi_product *p = &problem->product;
    for (int row = 0; row < p->m; row++)
        for (int column = 0; column < p->m; column++) {
            if (!in_triangle(p->triangle, row, column)) continue;
            uint64_t keys[2] = {row, column};
            const int apart = random_below(&keys[0], PLACES) - random_below(&keys[1], PLACES);
            const int exponent = random_below(&keys[0], octaves + 1) + random_below(&keys[1], octaves + 1);
            const double r = LENGTHS * abs(apart) / PLACES;
            const double size = ldexp((1 + r + r * r / 3) * exp(-r) + (row == column) * NOISE, exponent);
            double *at = entry(p, &p->d, 0, row, column);
            at[0] = p->is_complex ? size * cos(row - column) : size;
            if (p->is_complex) at[1] = size * sin(row - column);
        }
}
