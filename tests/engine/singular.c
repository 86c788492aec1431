#include "tests/engine/singular.h"

#include <complex.h>
#include <stdio.h>

#include "emu/model.h"
#include "emu/routines/views.h"
#include "tests/engine/problem.h"

typedef long double complex wide;

static const double U = 0x1p-53;

// Its columns are contiguous.
struct wide_matrix {
    wide *at;
    ptrdiff_t rows, columns;
};

static struct wide_matrix wide_zeros(ptrdiff_t rows, ptrdiff_t columns) {
    return (struct wide_matrix){calloc(rows * columns + 1, sizeof(wide)), rows, columns};
}

static wide *column_of(struct wide_matrix x, ptrdiff_t column) { return x.at + column * x.rows; }

static struct wide_matrix widened(struct sunzi_view x, int member) {
    const struct wide_matrix copy = wide_zeros(x.rows, x.columns);
    for (int j = 0; j < x.columns; j++)
        for (int i = 0; i < x.rows; i++) {
            const struct value entry = read_view(&x, member, i, j);
            column_of(copy, j)[i] = CMPLXL(entry.re, entry.im);
        }
    return copy;
}

// x' y
static wide dot(const wide *x, const wide *y, ptrdiff_t count) {
    long double re = 0;
    long double im = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        re += creall(x[i]) * creall(y[i]) + cimagl(x[i]) * cimagl(y[i]);
        im += creall(x[i]) * cimagl(y[i]) - cimagl(x[i]) * creall(y[i]);
    }
    return CMPLXL(re, im);
}

static long double square_of(const wide *x, ptrdiff_t count) { return creall(dot(x, x, count)); }

// X' Y
static struct wide_matrix dots(struct wide_matrix x, struct wide_matrix y) {
    const struct wide_matrix all = wide_zeros(x.columns, y.columns);
    for (int j = 0; j < y.columns; j++)
        for (int i = 0; i < x.columns; i++) column_of(all, j)[i] = dot(column_of(x, i), column_of(y, j), x.rows);
    return all;
}

// Nearly normal: each part is the sum of three uniform numbers.
static wide noise(const struct svd_question *q, uint64_t *random) {
    double parts[2] = {0};
    for (int i = 0; i < 3 << q->is_complex; i++) parts[i / 3] += (double)(next_random(random) >> 11) * 0x1p-52 - 1;
    return CMPLXL(parts[0], parts[1]);
}

static bool has_given_values(enum svd_matrix matrix) { return matrix >= SVD_ORTHOGONAL && matrix <= SVD_RANK_THREE; }

// Before any reflection.
static wide entry_for(const struct svd_question *q, int i, int j, uint64_t *random) {
    enum { SHUFFLING_PRIME = 7919 };
    const int count = min_int(q->rows, q->columns);
    const double down = (double)i / q->rows;
    const double across = (double)j / q->columns;
    const double fall = pow(10, -q->decades);
    const wide x = noise(q, random);
    switch (q->matrix) {
    case SVD_ORTHOGONAL: return i == j;
    case SVD_GEOMETRIC: return i == j ? pow(1e-16, (double)i / count) : 0;
    case SVD_ONE_SMALL: return (i == j) * (i ? 1 : 1e-15);
    case SVD_RANK_THREE: return i == j && i < 3 ? i + 1 : 0;
    case SVD_ZERO_COLUMNS: return across < 0.7 ? x : 0;
    case SVD_HILBERT: return 1.0 / (i + j + 1);
    case SVD_SHIFT: return j == i + 1;
    case SVD_ONES: return 1;
    case SVD_ZERO: return 0;
    case SVD_TINY: return x * 1e-300;
    case SVD_HUGE: return x * 1e300;
    case SVD_GRADED_COLUMNS: return x * pow(fall, across);
    case SVD_GRADED_ROWS: return x * pow(fall, down);
    case SVD_GRADED_BOTH: return x * pow(fall, (down + across) / 2);
    case SVD_SHUFFLED_COLUMNS: return x * pow(fall, (double)(j * SHUFFLING_PRIME % q->columns) / q->columns);
    case SVD_TWO_SCALES: return j % 2 ? x : x * fall;
    case SVD_GRADED_DIAGONAL: return i == j ? x * pow(fall, across) : 0;
    default: return x;
    }
}

