// emu/engine.h on host memory, by the definitions in its headers, on a pretend RTX 4090.
#include "tests/shim/engine.h"

#include <complex.h>
#include <errno.h>
#include <stdlib.h>

#include "ptx/base/view.h"

enum { MOST_IN_FLIGHT = 1024 };

__attribute__((visibility("default"))) struct test_engine test_engine;

const struct sunzi_device *sunzi_device_current(void) {
    static const struct sunzi_device device = {
        .sm = 89, .fp32_per_fp64 = 64, .memory = (size_t)24 << 30, .name = "NVIDIA GeForce RTX 4090"};
    errno = ENODEV;
    return test_engine.no_device ? NULL : &device;
}

const char *sunzi_load_failure(void) { return test_engine.load_failure; }

int sunzi_usual_moduli(bool is_complex, int precision, int fixed_moduli) {
    return fixed_moduli ? fixed_moduli : (precision + 3) / 4 + is_complex;
}

double sunzi_int8_rate(const struct sunzi_tuning *tuning) { return tuning->rates.int8; }

// A system's A too is taken as a product here.
static struct sunzi_product product_in(const struct sunzi_request *request, int index) {
    if (request->count) return request->products[index];
    const struct sunzi_view *a = &request->system.a;
    struct sunzi_product p = {
        a->rows, a->rows, a->rows, a->members, .d = a->at, .triangle = a->at.stored, .is_complex = a->is_complex};
    p.d.structure = SUNZI_GENERAL;
    return p;
}

static int products_in(const struct sunzi_request *request) { return request->count ? request->count : 1; }

// A roofline: a fixed time, 14 INT8 products, and the operands' trips through memory.
struct sunzi_forecast sunzi_predict(const struct sunzi_request *request, const struct sunzi_tuning *tuning) {
    const double fixed_seconds = 50e-6, operations_a_term = 2 * 14, bytes_an_element = 44;
    struct sunzi_forecast forecast = {.status = SUNZI_OK, .seconds = fixed_seconds};
    for (int i = 0; i < products_in(request); i++) {
        const struct sunzi_product own = product_in(request, i), *p = &own;
        double m = (double)p->m, n = (double)p->n, k = (double)p->k;
        forecast.seconds += (double)p->batch * (operations_a_term * m * n * k / tuning->rates.int8 +
                                                bytes_an_element * (m + n) * k / tuning->rates.bandwidth);
    }
    return forecast;
}

// One member of a product.
struct member {
    const struct sunzi_product *p;
    int index, parts;
};

static double complex get(const struct member *t, const struct sunzi_matrix *x, int i, int j) {
    struct value v = read_operand(x, t->parts, member_of(x, t->parts, t->index), i, j);
    return CMPLX(v.re, v.im);
}

static void put(const struct member *t, const struct sunzi_matrix *x, int i, int j, double complex value) {
    double *entry = entry_of(x, t->parts, member_of(x, t->parts, t->index), i, j);
    entry[0] = creal(value);
    if (t->parts == 2) entry[1] = cimag(value);
}

static double complex scalar(const struct sunzi_product *p, const struct sunzi_scalar *s) {
    const double *value = s->device ? s->device : s->value;
    return CMPLX(value[0], p->is_complex && !s->is_real ? value[1] : 0);
}

static double complex scaled_product(const struct member *t, int i, int j) {
    double complex sum = 0;
    for (int l = 0; l < t->p->k; l++) sum += get(t, &t->p->a, i, l) * get(t, &t->p->b, l, j);
    return scalar(t->p, &t->p->alpha) * sum;
}

static double complex result_entry(const struct member *t, int i, int j, bool with_transpose) {
    const struct sunzi_product *p = t->p;
    double complex sum = scaled_product(t, i, j), beta = scalar(p, &p->beta);
    if (with_transpose) sum += p->hermitian ? conj(scaled_product(t, j, i)) : scaled_product(t, j, i);
    if (beta != 0) sum += beta * get(t, &p->c, i, j);
    if (p->bias.data) sum += get(t, &p->bias, i, j);
    return p->hermitian && i == j ? creal(sum) : sum;
}

// Nothing is written before all is read, since D may be an operand.
static void multiply(const struct member *t, bool with_transpose) {
    const struct sunzi_product *p = t->p;
    double complex *result = calloc((size_t)(p->m * p->n), sizeof *result);
    for (int j = 0; j < p->n; j++)
        for (int i = 0; i < p->m; i++)
            if (in_triangle(p->triangle, i, j)) result[i + j * p->m] = result_entry(t, i, j, with_transpose);
    for (int j = 0; j < p->n; j++)
        for (int i = 0; i < p->m; i++)
            if (in_triangle(p->triangle, i, j)) put(t, &p->d, i, j, result[i + j * p->m]);
    free(result);
}

