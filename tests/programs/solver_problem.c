#include "tests/programs/solver_problem.h"

#include <cublas_v2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MEMBERS = 3, MOST_PADDING = 3, MOST_SIDES = 9 };

static enum sunzi_routine real_namesake(enum sunzi_routine routine) {
    if (routine == SUNZI_ROUTINE_UNGQR) return SUNZI_ROUTINE_ORGQR;
    return routine == SUNZI_ROUTINE_UNMQR ? SUNZI_ROUTINE_ORMQR : routine;
}

static enum sunzi_routine factoring_of(enum sunzi_routine routine) {
    switch (routine) {
    case SUNZI_ROUTINE_POTRF:
    case SUNZI_ROUTINE_POTRS:
    case SUNZI_ROUTINE_POTRI: return SUNZI_ROUTINE_POTRF;
    case SUNZI_ROUTINE_GETRF:
    case SUNZI_ROUTINE_GETRS:
    case SUNZI_ROUTINE_GETRI: return SUNZI_ROUTINE_GETRF;
    case SUNZI_ROUTINE_TRTRI: return SUNZI_ROUTINE_NONE;
    default: return SUNZI_ROUTINE_GEQRF;
    }
}

static bool is_batched(const struct problem *p) { return p->entry->style == SUNZI_STYLE_SOLVER_ARRAY; }

static struct region sized(int64_t rows, int64_t columns) { return (struct region){.rows = rows, .columns = columns}; }

static void choose_sizes(struct problem *p, int64_t order, int variant) {
    struct sunzi_arguments *x = &p->x;
    const int64_t less = order - order / 3, vectors = 1 + pick(MOST_SIDES);
    x->m = x->n = x->k = order;
    switch (p->routine) {
    case SUNZI_ROUTINE_GETRS: x->op_a = variant % 3; // fall through
    case SUNZI_ROUTINE_POTRS:
        x->right_sides = is_batched(p) && p->routine == SUNZI_ROUTINE_POTRS ? 1 : vectors;
        p->b = sized(order, x->right_sides);
        break;
    case SUNZI_ROUTINE_GETRI: p->b = sized(order, order); break;
    case SUNZI_ROUTINE_TRTRI: x->diagonal = variant / 2; break;
    case SUNZI_ROUTINE_GETRF:
    case SUNZI_ROUTINE_GEQRF:
        if (variant % 2 && !is_batched(p)) *(variant / 2 ? &x->m : &x->n) = less;
        x->k = MIN(x->m, x->n);
        break;
    case SUNZI_ROUTINE_ORGQR:
        x->n = variant % 2 ? less : order;
        x->k = variant / 2 ? x->n - x->n / 3 : x->n;
        break;
    case SUNZI_ROUTINE_ORMQR:
        x->side = variant % 2;
        if (variant / 2) x->op_a = p->is_complex ? CUBLAS_OP_C : CUBLAS_OP_T;
        *(x->side ? &x->m : &x->n) = vectors;
        x->k = pick(2) ? less : order;
        p->b = sized(x->m, x->n);
        break;
    default: break;
    }
    p->a = p->routine == SUNZI_ROUTINE_ORMQR ? sized(order, x->k) : sized(x->m, x->n);
    p->steps = x->k;
    p->tau = sized(x->k, 1);
}

// Returns where the region ends. A gap follows each member.
static int64_t place(const struct problem *p, struct region *region, int64_t first) {
    region->first = first;
    region->ld = MAX(region->rows, 1) + pick(MOST_PADDING);
    region->stride = (region->ld * region->columns + 1) << p->is_complex;
    return first + p->x.batch * region->stride;
}

// The pointers to the members of A and of B lie in one array.
static void set_pointers(struct problem *p) {
    struct sunzi_arguments *x = &p->x;
    double *device = p->memory.device;
    p->pointers = random_buffer((size_t)2 * MEMBERS);
    for (int member = 0; member < x->batch; member++) {
        ((double **)p->pointers.host)[member] = place_in(p, device, &p->a, member, 0, 0);
        ((double **)p->pointers.host)[MEMBERS + member] = place_in(p, device, &p->b, member, 0, 0);
    }
    upload(&p->pointers);
    x->a = is_batched(p) ? p->pointers.device : device + p->a.first;
    x->b = x->c = is_batched(p) ? p->pointers.device + MEMBERS : device + p->b.first;
    x->lda = p->a.ld;
    x->ldb = x->ldc = p->b.ld;
    x->tau = device + p->tau.first;
    x->pivots = device + p->pivots;
    x->info = device + p->info;
}