// Reflects each column, or each row, in one random mirror.
static void reflect(const struct svd_question *q, struct wide_matrix a, bool by_rows, uint64_t *random) {
    const ptrdiff_t count = by_rows ? a.rows : a.columns;
    const ptrdiff_t length = by_rows ? a.columns : a.rows;
    const ptrdiff_t step = by_rows ? a.rows : 1;
    wide *v = calloc(length, sizeof *v);
    for (int i = 0; i < length; i++) v[i] = noise(q, random);
    const long double square = square_of(v, length);
    for (ptrdiff_t j = 0; j < count; j++) {
        wide *line = by_rows ? a.at + j : column_of(a, j);
        wide sum = 0;
        for (int i = 0; i < length; i++) sum += conjl(v[i]) * line[i * step];
        for (int i = 0; i < length; i++) line[i * step] -= 2 * sum / square * v[i];
    }
    free(v);
}

static void fill(const struct svd_question *q, const struct sunzi_view *x, int member) {
    enum { REFLECTIONS = 16 };
    uint64_t random = 1 + member;
    const struct wide_matrix a = wide_zeros(q->rows, q->columns);
    for (int j = 0; j < a.columns; j++)
        for (int i = 0; i < a.rows; i++) column_of(a, j)[i] = entry_for(q, i, j, &random);
    for (int i = 0; i < REFLECTIONS && has_given_values(q->matrix); i++) reflect(q, a, i % 2, &random);
    for (int j = 0; j < a.columns; j++)
        for (int i = 0; i < a.rows; i++) {
            const wide entry = column_of(a, j)[i];
            write_view(x, member, i, j, (struct value){(double)creall(entry), (double)cimagl(entry)});
        }
    free(a.at);
}

// The next matrix after `*used` doubles. Each column has one entry of padding.
static struct sunzi_view next_matrix(const struct svd_question *q, const double *memory, size_t *used, int rows,
                                     int columns) {
    const int64_t entries = (int64_t)(rows + 1) * columns;
    const struct sunzi_matrix at = {(const double *)((uintptr_t)memory + *used * sizeof *memory), 1, rows + 1,
                                    .batch_stride = entries};
    *used += entries * q->batch << q->is_complex;
    return (struct sunzi_view){at, rows, columns, q->batch, q->is_complex};
}

static struct sunzi_system system_on(const struct svd_question *q, const double *memory, size_t *used) {
    const int count = min_int(q->rows, q->columns);
    const int u_columns = q->u == SVD_FULL ? q->rows : count;
    const int v_columns = q->v == SVD_FULL ? q->columns : count;
    struct sunzi_system s = {.info = (int32_t *)memory, .info_count = q->batch, .is_normwise = q->is_normwise};
    *used = (size_t)2 * q->batch;
    s.values = next_matrix(q, memory, used, count, 1);
    s.values.is_complex = false;
    s.a = next_matrix(q, memory, used, q->rows, q->columns);
    if (q->u <= SVD_FULL) s.u = next_matrix(q, memory, used, q->rows, u_columns);
    if (q->v <= SVD_FULL)
        s.v = q->stores_adjoint ? adjoint(next_matrix(q, memory, used, v_columns, q->columns))
                                : next_matrix(q, memory, used, q->columns, v_columns);
    if (q->u == SVD_OVER_A) s.u = some_columns(s.a, interval(0, count));
    if (q->v == SVD_OVER_A) s.v = adjoint(some_rows(s.a, interval(0, count)));
    return s;
}

struct sunzi_request svd_request(struct svd_problem *problem, const double *memory) {
    size_t used = 0;
    struct sunzi_request request = {SUNZI_SVD, .system = system_on(&problem->question, memory, &used)};
    request.system.findings = &problem->findings;
    return request;
}

struct svd_problem make_svd_problem(struct svd_question q) {
    q.batch = max_int(q.batch, 1);
    struct svd_problem problem = {.question = q};
    system_on(&q, NULL, &problem.doubles);
    problem.memory = malloc(problem.doubles * sizeof(double));
    problem.before = malloc(problem.doubles * sizeof(double));
    memset(problem.before, -1, problem.doubles * sizeof(double));
    const struct sunzi_view a = svd_request(&problem, problem.before).system.a;
    for (int member = 0; member < q.batch; member++) fill(&q, &a, member);
    return problem;
}

void free_svd_problem(struct svd_problem *problem) {
    free(problem->memory);
    free(problem->before);
}

enum sunzi_status model_svd(struct svd_problem *problem, const struct sunzi_tuning *tuning) {
    const struct sunzi_request request = svd_request(problem, problem->memory);
    struct sunzi_outcome outcome;
    memcpy(problem->memory, problem->before, problem->doubles * sizeof(double));
    return sunzi_model(&request, tuning, &outcome);
}

// NaN stays.
static double worse(double worst, long double error, long double unit) {
    const double ratio = error == 0 ? 0 : (double)(error / unit);
    return ratio > worst || isnan(ratio) ? ratio : worst;
}

