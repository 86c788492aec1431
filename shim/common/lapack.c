#include "shim/common/lapack.h"

#include <sys/param.h>

#include "ptx/base/view.h"
#include "shim/common/enums.h"

// Each describer sets the sizes first, as policy/routine.h defines them for its form.
static void set_sizes(struct sunzi_lapack_call *call, int64_t m, int64_t n, int64_t k) {
    call->shape.m = m;
    call->shape.n = n;
    call->shape.k = k;
}

// A column-major matrix, as the arguments give it.
struct array {
    const void *data;
    int64_t ld, stride;
};

static struct array array_a(const struct sunzi_arguments *x) { return (struct array){x->a, x->lda, x->stride_a}; }
static struct array array_b(const struct sunzi_arguments *x) { return (struct array){x->b, x->ldb, x->stride_b}; }
static struct array array_c(const struct sunzi_arguments *x) { return (struct array){x->c, x->ldc, x->stride_c}; }

static bool set_view(const struct sunzi_lapack *lapack, struct sunzi_view *view, struct array array, int64_t rows,
                     int64_t columns) {
    const struct sunzi_matrix at = {.data = array.data,
                                    .row_stride = 1,
                                    .column_stride = array.ld,
                                    .batch_stride = array.stride,
                                    .indirect = lapack->indirect};
    *view = (struct sunzi_view){at, rows, columns, lapack->batch, lapack->is_complex};
    return rows >= 0 && columns >= 0 && array.ld >= MAX(rows, 1);
}

static bool set_a(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call, int64_t rows, int64_t columns) {
    return set_view(lapack, &call->system.a, array_a(lapack->arguments), rows, columns);
}

// A is square, and stores the triangle that `uplo` names.
static bool set_triangle(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call,
                         enum sunzi_structure structure) {
    const struct sunzi_arguments *x = lapack->arguments;
    const bool valid = set_a(lapack, call, x->n, x->n);
    struct sunzi_matrix *a = &call->system.a.at;
    a->structure = (uint8_t)structure;
    a->stored = (uint8_t)decode_triangle(lapack->letters, x->uplo);
    return valid && a->stored != SUNZI_FULL;
}

static void set_pivots(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    call->system.pivots = (struct sunzi_pivots){lapack->arguments->pivots, call->shape.k, lapack->wide_pivots};
}

static bool set_tau(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const int64_t count = call->shape.k;
    return set_view(lapack, &call->system.tau, (struct array){lapack->arguments->tau, MAX(count, 1), count}, count, 1);
}

static bool set_right_sides(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    set_sizes(call, x->n, x->right_sides, x->n);
    return set_view(lapack, &call->system.b, array_b(x), x->n, x->right_sides);
}

static bool describe_triangle(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call,
                              enum sunzi_structure structure) {
    const int64_t n = lapack->arguments->n;
    set_sizes(call, n, n, n);
    return set_triangle(lapack, call, structure);
}

static bool describe_potrf(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    return describe_triangle(lapack, call, SUNZI_HERMITIAN);
}

static bool describe_potrs(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    return set_right_sides(lapack, call) && set_triangle(lapack, call, SUNZI_TRIANGULAR);
}

static bool describe_potri(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    return describe_triangle(lapack, call, SUNZI_TRIANGULAR);
}

static bool describe_trtri(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const int diagonal = decode_diagonal(lapack->letters, lapack->arguments->diagonal);
    return describe_triangle(lapack, call, diagonal == UNIT ? SUNZI_UNIT_TRIANGULAR : SUNZI_TRIANGULAR) &&
           diagonal != NOT_VALID;
}

// The batched forms have square matrices, and no m.
static bool describe_getrf(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    const int64_t m = lapack->indirect ? x->n : x->m;
    set_sizes(call, m, x->n, MIN(m, x->n));
    set_pivots(lapack, call);
    return set_a(lapack, call, m, x->n);
}

static bool describe_getrs(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    const int op = decode_op(lapack->letters, x->op_a);
    const bool valid = set_right_sides(lapack, call) && set_a(lapack, call, x->n, x->n);
    set_pivots(lapack, call);
    call->system.transposes = op != OP_N;
    call->system.conjugates = op == OP_C && lapack->is_complex;
    return valid && op != NOT_VALID;
}

