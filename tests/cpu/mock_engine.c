// The engine's interface on the mock's streams. Predictions are the real engine's.
#include <complex.h>
#include <stdlib.h>

#include "emu/model.h"
#include "ptx/base/view.h"
#include "tests/cpu/mock.h"

const struct sunzi_device *sunzi_device_at(int ordinal) {
#define CARD(n)                                                                                                        \
    { n, 89, 24, 2460000, 8501000, 128, 64, (size_t)8 << 30, .name = "NVIDIA GeForce RTX 4060" }
    static const struct sunzi_device cards[] = {CARD(0), CARD(1), CARD(2), CARD(3)};
    return sunzi_driver() && ordinal < mock.cards ? &cards[ordinal] : NULL;
}

const struct sunzi_device *sunzi_device_current(void) { return sunzi_device_at(0); }

enum sunzi_status sunzi_load_kernels(const struct sunzi_device *device) { return device ? SUNZI_OK : SUNZI_NO_DRIVER; }

const char *sunzi_load_failure(void) {
    const char *wrong = getenv("MOCK_WRONG_KERNELS");
    return wrong ? wrong : getenv("MOCK_LOAD_FAILURE");
}

enum sunzi_status sunzi_self_test(const struct sunzi_device *device, const char **last_case) {
    *last_case = NULL;
    return getenv("MOCK_WRONG_KERNELS") ? SUNZI_WRONG_KERNELS : sunzi_load_kernels(device);
}

static double complex *new_matrix(const struct sunzi_product *p) {
    return calloc((size_t)(p->m * p->n), sizeof(double complex));
}

static double complex operand(const struct sunzi_product *p, const struct sunzi_matrix *x, int row, int column) {
    const struct value v = read_operand(x, 1 + p->is_complex, member_of(x, 1 + p->is_complex, 0), row, column);
    return CMPLX(v.re, v.im);
}

static double complex scalar(const struct sunzi_scalar *s) { return CMPLX(s->value[0], s->is_real ? 0 : s->value[1]); }

static double complex dot(const struct sunzi_product *p, int row, int column) {
    double complex sum = 0;
    for (int l = 0; l < p->k; l++) sum += operand(p, &p->a, row, l) * operand(p, &p->b, l, column);
    return sum;
}

static void multiply(const struct sunzi_product *p, bool is_rank_2k, double complex *result) {
    for (int j = 0; j < p->n; j++) {
        for (int i = 0; i < p->m; i++) {
            if (!in_triangle(p->triangle, i, j)) continue;
            const bool is_real = p->hermitian && i == j;
            double complex x = scalar(&p->alpha) * dot(p, i, j);
            const double complex mirror = is_rank_2k ? scalar(&p->alpha) * dot(p, j, i) : 0;
            x += p->hermitian ? conj(mirror) : mirror;
            if (scalar(&p->beta) != 0)
                x += scalar(&p->beta) * (is_real ? creal(operand(p, &p->c, i, j)) : operand(p, &p->c, i, j));
            result[i + j * p->m] = is_real ? creal(x) : x;
        }
    }
}

// Along each line of the right-hand sides, by substitution.
static void solve(const struct sunzi_product *p, double complex *result) {
    const bool left = is_triangular(&p->a);
    const struct sunzi_matrix t = left ? p->a : transposed_view(p->b);
    const int64_t step = left ? 1 : p->m;
    for (int line = 0; line < (left ? p->n : p->m); line++) {
        double complex *x = result + (left ? line * p->m : line);
        for (int count = 0; count < p->k; count++) {
            const int i = t.stored == SUNZI_LOWER ? count : (int)p->k - 1 - count;
            double complex rest = scalar(&p->alpha) * operand(p, &p->c, left ? i : line, left ? line : i);
            for (int l = 0; l < p->k; l++) rest -= operand(p, &t, i, l) * x[l * step];
            x[i * step] = rest / operand(p, &t, i, i);
        }
    }
}

static void compute(enum sunzi_operation operation, const struct sunzi_product *p) {
    const int parts = 1 + p->is_complex;
    double complex *result = new_matrix(p);
    if (operation == SUNZI_SOLVE)
        solve(p, result);
    else
        multiply(p, operation == SUNZI_RANK_2K, result);
    for (int j = 0; j < p->n; j++) {
        for (int i = 0; i < p->m; i++) {
            if (!in_triangle(p->triangle, i, j)) continue;
            double *entry = entry_of(&p->d, parts, member_of(&p->d, parts, 0), i, j);
            entry[0] = creal(result[i + j * p->m]);
            if (p->is_complex) entry[1] = cimag(result[i + j * p->m]);
        }
    }
    free(result);
}

struct sunzi_ticket {
    struct sunzi_progress progress;
};

