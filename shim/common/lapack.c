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