// Out of place, into C, as in cuBLAS.
static bool describe_getri(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    set_sizes(call, x->n, x->n, x->n);
    set_pivots(lapack, call);
    return set_a(lapack, call, x->n, x->n) && set_view(lapack, &call->system.b, array_c(x), x->n, x->n);
}

static bool describe_geqrf(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    set_sizes(call, x->m, x->n, MIN(x->m, x->n));
    return set_a(lapack, call, x->m, x->n) && set_tau(lapack, call);
}

static bool describe_orgqr(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    set_sizes(call, x->m, x->n, x->k);
    return x->k <= x->n && x->n <= x->m && set_a(lapack, call, x->m, x->n) && set_tau(lapack, call);
}

// C op(Q) is the transpose of op(Q)^T C^T. A real Q has no op C, and a complex one no op T.
static bool describe_ormqr(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    const int side = decode_side(lapack->letters, x->side);
    const int op = decode_op(lapack->letters, x->op_a);
    const int64_t order = side == RIGHT ? x->n : x->m;
    set_sizes(call, order, side == RIGHT ? x->m : x->n, x->k);
    if (side == NOT_VALID || (op != OP_N && op != (lapack->is_complex ? OP_C : OP_T))) return false;

    struct sunzi_view *b = &call->system.b;
    if (!set_view(lapack, b, array_c(x), x->m, x->n)) return false;
    if (side == RIGHT) *b = (struct sunzi_view){transposed_view(b->at), x->n, x->m, b->members, b->is_complex};
    call->system.transposes = (op != OP_N) != (side == RIGHT);
    call->system.conjugates = op == OP_C;
    return x->k <= order && set_a(lapack, call, order, x->k) && set_tau(lapack, call);
}

static void set_values(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const int64_t count = call->shape.k;
    set_view(lapack, &call->system.values, (struct array){lapack->arguments->values, count, count}, count, 1);
    call->system.values.is_complex = false;
    call->system.info_count = call->system.info ? lapack->batch : 0;
}

// The members of a batch follow each other without a gap.
static bool describe_syevd(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const int job = decode_vectors(lapack->letters, lapack->arguments->job);
    const bool valid = describe_triangle(lapack, call, SUNZI_HERMITIAN);
    set_values(lapack, call);
    call->system.wants_vectors = job == WITH_VECTORS;
    if (call->system.wants_vectors) call->shape.vectors = call->shape.n;
    struct sunzi_matrix *a = &call->system.a.at;
    return valid && job != NOT_VALID && !__builtin_mul_overflow(a->column_stride, call->shape.n, &a->batch_stride);
}

static bool set_range(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    const int kind = decode_range(lapack->letters, x->range);
    struct sunzi_range *range = &call->system.range;
    if (kind == RANGE_BY_VALUE) {
        const bool by_pointer = x->above_at && x->up_to_at;
        *range = (struct sunzi_range){SUNZI_BY_VALUE, .above = by_pointer ? *x->above_at : x->above,
                                      .up_to = by_pointer ? *x->up_to_at : x->up_to};
        return !x->n || range->above < range->up_to;
    }
    if (kind != RANGE_BY_INDEX) return kind == RANGE_ALL;

    const int64_t first = x->first_index, last = x->last_index;
    if (first < 1 || first > MAX(x->n, 1) || last < MIN(x->n, first) || last > x->n) return false;
    *range = (struct sunzi_range){SUNZI_BY_INDEX, .first = first - 1, .count = last - first + 1};
    if (call->system.wants_vectors) call->shape.vectors = range->count;
    return true;
}

static bool describe_syevdx(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    return describe_syevd(lapack, call) && set_range(lapack, call);
}

// `pencil` is a number even beside letters.
static bool describe_sygvd(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const struct sunzi_arguments *x = lapack->arguments;
    struct sunzi_system *s = &call->system;
    if (!describe_syevd(lapack, call) || x->pencil < SUNZI_AX_IS_LBX || x->pencil > SUNZI_BAX_IS_LX) return false;
    const bool valid = set_view(lapack, &s->b, array_b(x), x->n, x->n);
    s->b.at.structure = s->a.at.structure;
    s->b.at.stored = s->a.at.stored;
    s->pencil = (enum sunzi_pencil)x->pencil;
    return valid;
}