// Of U against A' U = V S, or without V against A A' U = U S^2.
static void add_side(struct svd_errors *worst, const struct sunzi_system *s, int member) {
    if (!s->u.columns) return;
    const struct wide_matrix a = widened(s->a, member);
    const struct wide_matrix a_adjoint = widened(adjoint(s->a), member);
    const struct wide_matrix u = widened(s->u, member);
    const struct wide_matrix v = widened(s->v, member);
    const struct wide_matrix overlaps = dots(u, u);
    const struct wide_matrix once = dots(a, u);
    const struct wide_matrix twice = v.columns ? wide_zeros(0, 0) : dots(a_adjoint, once);
    const long double norm = read_view(&s->values, member, 0, 0).re;
    for (int j = 0; j < u.columns; j++) {
        const long double value = j < s->values.rows ? read_view(&s->values, member, j, 0).re : 0;
        const struct wide_matrix image = v.columns ? once : twice;
        wide *residual = column_of(image, j);
        for (int i = 0; i < image.rows && j < s->values.rows; i++)
            residual[i] -= v.columns ? value * column_of(v, j)[i] : value * value * column_of(u, j)[i];
        const long double unit = v.columns ? norm * U : 2 * norm * norm * U;
        worst->residual = worse(worst->residual, sqrtl(square_of(residual, image.rows)), unit);
        column_of(overlaps, j)[j] -= 1;
        worst->orthogonality = worse(worst->orthogonality, sqrtl(square_of(column_of(overlaps, j), u.columns)), U);
    }
    const struct wide_matrix all[] = {a, a_adjoint, u, v, overlaps, once, twice};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) free(all[i].at);
}

struct svd_errors svd_errors_of(struct svd_problem *problem) {
    struct sunzi_system s = svd_request(problem, problem->memory).system;
    s.a = svd_request(problem, problem->before).system.a;
    const struct sunzi_system mirrored = {adjoint(s.a), .values = s.values, .u = s.v, .v = s.u};
    struct svd_errors worst = {0, 0};
    for (int member = 0; member < problem->question.batch; member++) {
        add_side(&worst, &s, member);
        add_side(&worst, &mirrored, member);
    }
    return worst;
}

// Returns whether the two were short of orthogonal.
static bool rotate(wide *x, wide *y, ptrdiff_t count) {
    const long double xx = square_of(x, count);
    const long double yy = square_of(y, count);
    const wide xy = dot(x, y, count);
    const long double size = cabsl(xy);
    if (!(size > 0x1p-58L * sqrtl(xx) * sqrtl(yy))) return false;
    const long double cotangent = (yy - xx) / (2 * size);
    const long double tangent = copysignl(1, cotangent) / (fabsl(cotangent) + hypotl(1, cotangent));
    const long double cosine = 1 / hypotl(1, tangent);
    const wide sine = cosine * tangent * xy / size;
    for (ptrdiff_t i = 0; i < count; i++) {
        const wide old = x[i];
        x[i] = cosine * old - conjl(sine) * y[i];
        y[i] = sine * old + cosine * y[i];
    }
    return true;
}

static int descending(const void *x, const void *y) {
    const long double difference = *(const long double *)y - *(const long double *)x;
    return (difference > 0) - (difference < 0);
}

// By Hestenes's one-sided method.
static long double *true_values(struct sunzi_view given, int member) {
    enum { MOST_SWEEPS = 40 };
    const struct wide_matrix a = widened(given.rows < given.columns ? adjoint(given) : given, member);
    bool moved = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && moved; sweep++) {
        moved = false;
        for (int j = 0; j < a.columns; j++)
            for (int i = 0; i < j; i++) moved |= rotate(column_of(a, i), column_of(a, j), a.rows);
    }
    long double *values = calloc(a.columns + 1, sizeof *values);
    for (int j = 0; j < a.columns; j++) values[j] = sqrtl(square_of(column_of(a, j), a.rows));
    qsort(values, a.columns, sizeof *values, descending);
    free(a.at);
    return values;
}

double svd_value_error(struct svd_problem *problem, bool is_relative) {
    const struct sunzi_view found = svd_request(problem, problem->memory).system.values;
    double worst = 0;
    for (int member = 0; member < problem->question.batch; member++) {
        long double *values = true_values(svd_request(problem, problem->before).system.a, member);
        for (int i = 0; i < found.rows; i++)
            worst =
                worse(worst, fabsl(read_view(&found, member, i, 0).re - values[i]), values[is_relative ? i : 0] * U);
        free(values);
    }
    return worst;
}

const char *svd_text(const struct svd_question *q) {
    static char text[128];
    snprintf(text, sizeof text, "matrix %d, %c %d x %d, jobs %d and %d, %d decades, batch %d", q->matrix,
             q->is_complex ? 'z' : 'd', q->rows, q->columns, q->u, q->v, q->decades, q->batch);
    return text;
}
