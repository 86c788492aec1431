#include "emu/self_test/cases.h"

#include <sys/param.h>

#include "emu/routines/actions.h"
#include "emu/routines/views.h"

static const struct test_case lines[] = {
#define CASE(title, operation, content, rows, columns, depth, how, ...)                                                \
    {title, SUNZI_##operation, CONTENT_##content, rows, columns, depth, .method = SUNZI_##how, __VA_ARGS__},
#include "emu/self_test/cases.def"
};

static int types_of(const struct test_case *line) { return line->is_only_real ? 1 : 2; }

int sunzi_case_count(void) {
    int count = 0;
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) count += types_of(&lines[i]);
    return count;
}

struct test_case sunzi_case(int number) {
    const struct test_case *line = lines;
    for (; number >= types_of(line); line++) number -= types_of(line);
    struct test_case c = *line;
    c.is_complex = number;
    return c;
}

// The planner is told of a small card with slow tensor cores and fast memory, on which even small products are worth
// slicing and splitting ahead. A real card of any size runs such a plan, since no block waits for one that is not
// running.
struct sunzi_tuning sunzi_case_tuning(const struct test_case *c, int sm) {
    enum { FP64_BITS = 53, SLOW_FP64_BREAK_EVEN = 400, MULTIPROCESSORS = 32 };
    return (struct sunzi_tuning){.precision = c->precision ? c->precision : FP64_BITS,
                                 .break_even = SLOW_FP64_BREAK_EVEN,
                                 .max_moduli = c->max_moduli,
                                 .method = c->method,
                                 .acts_large = c->acts_large,
                                 .rates = {sm, MULTIPROCESSORS, .fp64 = 1e11, .int8 = 1e13, .bandwidth = 1e13}};
}

static void *take_bytes(struct posed_case *posed, size_t bytes) {
    const uintptr_t start = (uintptr_t)posed->memory + posed->bytes;
    posed->bytes += sunzi_aligned(bytes);
    return (void *)start;
}

static struct sunzi_view take_view(struct posed_case *posed, int64_t rows, int64_t columns, bool is_complex) {
    const void *data = take_bytes(posed, (size_t)(rows * columns) * (sizeof(double) << is_complex));
    return (struct sunzi_view){{.data = data, .row_stride = 1, .column_stride = rows}, rows, columns, 1, is_complex};
}

static struct sunzi_view take_operand(struct posed_case *posed, const struct test_case *c, int rows, int columns) {
    return c->transposes ? transposed(take_view(posed, columns, rows, c->is_complex))
                         : take_view(posed, rows, columns, c->is_complex);
}

static struct sunzi_view structured(struct sunzi_view a, const struct test_case *c) {
    return c->structure ? with_structure(a, c->structure, SUNZI_LOWER) : a;
}

static void pose_product(struct posed_case *posed, const struct test_case *c) {
    struct sunzi_product *p = &posed->product;
    *p = (struct sunzi_product){c->rows, c->columns, c->depth, .batch = 1, .is_complex = c->is_complex};
    p->a = structured(take_operand(posed, c, c->rows, c->depth), c).at;
    p->b = take_operand(posed, c, c->depth, c->columns).at;
    p->c = p->d = take_view(posed, c->rows, c->columns, c->is_complex).at;
    p->alpha = (struct sunzi_scalar){.value = {1.5, c->is_complex ? -0.25 : 0}};
    p->beta = (struct sunzi_scalar){.value = {-0.75, c->is_complex ? 0.5 : 0}};
    posed->request.products = p;
    posed->request.count = 1;
}

static void pose_system(struct posed_case *posed, const struct test_case *c) {
    struct sunzi_system *s = &posed->request.system;
    const int order = MIN(c->rows, c->columns);
    s->a = structured(take_view(posed, c->rows, c->columns, c->is_complex), c);
    s->info = take_bytes(posed, sizeof *s->info);
    s->info_count = 1;
    if (c->operation == SUNZI_LU)
        s->pivots = (struct sunzi_pivots){take_bytes(posed, order * sizeof(int32_t)), .count = order};
    if (c->operation == SUNZI_QR) s->tau = take_view(posed, order, 1, c->is_complex);
    if (!sunzi_looks_at_data(c->operation)) return;
    s->values = take_view(posed, order, 1, false);
    s->findings = &posed->findings;
    s->wants_vectors = c->operation == SUNZI_EIGEN;
    if (c->operation != SUNZI_SVD) return;
    s->u = take_view(posed, c->rows, order, c->is_complex);
    s->v = take_view(posed, c->columns, order, c->is_complex);
}

