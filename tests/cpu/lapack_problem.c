#include "tests/cpu/lapack_problem.h"

#include <math.h>
#include <stdio.h>

#include "cpu/lapack/arguments.h"

enum { RUBBISH = 0x5a, PADDING = 2, SIDES = 2, SCALAR_BYTES = 16, WORK_LINES = 96, SPARE_WORK = 4608 };

static int64_t work_length(int64_t order) { return (8 * order + WORK_LINES) * order + SPARE_WORK; }
static bool is_work(int parameter) { return parameter >= P_WORK && parameter <= P_IWORK; }
static bool is_matrix(int parameter) {
    return parameter == P_A || parameter == P_B || parameter == P_Z || parameter == P_VT;
}

static size_t bytes_of(const struct lapack_problem *problem, int parameter) {
    if (is_work(parameter)) return (size_t)work_length(problem->order) * SCALAR_BYTES;
    if (is_matrix(parameter)) return (size_t)(problem->ld * problem->order) * SCALAR_BYTES;
    return (size_t)(parameter < P_A ? 1 : problem->ld) * SCALAR_BYTES;
}

static size_t offset_of(const struct lapack_problem *problem, int parameter) {
    size_t offset = 0;
    for (int before = 0; before < parameter; before++) offset += bytes_of(problem, before);
    return offset;
}

void *argument(const struct lapack_problem *problem, enum cpu_parameter parameter) {
    return problem->memory + offset_of(problem, (int)parameter);
}

static struct cpu_lapack call_of(const struct lapack_problem *problem) {
    return (struct cpu_lapack){.shape.routine = problem->entry->routine, .bits = problem->bits};
}

int64_t integer_at(const struct lapack_problem *problem, enum cpu_parameter parameter, int64_t index) {
    const struct cpu_lapack call = call_of(problem);
    return cpu_get_integer(&call, argument(problem, parameter), index);
}

void set_integer(const struct lapack_problem *problem, enum cpu_parameter parameter, int64_t index, int64_t value) {
    const struct cpu_lapack call = call_of(problem);
    cpu_set_integer(&call, argument(problem, parameter), index, value);
}

double *matrix_entry(const struct lapack_problem *problem, enum cpu_parameter matrix, int64_t row, int64_t column) {
    return (double *)argument(problem, matrix) + (row + column * problem->ld) * (1 + problem->entry->is_complex);
}

static const uint8_t *parameters_of(const struct lapack_problem *problem) {
    const struct cpu_lapack call = call_of(problem);
    return cpu_routine_of(&call)->parameters;
}

bool has_parameter(const struct lapack_problem *problem, int parameter) {
    return strchr((const char *)parameters_of(problem), parameter);
}

static void fill_definite(const struct lapack_problem *problem, enum cpu_parameter matrix) {
    for (int64_t j = 0; j < problem->order; j++) {
        for (int64_t i = 0; i < problem->order; i++) {
            double *entry = matrix_entry(problem, matrix, i, j);
            const double diagonal = matrix == P_A ? 2 + (double)i : 2;
            entry[0] = i == j ? diagonal : sin((double)(i * j + 2 * i + matrix)) / (double)problem->order;
            if (problem->entry->is_complex) entry[1] = sin((double)(i - j)) / (double)problem->order;
        }
    }
}

struct lapack_problem make_lapack_problem(const struct cpu_entry *entry, int bits, int64_t order) {
    struct lapack_problem problem = {entry, bits, order, .ld = order + PADDING};
    problem.bytes = offset_of(&problem, P_PARAMETERS);
    problem.memory = memset(malloc(problem.bytes), RUBBISH, problem.bytes);
    const char job = sunzi_is_svd(entry->routine) ? 'S' : 'v';
    const char letters[P_ITYPE] = {[P_UPLO] = 'U', [P_TRANS] = 'N', [P_DIAG] = 'N', [P_SIDE] = 'L',
                                   [P_JOB] = job,  [P_JOBVT] = 'A', [P_RANGE] = 'a'};
    for (int p = P_UPLO; p < P_ITYPE; p++) *(char *)argument(&problem, p) = letters[p];
    for (int p = P_M; p <= P_K; p++) set_integer(&problem, p, 0, order);
    for (int p = P_LDA; p <= P_LDVT; p++) set_integer(&problem, p, 0, problem.ld);
    for (int p = P_LWORK; p <= P_LIWORK; p++) set_integer(&problem, p, 0, work_length(order));
    set_integer(&problem, P_ITYPE, 0, 1);
    set_integer(&problem, P_NRHS, 0, SIDES);
    *(double *)argument(&problem, P_RCOND) = -1;
    *(double *)argument(&problem, P_ABSTOL) = 0;
    fill_definite(&problem, P_A);
    fill_definite(&problem, P_B);
    for (int64_t i = 0; i < order; i++) set_integer(&problem, P_IPIV, i, MIN(i + 2, order));
    for (int64_t i = 0; i < 2 * order; i++) ((double *)argument(&problem, P_TAU))[i] = 0.5;
    return problem;
}