static bool describe_sygvdx(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    return describe_sygvd(lapack, call) && set_range(lapack, call);
}

// The singular vectors of one side, which have `length` entries each.
struct side {
    int job;
    struct array array;
    int64_t length;
    bool in_rows; // the array holds their adjoint
};

static bool set_side(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call, struct sunzi_view *view,
                     struct side side) {
    if (side.job == NOT_VALID || side.array.ld < 1) return false;
    if (side.job == JOB_NONE) return true;
    const struct array array = side.job == JOB_OVERWRITE ? array_a(lapack->arguments) : side.array;
    const int64_t count = side.job == JOB_ALL ? side.length : call->shape.k;
    call->shape.vectors = MAX(call->shape.vectors, count);
    if (!side.in_rows) return set_view(lapack, view, array, side.length, count);

    const bool valid = set_view(lapack, view, array, count, side.length);
    *view = (struct sunzi_view){transposed_view(view->at), side.length, count, view->members, view->is_complex};
    view->at.conjugate = lapack->is_complex;
    return valid;
}

static bool describe_svd(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call, int job_u, int job_v,
                         bool stores_adjoint) {
    const struct sunzi_arguments *x = lapack->arguments;
    set_sizes(call, x->m, x->n, MIN(x->m, x->n));
    set_values(lapack, call);
    return set_a(lapack, call, x->m, x->n) &&
           set_side(lapack, call, &call->system.u, (struct side){job_u, array_b(x), x->m, false}) &&
           set_side(lapack, call, &call->system.v, (struct side){job_v, array_c(x), x->n, stores_adjoint});
}

static bool describe_gesvd(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const int job_u = decode_job(lapack->arguments->job), job_v = decode_job(lapack->arguments->job_v);
    return describe_svd(lapack, call, job_u, job_v, true) && (job_u != JOB_OVERWRITE || job_v != JOB_OVERWRITE);
}

static bool describe_gesvdj(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    const int vectors = decode_vectors(lapack->letters, lapack->arguments->job);
    int job = lapack->arguments->economy ? JOB_THIN : JOB_ALL;
    if (vectors != WITH_VECTORS) job = JOB_NONE;
    return describe_svd(lapack, call, job, job, false) && vectors != NOT_VALID;
}

static bool describe_gesvdp(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    call->system.is_normwise = true;
    return describe_gesvdj(lapack, call);
}

static const struct {
    enum sunzi_operation operation;
    bool (*describe)(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call);
} routines[SUNZI_ROUTINES] = {
#define SUNZI_ROUTINE(...)
#define SUNZI_LAPACK_ROUTINE(NAME, word, types, sizes, mnk, FORM, OPERATION, describer)                                \
    [SUNZI_ROUTINE_##NAME] = {SUNZI_##OPERATION, describer},
#include "policy/routines.def"
#undef SUNZI_ROUTINE
};

// These cannot fail, and have one `info` even for a batch.
static bool only_clears_info(enum sunzi_operation operation) {
    return operation == SUNZI_CHOLESKY_SOLVE || operation == SUNZI_LU_SOLVE || operation == SUNZI_QR ||
           operation == SUNZI_FORM_Q || operation == SUNZI_APPLY_Q;
}

bool sunzi_describe_lapack(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call) {
    int32_t *info = lapack->arguments->info;
    *call = (struct sunzi_lapack_call){
        {.batch = lapack->batch, .routine = lapack->routine, .is_complex = lapack->is_complex},
        {.info = info, .info_count = info && only_clears_info(routines[lapack->routine].operation)}};
    return routines[lapack->routine].describe(lapack, call) && lapack->batch >= 0;
}

struct sunzi_request sunzi_lapack_request(const struct sunzi_lapack_call *call) {
    return (struct sunzi_request){routines[call->shape.routine].operation, .system = call->system};
}