// X B = C is B' X' = C'.
static void solve(const struct member *t) {
    const struct sunzi_product *p = t->p;
    bool left = is_triangular(&p->a);
    const struct sunzi_matrix *general = left ? &p->b : &p->a;
    if (!is_same_view(general, &p->c, p->batch) || !is_same_view(general, &p->d, p->batch)) abort();
    const struct sunzi_matrix a = left ? p->a : transposed_view(p->b), x = left ? p->d : transposed_view(p->d);
    const int order = (int)p->k;
    for (int j = 0; j < (left ? p->n : p->m); j++)
        for (int step = 0; step < order; step++) {
            int i = a.stored == SUNZI_LOWER ? step : order - 1 - step;
            struct span row = columns_of(&a, span_of(i, i + 1), order);
            double complex rest = scalar(p, &p->alpha) * get(t, &x, i, j);
            for (int l = row.first; l < row.end; l++)
                if (l != i) rest -= get(t, &a, i, l) * get(t, &x, l, j);
            put(t, &x, i, j, rest / get(t, &a, i, i));
        }
}

// Each column is scaled, and then taken off the rest.
static int factor(const struct member *t) {
    const struct sunzi_matrix a = t->p->triangle == SUNZI_LOWER ? t->p->d : transposed_view(t->p->d);
    const int order = (int)t->p->n;
    for (int l = 0; l < order; l++) {
        double pivot = creal(get(t, &a, l, l));
        if (!(pivot > 0)) return l + 1;
        for (int i = l; i < order; i++) put(t, &a, i, l, (i == l ? pivot : get(t, &a, i, l)) / sqrt(pivot));
        for (int j = l + 1; j < order; j++)
            for (int i = j; i < order; i++)
                put(t, &a, i, j, get(t, &a, i, j) - get(t, &a, i, l) * conj(get(t, &a, j, l)));
    }
    return 0;
}

static void compute(const struct sunzi_request *request) {
    for (int i = 0; i < products_in(request); i++) {
        const struct sunzi_product p = product_in(request, i);
        for (struct member t = {&p, 0, 1 + p.is_complex}; t.index < p.batch; t.index++) {
            if (request->operation == SUNZI_CHOLESKY)
                request->system.info[t.index] = factor(&t);
            else if (sunzi_is_on_system(request->operation))
                abort(); // model_engine.c computes the others
            else if (request->operation == SUNZI_SOLVE)
                solve(&t);
            else
                multiply(&t, request->operation == SUNZI_RANK_2K);
        }
    }
}

struct sunzi_ticket {
    struct sunzi_outcome one_run;
    bool captured;
};

enum sunzi_status sunzi_run(const struct sunzi_request *request, const struct sunzi_tuning *tuning, void *stream,
                            struct sunzi_ticket **ticket) {
    static atomic_flag noting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&noting)) continue;
    test_engine.request = *request;
    test_engine.product = product_in(request, products_in(request) - 1);
    test_engine.tuning = *tuning;
    test_engine.stream = stream;
    atomic_flag_clear(&noting);
    if (request->system.findings) *request->system.findings = test_engine.findings;
    if (test_engine.status != SUNZI_OK) return test_engine.status;
    int run = ++test_engine.runs;
    if (!test_engine.idle) compute(request);
    if (!ticket) return SUNZI_OK;
    bool verify = tuning->verify || (test_engine.capturing && tuning->verify_if_captured);
    static struct sunzi_ticket ring[MOST_IN_FLIGHT];
    *ticket = &ring[run % MOST_IN_FLIGHT];
    **ticket = (struct sunzi_ticket){{.terms = 100,
                                      .fp64_terms = test_engine.fp64_percent,
                                      .local_terms = test_engine.local_percent,
                                      .skipped_terms = test_engine.skipped_percent,
                                      .stage_ns = {1000000, 250000, [SUNZI_STAGES - 1] = 1000},
                                      .error = verify ? 3.0 / run : -1,
                                      .moduli = test_engine.fp64_percent < 100 ? 14 : 0},
                                     test_engine.capturing};
    test_engine.tickets++;
    return SUNZI_OK;
}

struct sunzi_progress sunzi_ticket_read(const struct sunzi_ticket *ticket) {
    struct sunzi_progress progress = {ticket->one_run, ticket->captured,
                                      ticket->captured ? test_engine.graph_gone : !test_engine.busy};
    int runs = ticket->captured ? test_engine.replays : progress.final;
    progress.outcome.runs = runs;
    progress.outcome.terms *= runs;
    progress.outcome.fp64_terms *= runs;
    progress.outcome.local_terms *= runs;
    progress.outcome.skipped_terms *= runs;
    for (int stage = 0; stage < SUNZI_STAGES; stage++) progress.outcome.stage_ns[stage] *= runs;
    return progress;
}

void sunzi_ticket_release(struct sunzi_ticket *ticket) {
    *ticket = (struct sunzi_ticket){.one_run.moduli = -1}; // so that a later read shows
    test_engine.tickets--;
}
