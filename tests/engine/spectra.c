#include "tests/engine/spectra.h"

#include <complex.h>
#include <stdio.h>

#include "emu/model.h"
#include "emu/routines/views.h"
#include "tests/engine/problem.h"

typedef long double complex wide;

static const double U = 0x1p-53;

// Nearly: the sum of three uniform numbers.
static double gaussian(uint64_t *random) {
    double sum = 0;
    for (int i = 0; i < 3; i++) sum += (double)(next_random(random) >> 11) * 0x1p-52 - 1;
    return sum;
}

static wide noise(const struct question *q, uint64_t *random) {
    const double re = gaussian(random);
    return q->is_complex ? re + I * gaussian(random) : re;
}

static bool has_given_spectrum(enum hard_matrix matrix) { return matrix >= EVEN_SPECTRUM && matrix <= RANK_THREE; }

static double given_value(const struct question *q, int i) {
    const double t = (double)i / q->order;
    switch (q->matrix) {
    case GEOMETRIC: return pow(1e-16, t);
    case GEOMETRIC_SIGNED: return pow(1e-16, t) * (i % 2 ? -1 : 1);
    case ONE_LARGE: return i ? 1e-9 * t : 1;
    case PROJECTOR: return 3 * i < q->order;
    case CLOSE_PAIRS: return (i - i % 2 + i % 2 * pow(1e-16, 1 - t)) / q->order;
    case ULPS_APART: return 1 + 8 * U * i;
    case RANK_THREE: return i < 3 ? i + 1 : 0;
    default: return t;
    }
}

static double torus_entry(int order, int i, int j) {
    const int side = (int)sqrt(order);
    const int across = abs(i % side - j % side);
    const int down = abs(i / side - j / side);
    if (i >= side * side) return 0;
    return i == j ? 4 : -(min_int(across, side - across) + min_int(down, side - down) == 1);
}

// For i >= j.
static wide entry_for(const struct question *q, int i, int j, uint64_t *random) {
    enum { GLUED_ORDER = 21 };
    const int n = q->order;
    const double apart = (double)(i - j) / n;
    const wide x = noise(q, random);
    if (has_given_spectrum(q->matrix)) return i == j ? given_value(q, i) : 0;
    switch (q->matrix) {
    case SHIFTED: return x / sqrt(n) + (i == j ? 1e6 : 0);
    case SMOOTH_KERNEL: return exp(-200 * apart * apart);
    case EXPONENTIAL_KERNEL: return exp(-10 * apart);
    case HILBERT: return 1.0 / (i + j + 1);
    case GRADED: return x * pow(1e-12, (double)(i + j) / n);
    case DECAYING: return x * exp(-2.0 * (i - j));
    case TORUS: return torus_entry(n, i, j);
    case WILKINSON: return i == j ? fabs(i - (n - 1) / 2.0) : i == j + 1;
    case GLUED_WILKINSON:
        return i == j ? abs(i % GLUED_ORDER - GLUED_ORDER / 2) : (i == j + 1) * (i % GLUED_ORDER ? 1 : 1e-8);
    case SECOND_DIFFERENCE: return i == j ? 2 : -(i == j + 1);
    case INTERLEAVED_BLOCKS: return i % 3 == j % 3 ? x : 0;
    case ALL_ONES: return 1;
    case COMPLETE_GRAPH: return i == j ? n - 1 : -1;
    case IDENTITY: return i == j;
    case NEARLY_IDENTITY: return i == j ? -1 : x * 1e-305;
    case NOTHING: return 0;
    case HUGE_ENTRIES: return x * 1e300;
    case TINY_ENTRIES: return x * 1e-300;
    default: return x;
    }
}

// The lower triangle of A becomes that of H A H, for a random reflector H = I - 2 v v'.
static void scramble(const struct question *q, wide *a, uint64_t *random) {
    const ptrdiff_t n = q->order;
    wide *v = calloc(2 * n, sizeof *v);
    wide *w = v + n;
    long double square = 0;
    wide vav = 0;
    for (int i = 0; i < n; i++) v[i] = noise(q, random);
    for (int i = 0; i < n; i++) square += creall(v[i] * conjl(v[i]));
    for (int i = 0; i < n; i++) v[i] /= sqrtl(square);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) w[i] += (i >= j ? a[i + j * n] : conjl(a[j + i * n])) * v[j];
    for (int i = 0; i < n; i++) vav += conjl(v[i]) * w[i];
    for (int i = 0; i < n; i++) w[i] = 2 * (w[i] - creall(vav) * v[i]);
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++) a[i + j * n] -= w[i] * conjl(v[j]) + v[i] * conjl(w[j]);
    free(v);
}