enum { OWN_KEY = 1, HOLDERS_KEY };

void sunzi_pose_case(struct posed_case *posed, const struct test_case *c, void *memory) {
    *posed = (struct posed_case){.request.operation = c->operation, .memory = memory};
    if (c->gives_way)
        posed->turn = (struct turn){take_bytes(posed, sizeof *posed->turn.lock), OWN_KEY, .may_give_way = true};
    if (sunzi_is_on_system(c->operation))
        pose_system(posed, c);
    else
        pose_product(posed, c);
}

static uint64_t draw(uint64_t *state) { return *state = sunzi_stir(*state, 0x9e3779b97f4a7c15U); }

// From -1 to 1, with 53 random bits.
static double uniform(uint64_t *state) {
    enum { SPARE_BITS = 10 };
    return (double)((int64_t)draw(state) >> SPARE_BITS) * 0x1p-53;
}

// An entry of A, or with `side` 1 of B's transpose.
static double entry_for(const struct test_case *c, int side, int line, int position, uint64_t *state) {
    enum { TAIL_OCTAVES = 24, SPIKE_GAP = 397, SPIKE_OCTAVES = 200, GRADES = 90, INTEGERS = 255 };
    enum { STEEP_OCTAVES = 6, MOST_DECAY = 400, NOISE_OCTAVES = 56 };
    const double x = uniform(state);
    const int distance = abs(line - position);
    const bool is_spike = (line * c->rows + side) % SPIKE_GAP == position && line % 2;
    switch (c->content) {
    case CONTENT_HEAVY_TAILS: return x * power_of_two((int)(draw(state) % TAIL_OCTAVES));
    case CONTENT_SPIKY: return is_spike ? x * power_of_two(SPIKE_OCTAVES) : x;
    case CONTENT_GRADED: return x * power_of_two(side ? position % GRADES : -(position % GRADES));
    case CONTENT_DECAYING: return side ? x : x * power_of_two(-MIN(distance, MOST_DECAY));
    case CONTENT_STEEP: return x * power_of_two(-MIN(STEEP_OCTAVES * distance, MOST_DECAY));
    case CONTENT_NOISY_ZEROS: return distance % 2 ? x * power_of_two(-NOISE_OCTAVES) : x;
    case CONTENT_CHEQUERED: return distance % 2 ? x * power_of_two(-MOST_DECAY) : x;
    case CONTENT_INTEGERS: return (double)(1 + draw(state) % INTEGERS);
    case CONTENT_DEFINITE: return line == position ? x + 2 * c->rows : x;
    case CONTENT_COVARIANCE:
        return 1 + (line == position ? 1 : x * power_of_two(-(int)(draw(state) % TAIL_OCTAVES)) / c->rows) * 0x1p-20;
    case CONTENT_ONES: return 1;
    default: return x;
    }
}

static void fill_side(struct sunzi_view x, const struct test_case *c, int side, uint64_t *state) {
    const int parts = parts_of_view(&x);
    for (int position = 0; position < x.columns; position++)
        for (int line = 0; line < x.rows; line++) {
            double *entry = entry_of(&x.at, parts, member_of(&x.at, parts, 0), line, position);
            for (int part = 0; part < parts; part++) entry[part] = entry_for(c, side, line, position, state);
        }
}

// What is only written starts as noise too, so that a missing store shows.
void sunzi_fill_case(const struct posed_case *posed, const struct test_case *c) {
    uint64_t state = 1;
    for (size_t i = 0; i < posed->bytes / sizeof(double); i++) ((double *)posed->memory)[i] = uniform(&state);
    if (c->gives_way) {
        memset(posed->turn.lock, 0, sizeof *posed->turn.lock);
        posed->turn.lock->holder = HOLDERS_KEY;
    }
    if (sunzi_is_on_system(c->operation)) {
        fill_side(posed->request.system.a, c, 0, &state);
        return;
    }
    const struct operands x = operands_of(&posed->product);
    fill_side(x.a, c, 0, &state);
    fill_side(transposed(x.b), c, 1, &state);
}

uint64_t sunzi_answer_of(const struct posed_case *posed, const void *results) {
    const struct sunzi_findings *found = &posed->findings;
    uint64_t digest = sunzi_stir(posed->bytes, found->verdict);
    digest = sunzi_stir(sunzi_stir(digest, double_bits(found->residual)), double_bits(found->orthogonality));
    for (size_t i = 0; i < posed->bytes / sizeof(double); i++) {
        const double x = ((const double *)results)[i];
        digest = sunzi_stir(digest, isnan(x) ? UINT64_MAX : double_bits(x));
    }
    return digest;
}
