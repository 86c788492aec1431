#include "tests/engine/systems.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "emu/model.h"
#include "ptx/lapack/lu.h"
#include "tests/engine/problem.h"

enum { PADDING = 3, VIEWS = 3, LOW_RANK_COLUMNS = 5, GRADED_BITS = 120, KERNEL_WIDTH = 6 };

static struct sunzi_view *view_of(struct sunzi_system *x, int index) {
    struct sunzi_view *views[VIEWS] = {&x->a, &x->b, &x->tau};
    return views[index];
}

double *entry_at(const struct sunzi_view *x, int member, int row, int column) {
    const int parts = parts_of_view(x);
    return entry_of(&x->at, parts, member_of(&x->at, parts, member), row, column);
}

static bool is_one_of(const struct shape *s, enum sunzi_operation first, enum sunzi_operation last) {
    return s->operation >= first && s->operation <= last;
}

static bool holds_triangles(const struct shape *s) {
    return is_one_of(s, SUNZI_CHOLESKY_SOLVE, SUNZI_TRIANGLE_INVERT) || is_one_of(s, SUNZI_LU_SOLVE, SUNZI_LU_INVERT);
}

static double normal(uint64_t *random) { return family_named("normal")->entry(&(struct spot){.random = random}); }

static double grade(int index, int count) { return ldexp(1, -(index * 7 % count) * GRADED_BITS / count); }

// Before any grading or flaw.
static double plain_part(const struct shape *s, enum content content, int row, int column, int part, uint64_t *random) {
    const bool is_diagonal = row == column && !part;
    const double distance = (double)(row - column) / KERNEL_WIDTH;
    if (content == ZEROS) return 0;
    if (content == SMOOTH)
        return exp(-distance * distance) * (part ? sin(distance) : cos(distance * s->is_complex)) + 1e-6 * is_diagonal;
    if (content == TIES) return random_below(random, 2) ? 1 : -1;
    const double x = normal(random);
    if (is_one_of(s, SUNZI_FORM_Q, SUNZI_APPLY_Q)) return x / sqrt(s->m);
    const bool is_dominant = s->operation == SUNZI_CHOLESKY || holds_triangles(s) || s->pivoting == NO_PIVOTS;
    if (!is_dominant) return x;
    return is_diagonal ? 2 + fabs(x) : x / s->m;
}

static double part_of_a(const struct system *x, int member, int row, int column, int part, uint64_t *random) {
    const struct shape *s = &x->shape;
    const enum content content = s->only_odd_members && member % 2 == 0 ? NORMAL : s->content;
    const bool is_hermitian = s->operation == SUNZI_CHOLESKY;
    const bool is_graded = content == GRADED_ROWS || content == GRADED_COLUMNS;
    const int middle = MIN(s->m, s->n) / 2;
    if (content == LOW_RANK && column >= LOW_RANK_COLUMNS)
        return entry_at(&x->request.system.a, member, row, column % LOW_RANK_COLUMNS)[part];
    if (content == ZERO_COLUMN && column == middle) return 0;
    if (content == ONE_NAN && row == middle && column == middle) return NAN;
    if (content == ONE_INFINITY && row == middle && column == middle) return INFINITY;
    double value = plain_part(s, content, row, column, part, random) * s->scale;
    if (content == GRADED_ROWS || (is_graded && is_hermitian)) value *= grade(row, s->m);
    if (content == GRADED_COLUMNS || (is_graded && is_hermitian)) value *= grade(column, s->n);
    return value;
}

// What a structure leaves unread becomes NaN.
static void fill_a(const struct system *x, int member, uint64_t *random) {
    const struct sunzi_view *a = &x->request.system.a;
    for (int column = 0; column < a->columns; column++)
        for (int row = 0; row < a->rows; row++)
            for (int part = 0; part <= a->is_complex; part++)
                entry_at(a, member, row, column)[part] = part_of_a(x, member, row, column, part, random);
    for (int column = 0; column < a->columns && a->at.structure; column++) {
        for (int row = 0; row < a->rows; row++)
            if (!in_triangle(a->at.stored, row, column) || (row == column && x->shape.unit))
                write_view(a, member, row, column, value_of(NAN, NAN));
        if (a->is_complex && x->shape.operation != SUNZI_TRIANGLE_INVERT)
            entry_at(a, member, column, column)[1] = a->at.structure == SUNZI_HERMITIAN ? NAN : 0;
    }
}

// I - tau v v' is unitary if tau v' v is 1 plus a number of modulus 1.
static void fill_tau(const struct sunzi_system *x, int member, uint64_t *random) {
    for (int step = 0; step < x->tau.rows; step++) {
        double square = 1;
        for (int row = step + 1; row < x->a.rows; row++) {
            const struct value v = read_view(&x->a, member, row, step);
            square += v.re * v.re + v.im * v.im;
        }
        const double angle = x->a.is_complex ? normal(random) : 0;
        write_view(&x->tau, member, step, 0, value_of((1 + cos(angle)) / square, sin(angle) / square));
    }
}