static void fill(const struct question *q, const struct sunzi_view *x, int member, bool is_b) {
    enum { REFLECTIONS = 6 };
    const ptrdiff_t n = q->order;
    uint64_t random = 1 + 2 * member + is_b;
    wide *a = calloc(n * n, sizeof *a);
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++)
            a[i + j * n] = is_b ? noise(q, &random) / (8 * sqrt(q->order)) + (i == j) : entry_for(q, i, j, &random);
    for (int i = 0; i < REFLECTIONS && !is_b && has_given_spectrum(q->matrix); i++) scramble(q, a, &random);
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++) {
            const wide z = q->upper ? conjl(a[i + j * n]) : a[i + j * n];
            const struct value stored = {(double)creall(z), i == j ? NAN : (double)cimagl(z)};
            write_view(x, member, q->upper ? j : i, q->upper ? i : j, stored);
        }
    free(a);
}

// Each column has one entry of padding.
static int64_t matrix_entries(const struct question *q) { return (int64_t)(q->order + 1) * q->order; }
static int64_t doubles_of_batch(const struct question *q) { return matrix_entries(q) * q->batch << q->is_complex; }
static int64_t doubles_before_a(const struct question *q) { return (int64_t)(q->order + 1) * q->batch * 2; }

struct sunzi_request eigen_request(struct eigenproblem *problem, const double *memory) {
    const struct question *q = &problem->question;
    const struct sunzi_matrix column = {memory + q->batch, 1, q->order, .batch_stride = q->order};
    const struct sunzi_matrix square = {memory + doubles_before_a(q),
                                        1,
                                        q->order + 1,
                                        .batch_stride = matrix_entries(q),
                                        .structure = q->is_complex ? SUNZI_HERMITIAN : SUNZI_SYMMETRIC,
                                        .stored = q->upper ? SUNZI_UPPER : SUNZI_LOWER};
    struct sunzi_system system = {.a = {square, q->order, q->order, q->batch, q->is_complex},
                                  .info = (int32_t *)memory,
                                  .info_count = q->batch,
                                  .values = {column, q->order, 1, q->batch, false},
                                  .range = q->range,
                                  .pencil = q->pencil,
                                  .wants_vectors = !q->values_only,
                                  .findings = &problem->findings};
    if (q->pencil) {
        system.b = system.a;
        system.b.at.data = memory + doubles_before_a(q) + doubles_of_batch(q);
    }
    return (struct sunzi_request){q->pencil ? SUNZI_EIGEN_PENCIL : SUNZI_EIGEN, .system = system};
}

struct eigenproblem make_eigenproblem(struct question q) {
    q.batch = max_int(q.batch, 1);
    struct eigenproblem problem = {q, .doubles = doubles_before_a(&q) + doubles_of_batch(&q) * (q.pencil ? 2 : 1)};
    problem.memory = malloc(problem.doubles * sizeof(double));
    problem.before = malloc(problem.doubles * sizeof(double));
    memset(problem.memory, -1, problem.doubles * sizeof(double));
    const struct sunzi_system system = eigen_request(&problem, problem.memory).system;
    for (int member = 0; member < q.batch; member++) {
        fill(&q, &system.a, member, false);
        if (q.pencil) fill(&q, &system.b, member, true);
    }
    memcpy(problem.before, problem.memory, problem.doubles * sizeof(double));
    return problem;
}

void free_eigenproblem(struct eigenproblem *problem) {
    free(problem->memory);
    free(problem->before);
}

enum sunzi_status model_eigenproblem(struct eigenproblem *problem, const struct sunzi_tuning *tuning) {
    const struct sunzi_request request = eigen_request(problem, problem->memory);
    struct sunzi_outcome outcome;
    return sunzi_model(&request, tuning, &outcome);
}

// A dense copy, by rows.
static wide *widened(struct sunzi_view x, int member) {
    wide *copy = calloc(x.rows * x.columns + 1, sizeof *copy);
    for (int i = 0; i < x.rows; i++)
        for (int j = 0; j < x.columns; j++) {
            const struct value entry = read_view(&x, member, i, j);
            copy[i * x.columns + j] = CMPLXL(entry.re, entry.im);
        }
    return copy;
}

