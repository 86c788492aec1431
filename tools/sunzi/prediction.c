#include "tools/sunzi/prediction.h"

#include <stdio.h>
#include <sys/param.h>

#include "shim/common/enums.h"

static bool is_sided(enum sunzi_form form) { return form == SUNZI_FORM_SYMMETRIC || form == SUNZI_FORM_TRIANGULAR; }
static bool is_solve(enum sunzi_form form) { return form == SUNZI_FORM_POTRS || form == SUNZI_FORM_GETRS; }

bool is_a_call(const struct sunzi_shape *shape) {
    const int64_t m = shape->m, n = shape->n, k = shape->k;
    const int64_t sizes[] = {m, n, k, shape->batch};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (sizes[i] < 1 || sizes[i] > INT32_MAX) return false;
    if (sunzi_is_svd(shape->routine))
        return k == MIN(m, n) && (!shape->vectors || shape->vectors == k || shape->vectors == MAX(m, n));
    if (shape->vectors && shape->vectors != n &&
        !(sunzi_has_range(shape->routine) && shape->vectors > 0 && shape->vectors < n))
        return false;
    switch (sunzi_form_of(shape->routine)) {
    case SUNZI_FORM_GENERAL:
    case SUNZI_FORM_GELS:
    case SUNZI_FORM_GELSD: return true;
    case SUNZI_FORM_SYMMETRIC:
    case SUNZI_FORM_TRIANGULAR: return k == m || k == n;
    case SUNZI_FORM_RANK_K:
    case SUNZI_FORM_RANK_KX:
    case SUNZI_FORM_POSV:
    case SUNZI_FORM_GESV:
    case SUNZI_FORM_RANK_2K: return m == n;
    case SUNZI_FORM_TRTRS:
    case SUNZI_FORM_POTRS:
    case SUNZI_FORM_GETRS: return k == m;
    case SUNZI_FORM_GETRF:
    case SUNZI_FORM_GEQRF: return k == MIN(m, n);
    case SUNZI_FORM_ORGQR: return k <= n && n <= m;
    case SUNZI_FORM_ORMQR: return k <= m;
    default: return m == n && n == k;
    }
}

// The lowest eigenvalues, and a pencil of the first type.
static void pack_eigenproblem(const struct sunzi_shape *shape, struct sunzi_arguments *x) {
    x->job = shape->vectors ? WITH_VECTORS : NO_VECTORS;
    x->range = FIRST_RANGE + (shape->vectors && shape->vectors < shape->n ? RANGE_BY_INDEX : RANGE_ALL);
    x->first_index = 1;
    x->last_index = shape->vectors ? shape->vectors : shape->n;
    x->pencil = SUNZI_AX_IS_LBX;
    if (sunzi_is_pencil(shape->routine)) x->stride_b = x->stride_a;
}

// V and its adjoint both fit columns of n. U and V have room even where they are not wanted, as Jacobi's method needs.
static void pack_svd(const struct sunzi_shape *shape, struct sunzi_arguments *x) {
    x->economy = shape->vectors <= shape->k;
    x->job = shape->vectors ? WITH_VECTORS : NO_VECTORS;
    if (shape->routine == SUNZI_ROUTINE_GESVD) {
        const char job = x->economy ? 'S' : 'A';
        x->job = x->job_v = shape->vectors ? job : 'N';
    }
    x->ldc = shape->n;
    x->stride_b = shape->m * (x->economy ? shape->k : shape->m);
    x->stride_c = shape->n * (x->economy && shape->routine != SUNZI_ROUTINE_GESVD ? shape->k : shape->n);
}

static struct sunzi_arguments packed_lapack(const struct sunzi_shape *shape) {
    const int64_t m = shape->m, n = shape->n, k = shape->k;
    const enum sunzi_form form = sunzi_form_of(shape->routine);
    struct sunzi_arguments x = {.m = m, .n = n, .k = k, .batch = shape->batch, .lda = m, .ldb = m, .ldc = m};
    x.stride_a = is_solve(form) || form == SUNZI_FORM_ORMQR ? m * k : m * n;
    if (form == SUNZI_FORM_GETRI || form == SUNZI_FORM_ORMQR) x.stride_c = m * n;
    if (is_solve(form)) {
        x.n = m;
        x.right_sides = n;
        x.stride_b = m * n;
    }
    if (sunzi_is_svd(shape->routine))
        pack_svd(shape, &x);
    else if (sunzi_is_spectral(shape->routine))
        pack_eigenproblem(shape, &x);
    return x;
}