static void fill(const struct system *x, int member, uint64_t *random) {
    const struct shape *s = &x->shape;
    const struct sunzi_system *system = &x->request.system;
    fill_a(x, member, random);
    for (int column = 0; column < system->b.columns && s->operation != SUNZI_LU_INVERT; column++)
        for (int row = 0; row < s->m; row++)
            for (int part = 0; part <= s->is_complex; part++)
                entry_at(&system->b, member, row, column)[part] = normal(random);
    if (is_one_of(s, SUNZI_FORM_Q, SUNZI_APPLY_Q)) fill_tau(system, member, random);
    for (int step = 0; step < s->m && is_one_of(s, SUNZI_LU_SOLVE, SUNZI_LU_INVERT); step++)
        write_pivot(&system->pivots, member, step, step + random_below(random, s->m - step));
}

// Until the memory exists, `data` holds an offset in bytes.
static struct sunzi_view lay_out(const struct shape *s, int64_t rows, int64_t columns, size_t *used) {
    const struct sunzi_matrix at = {(void *)(*used * sizeof(double)), 1, rows + PADDING,
                                    .batch_stride = (rows + PADDING) * columns + 1};
    *used += (size_t)roundup((at.batch_stride * s->batch << s->is_complex) + 1, 2);
    return (struct sunzi_view){at, rows, columns, s->batch, s->is_complex};
}

static void lay_out_matrices(const struct shape *s, struct sunzi_system *x, size_t *used) {
    x->a = lay_out(s, s->m, s->n, used);
    if (s->operation <= SUNZI_TRIANGLE_INVERT) {
        const enum sunzi_structure triangular = s->unit ? SUNZI_UNIT_TRIANGULAR : SUNZI_TRIANGULAR;
        x->a.at.structure = (uint8_t)(s->operation == SUNZI_CHOLESKY ? SUNZI_HERMITIAN : triangular);
        x->a.at.stored = s->upper ? SUNZI_UPPER : SUNZI_LOWER;
    }
    if (s->operation >= SUNZI_QR) x->tau = lay_out(s, s->operation == SUNZI_FORM_Q ? s->k : MIN(s->m, s->n), 1, used);
    if (!s->k || s->operation == SUNZI_FORM_Q) return;
    x->b = s->on_the_right ? lay_out(s, s->k, s->m, used) : lay_out(s, s->m, s->k, used);
    if (s->on_the_right) x->b = (struct sunzi_view){transposed_view(x->b.at), s->m, s->k, s->batch, s->is_complex};
}

static void shift(struct sunzi_system *x, uintptr_t by) {
    for (int i = 0; i < VIEWS; i++)
        if (view_of(x, i)->at.data) view_of(x, i)->at.data = (void *)((uintptr_t)view_of(x, i)->at.data + by);
    if (x->pivots.rows) x->pivots.rows = (void *)((uintptr_t)x->pivots.rows + by);
    x->info = (int32_t *)((uintptr_t)x->info + by);
}

// The members are listed from the last, so that a stride cannot stand in for the list.
static void list_members(struct sunzi_view *x, double **list) {
    if (!x->at.data) return;
    for (int member = 0; member < x->members; member++) list[x->members - 1 - member] = entry_at(x, member, 0, 0);
    x->at.data = (void *)list;
    x->at.indirect = true;
}

static double *allocate(size_t doubles) {
    double *memory = malloc(doubles * sizeof *memory);
    if (!memory) abort();
    return memory;
}

struct shape shape_for(enum sunzi_operation operation, struct shape shape) {
    const bool has_sides =
        operation == SUNZI_CHOLESKY_SOLVE || operation == SUNZI_LU_SOLVE || operation == SUNZI_APPLY_Q;
    shape.operation = operation;
    shape.k = operation == SUNZI_FORM_Q ? (shape.n ? shape.n : shape.m) : has_sides * shape.k;
    return shape;
}

struct sunzi_view result_of(const struct system *x) {
    return x->request.system.b.rows ? x->request.system.b : x->request.system.a;
}

struct system outline_system(struct shape s) {
    s.n = s.n ? s.n : s.m;
    s.k = s.operation == SUNZI_LU_INVERT ? s.m : s.k;
    s.batch += !s.batch;
    s.scale += s.scale == 0;
    struct system x = {s, .request = {s.operation}};
    struct sunzi_system *system = &x.request.system;
    *system = (struct sunzi_system){.transposes = s.transposes, .conjugates = s.conjugates, .info_count = s.batch};
    size_t used = (size_t)s.batch;
    if (is_one_of(&s, SUNZI_LU, SUNZI_LU_INVERT) && s.pivoting != NO_PIVOTS) {
        system->pivots =
            (struct sunzi_pivots){(void *)(used * sizeof(double)), MIN(s.m, s.n), s.pivoting == WIDE_PIVOTS};
        used += (size_t)(system->pivots.count * s.batch) + 1;
    }
    x.first_pointer = used;
    x.first_entry = used + (s.indirect ? (size_t)VIEWS * s.batch : 0);
    x.doubles = roundup(x.first_entry + 1, 2);
    lay_out_matrices(&s, system, &x.doubles);
    return x;
}

