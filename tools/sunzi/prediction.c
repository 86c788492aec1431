#include "tools/sunzi/prediction.h"

#include <stdio.h>

enum { LEFT, RIGHT }; // cuBLAS's numbers

static bool is_sided(enum sunzi_form form) { return form == SUNZI_FORM_SYMMETRIC || form == SUNZI_FORM_TRIANGULAR; }

bool is_a_call(const struct sunzi_shape *shape) {
    const int64_t sizes[] = {shape->m, shape->n, shape->k, shape->batch};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (sizes[i] < 1 || sizes[i] > INT32_MAX) return false;
    const enum sunzi_form form = sunzi_routines[shape->routine].form;
    if (form == SUNZI_FORM_GENERAL) return true;
    if (is_sided(form)) return shape->k == shape->m || shape->k == shape->n;
    return shape->m == shape->n && (form != SUNZI_FORM_CHOLESKY || (shape->k == shape->n && shape->batch == 1));
}

struct sunzi_arguments packed_arguments(const struct sunzi_shape *shape) {
    const int64_t m = shape->m, n = shape->n, k = shape->k;
    const enum sunzi_form form = sunzi_routines[shape->routine].form;
    struct sunzi_arguments x = {.m = m, .n = n, .k = k, .batch = shape->batch, .lda = m, .ldb = m, .ldc = m};
    if (form == SUNZI_FORM_GENERAL) x.ldb = k;
    if (is_sided(form)) {
        x.side = k == m ? LEFT : RIGHT;
        x.lda = k;
    }
    x.stride_a = x.lda * k;
    if (form != SUNZI_FORM_RANK_K && form != SUNZI_FORM_CHOLESKY) x.stride_b = is_sided(form) ? m * n : k * n;
    if (shape->routine != SUNZI_ROUTINE_TRSM && form != SUNZI_FORM_CHOLESKY) x.stride_c = m * n;
    if (shape->routine == SUNZI_ROUTINE_GEMV) { // its N is the log's k, and its vectors have increments
        x.n = k;
        x.ldb = x.ldc = 1;
    }
    return x;
}

struct sunzi_product product_of(const struct sunzi_shape *shape, const struct sunzi_arguments *arguments) {
    struct sunzi_blas blas = {
        .routine = shape->routine, .arguments = arguments, .batch = shape->batch, .is_complex = shape->is_complex};
    struct sunzi_product product = {0};
    (void)sunzi_describe_blas(&blas, &product); // packed arguments are valid
    product.alpha.value[0] = 1;
    return product;
}

// The addresses differ, so that the planner takes no two matrices for one.
struct sunzi_product packed_product(const struct sunzi_shape *shape) {
    static const double _Complex places[3];
    struct sunzi_arguments x = packed_arguments(shape);
    x.a = &places[0];
    x.b = &places[1];
    x.c = &places[2];
    return product_of(shape, &x);
}

struct prediction predict_call(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    struct sunzi_product product = packed_product(shape);
    struct sunzi_request request = sunzi_request_for(shape->routine, &(struct sunzi_arguments){0}, &product);
    struct sunzi_tuning tuning = sunzi_tuning_of(card);
    struct sunzi_forecast forecast = sunzi_predict(&request, &tuning);
    struct prediction prediction = {.moduli = sunzi_usual_moduli(shape->is_complex, tuning.precision, tuning.moduli),
                                    .native_time = sunzi_native_time(card, shape)};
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
