#include "tools/sunzi/operands.h"

#include "tools/sunzi/gpu.h"
#include "tools/sunzi/vendor.h"

enum { SEED_A = 1, SEED_B, SEED_C };

enum matrix { NO_MATRIX, MATRIX_A, MATRIX_B, MATRIX_C };

// What a routine needs of its input. GETRF gets plain normal data, so that it pivots.
static const struct recipe {
    enum matrix overwritten;
    bool is_dominant; // A's diagonal
    bool is_factored; // A holds what the library's `factoring` left there
    enum sunzi_routine factoring;
} recipes[SUNZI_ROUTINES] = {
    [SUNZI_ROUTINE_TRSM] = {MATRIX_B, .is_dominant = true},
    [SUNZI_ROUTINE_POTRF] = {MATRIX_A, .is_dominant = true},
    [SUNZI_ROUTINE_POTRS] = {MATRIX_B, .is_dominant = true, .is_factored = true, SUNZI_ROUTINE_POTRF},
    [SUNZI_ROUTINE_POTRI] = {MATRIX_A, .is_dominant = true, .is_factored = true, SUNZI_ROUTINE_POTRF},
    [SUNZI_ROUTINE_TRTRI] = {MATRIX_A, .is_dominant = true},
    [SUNZI_ROUTINE_GETRF] = {.overwritten = MATRIX_A},
    [SUNZI_ROUTINE_GETRS] = {MATRIX_B, .is_factored = true, SUNZI_ROUTINE_GETRF},
    [SUNZI_ROUTINE_GETRI] = {NO_MATRIX, .is_factored = true, SUNZI_ROUTINE_GETRF},
    [SUNZI_ROUTINE_GEQRF] = {.overwritten = MATRIX_A},
    [SUNZI_ROUTINE_ORGQR] = {MATRIX_A, .is_factored = true, SUNZI_ROUTINE_GEQRF},
    [SUNZI_ROUTINE_UNGQR] = {MATRIX_A, .is_factored = true, SUNZI_ROUTINE_GEQRF},
    [SUNZI_ROUTINE_ORMQR] = {MATRIX_C, .is_factored = true, SUNZI_ROUTINE_GEQRF},
    [SUNZI_ROUTINE_UNMQR] = {MATRIX_C, .is_factored = true, SUNZI_ROUTINE_GEQRF},
};

// Any matrix will do for a spectral routine, but for a pencil's B.
static const struct recipe spectral_recipe = {.overwritten = MATRIX_A};

// A complex normal entry has a mean modulus of 1.25, so this exceeds the sum over a row, and the matrix is definite.
static double dominant_entry(int64_t order) { return 2 * (double)order + 8; }

// A and a pencil's B have one stride. A Hermitian diagonal is real.
static void set_diagonals(const struct operands *operands, const void *matrix, bool is_dominant) {
    const struct sunzi_shape *shape = &operands->shape;
    const int64_t parts = 1 + shape->is_complex;
    const size_t order = (size_t)shape->k, pitch = (order + 1) * (size_t)parts * sizeof(double);
    for (int64_t member = 0; member < shape->batch; member++) {
        const double *first = (const double *)matrix + member * operands->arguments.stride_a * parts;
        if (is_dominant) gpu_set_spaced(first, pitch, order, dominant_entry(shape->k));
        if (shape->is_complex) gpu_set_spaced(first + 1, pitch, order, 0);
    }
}

static double bytes_of(const struct sunzi_shape *shape, int64_t stride) {
    return (double)stride * (double)shape->batch * (double)(sizeof(double) << shape->is_complex);
}

// A matrix that the routine lacks has no stride.
static bool make_matrix(const void **matrix, const struct sunzi_shape *shape, int64_t stride, unsigned short seed) {
    *matrix = stride ? gpu_normal_data(bytes_of(shape, stride), seed) : NULL;
    return *matrix || !stride;
}

static bool make_lapack_arrays(struct sunzi_arguments *x, const struct sunzi_shape *shape) {
    x->info = gpu_allocate((double)shape->batch * sizeof(int32_t));
    x->pivots = gpu_allocate((double)shape->batch * (double)shape->k * sizeof(int32_t));
    x->tau = gpu_allocate(bytes_of(shape, shape->k));
    x->values = gpu_allocate((double)shape->batch * (double)shape->k * sizeof(double));
    return x->info && x->pivots && x->tau && x->values;
}

// The first k columns of A.
static void factor(const struct operands *operands, enum sunzi_routine routine) {
    struct operands factoring = *operands;
    factoring.shape.routine = routine;
    factoring.shape.n = factoring.arguments.n = operands->shape.k;
    const struct vendor_call call = vendor_prepare(&factoring);
    vendor_queue(&call);
    vendor_end(&call);
}

static bool keep_original(struct operands *operands, enum matrix matrix) {
    const struct sunzi_arguments *x = &operands->arguments;
    const void *const matrices[] = {[MATRIX_A] = x->a, [MATRIX_B] = x->b, [MATRIX_C] = x->c};
    const int64_t strides[] = {[MATRIX_A] = x->stride_a, [MATRIX_B] = x->stride_b, [MATRIX_C] = x->stride_c};
    const double bytes = bytes_of(&operands->shape, strides[matrix]);
    operands->overwritten = matrices[matrix];
    operands->original = gpu_allocate(bytes);
    operands->original_bytes = (size_t)bytes;
    if (operands->original) gpu_copy(operands->original, operands->overwritten, operands->original_bytes);
    return operands->original;
}

static bool keep_b(struct operands *operands) {
    operands->original_b = gpu_allocate((double)operands->original_bytes);
    if (operands->original_b) gpu_copy(operands->original_b, operands->arguments.b, operands->original_bytes);
    return operands->original_b;
}

bool operands_make(struct operands *operands, const struct sunzi_shape *shape) {
    const bool is_spectral = sunzi_is_spectral(shape->routine), is_pencil = sunzi_is_pencil(shape->routine);
    const struct recipe *recipe = is_spectral ? &spectral_recipe : &recipes[shape->routine];
    *operands = (struct operands){.shape = *shape, .arguments = packed_arguments(shape)};
    struct sunzi_arguments *x = &operands->arguments;
    bool made = make_matrix(&x->a, shape, x->stride_a, SEED_A) && make_matrix(&x->b, shape, x->stride_b, SEED_B) &&
                make_matrix(&x->c, shape, x->stride_c, SEED_C);
    if (made && sunzi_is_lapack(shape->routine)) made = make_lapack_arrays(x, shape);
    if (made && recipe->is_dominant) set_diagonals(operands, x->a, true);
    if (made && is_spectral && !sunzi_is_svd(shape->routine)) set_diagonals(operands, x->a, false);
    if (made && is_pencil) set_diagonals(operands, x->b, true);
    if (made && recipe->is_factored) factor(operands, recipe->factoring);
    if (made && recipe->overwritten) made = keep_original(operands, recipe->overwritten);
    if (made && is_pencil) made = keep_b(operands);
    if (!made) operands_free(operands);
    return made;
}

void operands_restore(const struct operands *operands) {
    if (operands->original) gpu_copy(operands->overwritten, operands->original, operands->original_bytes);
    if (operands->original_b) gpu_copy(operands->arguments.b, operands->original_b, operands->original_bytes);
}

void operands_free(const struct operands *operands) {
    const struct sunzi_arguments *x = &operands->arguments;
    const void *const all[] = {
        x->a, x->b, x->c, x->info, x->pivots, x->tau, x->values, operands->original, operands->original_b};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) gpu_release(all[i]);
}