struct launch {
    enum sunzi_operation operation;
    struct sunzi_product product;
    struct sunzi_tuning tuning;
    struct sunzi_ticket *ticket;
    struct sunzi_system system;
    enum sunzi_status *status; // for an operation that looks at its data, which the caller waits for
};

static void require_on_card(const struct sunzi_product *p, const struct sunzi_matrix *x, int64_t rows,
                            int64_t columns) {
    const int64_t elements = (rows - 1) * x->row_stride + (columns - 1) * x->column_stride + 1;
    mock_require_on_card(x->data, (size_t)elements * (sizeof(double) << p->is_complex));
}

static void run_launch(void *data, bool goes_wrong) {
    struct launch *launch = data;
    const struct sunzi_product *p = &launch->product;
    require_on_card(p, &p->a, p->m, p->k);
    require_on_card(p, &p->b, p->k, p->n);
    require_on_card(p, &p->d, p->m, p->n);
    struct sunzi_outcome outcome = {
        .runs = 1, .terms = (uint64_t)(p->m * p->n * p->k), .error = launch->tuning.verify ? 0.5 : -1, .moduli = 14};
    if (launch->tuning.method == SUNZI_IN_FP64) outcome.fp64_terms = outcome.terms;
    if (!goes_wrong && mock.uses_model)
        sunzi_model(&(struct sunzi_request){.operation = launch->operation, .products = p, .count = 1}, &launch->tuning,
                    &outcome);
    else if (!goes_wrong)
        compute(launch->operation, p);
    if (launch->ticket) launch->ticket->progress = (struct sunzi_progress){.outcome = outcome, .final = true};
    free(launch);
}

static void require_view_on_card(const struct sunzi_view *x) {
    if (!x->rows || !x->columns) return;
    require_on_card(&(struct sunzi_product){.is_complex = x->is_complex}, &x->at, x->rows, x->columns);
}

// By the C model, whose products are plain ones in FP64 unless the test wants the emulation's bits.
static void run_system(void *data, bool goes_wrong) {
    struct launch *launch = data;
    const struct sunzi_system *s = &launch->system;
    const struct sunzi_view *const views[] = {&s->a, &s->b, &s->tau, &s->values, &s->u, &s->v};
    for (size_t i = 0; i < sizeof views / sizeof(void *); i++) require_view_on_card(views[i]);
    if (s->pivots.rows)
        mock_require_on_card(s->pivots.rows, (size_t)s->pivots.count * (sizeof(int32_t) << s->pivots.is_wide));
    if (s->info) mock_require_on_card(s->info, sizeof *s->info);
    struct sunzi_outcome outcome = {.runs = 1, .error = -1};
    enum sunzi_status status = SUNZI_DRIVER_ERROR;
    if (!mock.uses_model) launch->tuning.method = SUNZI_IN_FP64;
    if (!goes_wrong)
        status = sunzi_model(&(struct sunzi_request){launch->operation, .system = *s}, &launch->tuning, &outcome);
    if (launch->status) *launch->status = status;
    if (launch->ticket) launch->ticket->progress = (struct sunzi_progress){.outcome = outcome, .final = true};
    free(launch);
}

enum sunzi_status sunzi_run(const struct sunzi_request *request, const struct sunzi_tuning *tuning, void *stream,
                            struct sunzi_ticket **ticket) {
    if (getenv("MOCK_LOAD_FAILURE")) return SUNZI_NO_KERNEL;
    if (tuning->needs_self_test && getenv("MOCK_WRONG_KERNELS")) return SUNZI_WRONG_KERNELS;
    if (mock.on_product) mock.on_product();
    if (++mock.products == mock.fail_at_product) return SUNZI_BROKEN;
    struct launch *launch = malloc(sizeof *launch);
    struct sunzi_ticket *own = ticket ? calloc(1, sizeof *own) : NULL;
    const bool waits = sunzi_looks_at_data(request->operation);
    enum sunzi_status status = SUNZI_OK;
    *launch = (struct launch){request->operation, .tuning = *tuning, own, request->system, waits ? &status : NULL};
    if (request->count) launch->product = *request->products;
    // The ticket is handed out even after an error, when the launch may still be in its stream.
    CUresult result = mock_queue(stream, request->count ? run_launch : run_system, launch);
    if (waits && mock_driver()->cuStreamSynchronize(stream)) result = CUDA_ERROR_UNKNOWN;
    mock.tickets += own != NULL;
    if (ticket) *ticket = own;
    return result ? SUNZI_DRIVER_ERROR : status;
}

struct sunzi_progress sunzi_ticket_read(const struct sunzi_ticket *ticket) {
    return ticket->progress;
}

void sunzi_ticket_release(struct sunzi_ticket *ticket) {
    mock.tickets--;
    free(ticket);
}