struct lapack_problem twin_of(const struct lapack_problem *problem) {
    struct lapack_problem twin = *problem;
    twin.memory = memcpy(malloc(problem->bytes), problem->memory, problem->bytes);
    return twin;
}

static bool lacks(const struct cpu_entry *entry, int parameter) {
    if (!entry->is_complex && (parameter == P_RWORK || parameter == P_LRWORK)) return true;
    if (!cpu_is_lapacke(entry)) return false;
    if (parameter == P_WORK && entry->routine == SUNZI_ROUTINE_GESVD) return false;
    const bool is_about_work = is_work(parameter) || (parameter >= P_LWORK && parameter <= P_LIWORK);
    return parameter == P_INFO || (is_about_work && !strstr(entry->name, "_work"));
}

void call_lapack(void *function, const struct lapack_problem *problem) {
    enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102 };
    const bool by_value = cpu_is_lapacke(problem->entry);
    struct cpu_lapack_arguments arguments;
    memset(&arguments, RUBBISH, sizeof arguments);
    uint64_t *word = arguments.words;
    double *next_double = arguments.doubles;
    if (by_value) *word++ = problem->is_row_major ? ROW_MAJOR : COLUMN_MAJOR;
    for (const uint8_t *p = parameters_of(problem); *p; p++) {
        const void *address = argument(problem, *p);
        if (lacks(problem->entry, *p)) continue;
        if (!by_value || (*p >= P_A && *p != P_ABSTOL))
            *word++ = (uintptr_t)address;
        else if (*p >= P_VL)
            *next_double++ = *(const double *)address;
        else
            *word++ = *p < P_ITYPE ? *(const uint8_t *)address : *(const uint64_t *)address;
    }
    const uint64_t answer = cpu_invoke_lapack(function, &arguments);
    if (by_value) set_integer(problem, P_INFO, 0, (int64_t)answer);
}

static bool is_same(const struct lapack_problem *x, const struct lapack_problem *y, int parameter) {
    return memcmp(argument(x, parameter), argument(y, parameter), bytes_of(x, parameter)) == 0;
}

static bool is_near(const struct lapack_problem *x, const struct lapack_problem *y, int parameter, bool has_phases) {
    const double *ours = argument(x, parameter), *theirs = argument(y, parameter);
    const size_t parts = 1 + x->entry->is_complex;
    for (size_t i = 0; i < bytes_of(x, parameter) / sizeof *ours; i += parts) {
        const double complex_part[] = {parts > 1 ? ours[i + 1] : 0, parts > 1 ? theirs[i + 1] : 0};
        const double distance = has_phases ? hypot(ours[i], complex_part[0]) - hypot(theirs[i], complex_part[1])
                                           : hypot(ours[i] - theirs[i], complex_part[0] - complex_part[1]);
        if (!(fabs(distance) < 1e-10)) return false;
    }
    return true;
}

static bool has_whole_supports(const struct lapack_problem *problem) {
    for (int64_t i = 0; i < problem->order; i++)
        if (integer_at(problem, P_ISUPPZ, 2 * i) != 1 || integer_at(problem, P_ISUPPZ, 2 * i + 1) != problem->order)
            return false;
    return true;
}

static bool agrees(const struct lapack_problem *ours, const struct lapack_problem *reference, int parameter) {
    const enum sunzi_routine routine = ours->entry->routine;
    const bool destroys_a = has_parameter(ours, P_Z) || routine == SUNZI_ROUTINE_GELSD;
    if (is_work(parameter) || (parameter == P_A && destroys_a)) return true;
    if (parameter == P_ISUPPZ && has_parameter(ours, P_ISUPPZ))
        return has_whole_supports(ours) || is_same(ours, reference, parameter);
    // Of GELSD's residuals, only the norms are defined.
    if (parameter == P_B && routine == SUNZI_ROUTINE_GELSD && integer_at(ours, P_M, 0) > integer_at(ours, P_N, 0))
        return is_near(ours, reference, parameter, true);
    if (is_matrix(parameter))
        return is_near(ours, reference, parameter, sunzi_is_spectral(routine) && parameter != P_B);
    if (parameter == P_TAU || parameter == P_W) return is_near(ours, reference, parameter, false);
    return is_same(ours, reference, parameter);
}

const char *lapack_difference(const struct lapack_problem *ours, const struct lapack_problem *reference) {
    static char text[64];
    for (int p = 0; p < P_PARAMETERS; p++) {
        if (agrees(ours, reference, p)) continue;
        snprintf(text, sizeof text, "%s in %d bits: parameter %d", ours->entry->name, ours->bits, p);
        return text;
    }
    return NULL;
}