static void make_dominant(const struct problem *p) {
    double *host = p->memory.host;
    for (int64_t at = p->a.first; at < p->b.first; at++) host[at] /= 2.0 * (double)MAX(p->a.rows, p->a.columns);
    for (int member = 0; member < p->x.batch; member++)
        for (int64_t i = 0; i < p->steps; i++) {
            double *diagonal = place_in(p, host, &p->a, member, i, i);
            diagonal[0] = 2;
            if (p->is_complex && p->factoring == SUNZI_ROUTINE_POTRF) diagonal[1] = 0;
        }
}

struct problem make_problem(const struct sunzi_entry *entry, bool is_complex, int order, int variant, bool pivoting) {
    struct problem p = {.entry = entry, .routine = real_namesake(entry->routine), .is_complex = is_complex};
    p.factoring = factoring_of(p.routine);
    p.x.batch = is_batched(&p) ? MEMBERS : 1;
    p.x.uplo = variant % 2;
    p.x.type_a = p.x.type_b = p.x.compute = is_complex ? CUDA_C_64F : CUDA_R_64F;
    choose_sizes(&p, order, variant);
    p.pivots = place(&p, &p.tau, place(&p, &p.b, place(&p, &p.a, 0)));
    p.info = p.pivots + p.x.batch * p.steps + 1;
    p.memory = random_buffer((size_t)(p.info + MEMBERS));
    set_pointers(&p);
    if (!pivoting) p.x.pivots = NULL;
    if (!pivoting || p.factoring == SUNZI_ROUTINE_POTRF || p.routine == SUNZI_ROUTINE_TRTRI) make_dominant(&p);
    return p;
}

void free_problem(struct problem *p) {
    free_buffer(&p->memory);
    free_buffer(&p->pointers);
}

bool can_fail(const struct problem *p) {
    return p->routine != SUNZI_ROUTINE_POTRS && p->routine != SUNZI_ROUTINE_GETRS &&
           p->factoring != SUNZI_ROUTINE_GEQRF;
}

const struct region *result_of(const struct problem *p) { return p->b.columns ? &p->b : &p->a; }

static bool may_write(const struct problem *p, int64_t i, int64_t j) {
    const bool is_triangle =
        !p->b.columns && (p->factoring == SUNZI_ROUTINE_POTRF || p->routine == SUNZI_ROUTINE_TRTRI);
    if (!is_triangle) return true;
    return i == j ? !p->x.diagonal : (p->x.uplo == CUBLAS_FILL_MODE_LOWER) == (i > j);
}

// `rest` is the output, with the input put back wherever the routine may write.
int64_t first_stray_write(const struct problem *p, const struct snapshots *s) {
    const size_t bytes = p->memory.doubles * sizeof(double), element = sizeof(double) << p->is_complex;
    const size_t pivot = p->entry->element == SUNZI_ELEMENT_TYPED ? sizeof(int64_t) : sizeof(int32_t);
    const struct region *result = result_of(p);
    double *rest = memcpy(malloc(bytes), s->output, bytes);
    for (int member = 0; member < p->x.batch; member++)
        for (int64_t j = 0; j < result->columns; j++)
            for (int64_t i = 0; i < result->rows; i++)
                if (may_write(p, i, j))
                    memcpy(place_in(p, rest, result, member, i, j), place_in(p, s->input, result, member, i, j),
                           element);
    if (p->routine == SUNZI_ROUTINE_GEQRF)
        memcpy(rest + p->tau.first, s->input + p->tau.first, (size_t)p->steps * element);
    if (p->routine == SUNZI_ROUTINE_GETRF && p->x.pivots)
        memcpy(rest + p->pivots, s->input + p->pivots, (size_t)(p->x.batch * p->steps) * pivot);
    memcpy(rest + p->info, s->input + p->info, (size_t)(can_fail(p) ? p->x.batch : 1) * sizeof(int32_t));

    size_t at = 0;
    while (at < p->memory.doubles && memcmp(rest + at, s->input + at, sizeof(double)) == 0) at++;
    free(rest);
    return at < p->memory.doubles ? (int64_t)at : -1;
}