struct system make_system(struct shape shape) {
    struct system x = outline_system(shape);
    const struct shape s = x.shape;
    struct sunzi_system *system = &x.request.system;
    x.memory = memset(allocate(x.doubles), 0xff, x.doubles * sizeof(double));
    shift(system, (uintptr_t)x.memory);
    for (int i = 0; i < VIEWS && s.indirect; i++)
        list_members(view_of(system, i), (double **)(x.memory + x.first_pointer) + (ptrdiff_t)i * s.batch);
    uint64_t random = ((uint64_t)s.m << 32) + (uint64_t)s.n * SUNZI_OPERATIONS + s.operation;
    for (int member = 0; member < s.batch; member++) fill(&x, member, &random);
    return x;
}

struct system copy_system(const struct system *system, void *address) {
    struct system x = *system;
    x.memory = memcpy(allocate(x.doubles), system->memory, x.doubles * sizeof(double));
    const uintptr_t by = (uintptr_t)(address ? address : x.memory) - (uintptr_t)system->memory;
    shift(&x.request.system, by);
    for (size_t at = x.first_pointer; at < x.first_entry; at++)
        ((char **)x.memory)[at] = (char *)(((uintptr_t *)x.memory)[at] + by);
    return x;
}

struct sunzi_outcome model_system(const struct system *system, const struct sunzi_tuning *tuning) {
    struct sunzi_outcome outcome;
    if (sunzi_model(&system->request, tuning, &outcome) != SUNZI_OK) abort();
    return outcome;
}

const char *shape_text(const struct shape *s) {
    static const char *const operations[SUNZI_OPERATIONS] = {
#define ON_PRODUCT(NAME, name)
#define ON_SYSTEM(NAME, name) [SUNZI_##NAME] = #name,
#include "emu/routines/operations.def"
    };
    static const char *const contents[CONTENTS] = {"normal", "smooth", "graded rows", "graded columns", "low rank",
                                                   "ties",   "zeros",  "zero column", "one NaN",        "one infinity"};
    static const char *const pivotings[] = {"", ", wide pivots", ", no pivots"};
    static char text[256];
    (void)snprintf(text, sizeof text, "%s %s %d x %d, k %d, batch %d, %s, scale %g%s%s%s%s%s%s%s",
                   s->is_complex ? "complex" : "real", operations[s->operation], s->m, s->n, s->k, s->batch,
                   contents[s->content], s->scale, pivotings[s->pivoting], s->indirect ? ", indirect" : "",
                   s->upper ? ", upper" : "", s->unit ? ", unit" : "", s->transposes ? ", transposed" : "",
                   s->conjugates ? ", conjugated" : "", s->on_the_right ? ", on the right" : "");
    return text;
}

static void print_integers(const struct system *want, const double *got, size_t at) {
    int32_t integers[2][2];
    memcpy(integers[0], got + at, sizeof integers[0]);
    memcpy(integers[1], want->memory + at, sizeof integers[1]);
    const bool is_info = at < (size_t)want->shape.batch;
    (void)fprintf(stderr, "  %s from 32-bit word %zu: %d %d, not %d %d\n", is_info ? "info" : "pivots",
                  2 * (is_info ? at : at - want->shape.batch), integers[0][0], integers[0][1], integers[1][0],
                  integers[1][1]);
}

// A gap shows as a row or a column past the last. B's are as it is stored.
static void print_entry(const struct system *want, const double *got, size_t at) {
    static const char *const names[VIEWS] = {"A", "B", "tau"};
    struct sunzi_system system = want->request.system;
    for (int i = 0; i < VIEWS; i++)
        for (int member = 0; member < view_of(&system, i)->members; member++) {
            const struct sunzi_view *x = view_of(&system, i);
            const int64_t parts = parts_of_view(x);
            const int64_t leading = MAX(x->at.row_stride, x->at.column_stride);
            const int64_t offset = want->memory + at - entry_at(x, member, 0, 0);
            if (offset < 0 || offset >= x->at.batch_stride * parts) continue;
            (void)fprintf(stderr, "  %s[%d](%ld, %ld).%s is %a, not %a\n", names[i], member, offset / parts % leading,
                          offset / parts / leading, offset % parts ? "im" : "re", got[at], want->memory[at]);
        }
}

size_t system_differences(const struct system *want, const double *got) {
    enum { PRINTED = 3 };
    size_t integers = 0;
    size_t entries = 0;
    for (size_t at = 0; at < want->first_pointer; at++)
        if (double_bits(got[at]) != double_bits(want->memory[at]) && integers++ < PRINTED)
            print_integers(want, got, at);
    for (size_t at = want->first_entry; at < want->doubles; at++) {
        if (double_bits(got[at]) == double_bits(want->memory[at]) || (isnan(got[at]) && isnan(want->memory[at])))
            continue;
        if (entries++ < PRINTED) print_entry(want, got, at);
    }
    return integers + entries;
}