// y = A x, for an A of `rows` by n. It returns y.
static const wide *apply(const wide *a, ptrdiff_t rows, ptrdiff_t n, const wide *x, wide *y) {
    for (int i = 0; i < rows; i++) {
        long double re = 0;
        long double im = 0;
        for (const wide *p = a + i * n, *q = x; q < x + n; p++, q++) {
            re += creall(*p) * creall(*q) - cimagl(*p) * cimagl(*q);
            im += creall(*p) * cimagl(*q) + cimagl(*p) * creall(*q);
        }
        y[i] = CMPLXL(re, im);
    }
    return y;
}

// x becomes (L L')^-1 x.
static void solve_with(const wide *l, ptrdiff_t n, wide *x) {
    for (ptrdiff_t i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) x[i] -= l[i * n + j] * x[j];
        x[i] /= l[i * n + i];
    }
    for (ptrdiff_t i = n - 1; i >= 0; i--) {
        for (ptrdiff_t j = i + 1; j < n; j++) x[i] -= conjl(l[j * n + i]) * x[j];
        x[i] /= l[i * n + i];
    }
}

// The larger of `worst` and |x - factor y| / unit. NaN stays.
static double worse(double worst, const wide *x, long double factor, const wide *y, ptrdiff_t n, long double unit) {
    long double sum = 0;
    for (int i = 0; i < n; i++) sum += creall((x[i] - factor * y[i]) * conjl(x[i] - factor * y[i]));
    const double error = sum == 0 ? 0 : (double)(sqrtl(sum) / unit);
    return error > worst || isnan(error) ? error : worst;
}

static void add_errors(struct eigen_errors *worst, struct eigenproblem *problem, int member, double norm) {
    const struct question *q = &problem->question;
    const struct sunzi_system given = eigen_request(problem, problem->before).system;
    const struct sunzi_system solved = eigen_request(problem, problem->memory).system;
    const ptrdiff_t n = q->order;
    const ptrdiff_t count = problem->findings.count;
    const struct sunzi_view vectors = some_columns(general(solved.a), interval(0, count));
    wide *a = widened(given.a, member);
    wide *b = widened(given.b, member);
    wide *l = widened(lower(q->upper ? adjoint(solved.b) : solved.b), member);
    wide *columns = widened(transposed(vectors), member);
    wide *conjugates = widened(adjoint(vectors), member);
    wide *spare = calloc(3 * n, sizeof *spare);
    for (int j = 0; j < count; j++) {
        const wide *x = columns + j * n;
        const wide *bx = q->pencil ? apply(b, n, n, x, spare) : x;
        const wide *left = apply(a, n, n, q->pencil == SUNZI_ABX_IS_LX ? bx : x, spare + n);
        if (q->pencil == SUNZI_BAX_IS_LX) left = apply(b, n, n, left, spare + 2 * n);
        const double value = read_view(&solved.values, member, j, 0).re;
        worst->residual =
            worse(worst->residual, left, value, q->pencil == SUNZI_AX_IS_LBX ? bx : x, n, (long double)norm * U);
        if (q->pencil == SUNZI_BAX_IS_LX) solve_with(l, n, memcpy(spare, x, n * sizeof *x));
        apply(conjugates, count, n, bx, spare + n);
        spare[n + j] -= 1;
        worst->orthogonality = worse(worst->orthogonality, spare + n, 0, spare + n, count, U);
    }
    wide *const all[] = {a, b, l, columns, conjugates, spare};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) free(all[i]);
}

struct eigen_errors errors_of(struct eigenproblem *problem, double norm) {
    struct eigen_errors worst = {0, 0};
    for (int member = 0; member < problem->question.batch; member++) add_errors(&worst, problem, member, norm);
    return worst;
}

const char *question_text(const struct question *q) {
#define NAME_OF(name) #name,
    static const char *const names[] = {EACH_HARD_MATRIX(NAME_OF)};
    static char text[128];
    snprintf(text, sizeof text, "%s %c%d %s, batch %d, range %d, pencil %d%s", names[q->matrix],
             q->is_complex ? 'z' : 'd', q->order, q->upper ? "upper" : "lower", q->batch, q->range.kind, q->pencil,
             q->values_only ? ", values only" : "");
    return text;
}