struct sunzi_arguments packed_arguments(const struct sunzi_shape *shape) {
    if (sunzi_is_lapack(shape->routine)) return packed_lapack(shape);
    const int64_t m = shape->m, n = shape->n, k = shape->k;
    const enum sunzi_form form = sunzi_routines[shape->routine].form;
    struct sunzi_arguments x = {.m = m, .n = n, .k = k, .batch = shape->batch, .lda = m, .ldb = m, .ldc = m};
    if (form == SUNZI_FORM_GENERAL) x.ldb = k;
    if (is_sided(form)) {
        x.side = k == m ? LEFT : RIGHT;
        x.lda = k;
    }
    x.stride_a = x.lda * k;
    if (form != SUNZI_FORM_RANK_K) x.stride_b = is_sided(form) ? m * n : k * n;
    if (shape->routine != SUNZI_ROUTINE_TRSM) x.stride_c = m * n;
    if (shape->routine == SUNZI_ROUTINE_GEMV) { // its N is the log's k, and its vectors have increments
        x.n = k;
        x.ldb = x.ldc = 1;
    }
    return x;
}

static struct sunzi_product product_of(const struct sunzi_shape *shape, const struct sunzi_arguments *arguments) {
    struct sunzi_blas blas = {
        .routine = shape->routine, .arguments = arguments, .batch = shape->batch, .is_complex = shape->is_complex};
    struct sunzi_product product = {0};
    (void)sunzi_describe_blas(&blas, &product); // packed arguments are valid
    product.alpha.value[0] = 1;
    return product;
}

struct sunzi_request request_of(const struct sunzi_shape *shape, const struct sunzi_arguments *arguments,
                                struct sunzi_product *product) {
    if (!sunzi_is_lapack(shape->routine)) {
        *product = product_of(shape, arguments);
        return (struct sunzi_request){sunzi_operation_of(shape->routine), product, .count = 1};
    }
    const struct sunzi_lapack lapack = {
        .routine = shape->routine, .arguments = arguments, .batch = shape->batch, .is_complex = shape->is_complex};
    struct sunzi_lapack_call call;
    (void)sunzi_describe_lapack(&lapack, &call);
    return sunzi_lapack_request(&call);
}

// The addresses differ, so that the planner takes no two matrices for one.
static struct sunzi_arguments placed_arguments(const struct sunzi_shape *shape) {
    static struct {
        double _Complex a, b, c, tau;
        double values;
        int32_t pivots, info;
    } places;
    struct sunzi_arguments x = packed_arguments(shape);
    x.a = &places.a;
    x.b = &places.b;
    x.c = &places.c;
    x.tau = &places.tau;
    x.pivots = &places.pivots;
    x.info = &places.info;
    x.values = &places.values;
    return x;
}

struct sunzi_product packed_product(const struct sunzi_shape *shape) {
    const struct sunzi_arguments x = placed_arguments(shape);
    return product_of(shape, &x);
}

struct prediction predict_call(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    const struct sunzi_arguments x = placed_arguments(shape);
    struct sunzi_product product;
    struct sunzi_request request = request_of(shape, &x, &product);
    struct sunzi_tuning tuning = sunzi_tuning_of(card);
    struct sunzi_forecast forecast = sunzi_predict(&request, &tuning);
    struct prediction prediction = {.moduli = sunzi_usual_moduli(shape->is_complex, tuning.precision, tuning.moduli),
                                    .native_time = sunzi_native_time(card, shape),
                                    .forwarded_time = sunzi_forwarded_time(card, shape)};
    prediction.emulate = sunzi_choose(card, shape, &request, &tuning, &prediction.reason);
    if (forecast.status == SUNZI_OK) {
        if (request.operation == SUNZI_MULTIPLY || request.operation == SUNZI_RANK_2K)
            prediction.method = sunzi_method_of(&product, &tuning);
        prediction.emulated_time = forecast.seconds;
        prediction.workspace = forecast.bytes;
    } else if (prediction.emulate) {
        prediction.emulate = false;
        prediction.reason = sunzi_refusal(forecast.status);
    }
    return prediction;
}

void print_method(const struct prediction *prediction) {
    if (prediction->method == SUNZI_BY_RESIDUES) printf(" method=residues");
    if (prediction->method == SUNZI_BY_DIGITS) printf(" method=digits");
}

struct stage_work stage_work_of(const struct sunzi_shape *shape, int moduli) {
    double m = (double)shape->m, n = (double)shape->n, k = (double)shape->k;
    double parts = (double)shape->batch * (1 + shape->is_complex);
    double planes = parts * moduli, element = parts * sizeof(double);
    return (struct stage_work){.scan = (m + n) * k * element,
                               .split = (m + n) * k * (element + planes),
                               .multiply = 2 * m * n * k * planes,
                               .reconstruct = m * n * (planes + element)};
}

void print_rates(const struct sunzi_card *card) {
    printf("sm=%d fp64_ratio=1:%g fp64_tflops=%.3g int8_tops=%.4g bandwidth_gbs=%.4g break_even=%d\n", card->sm,
           card->fp64_ratio, card->fp64_rate / 1e12, card->int8_rate / 1e12, card->bandwidth / 1e9,
           sunzi_tuning_of(card).break_even);
}
