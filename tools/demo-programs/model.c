// A small product and a linear solve, in plain FP64 and through the C model, with the error of each. Fails if the model
// breaks its bound.
#include "emu/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/demo-programs/matrices.h"

enum { ORDER = 256, FP64_BITS = 53, MULTIPROCESSORS = 24 };

static void multiply_in_fp64(const struct matrices *matrices) {
    size_t n = matrices->n;
    for (size_t j = 0; j < n; j++)
        for (size_t l = 0; l < n; l++)
            for (size_t i = 0; i < n; i++) matrices->c[i + j * n] += matrices->a[i + l * n] * matrices->b[l + j * n];
}

static struct sunzi_matrix column_major(const double *data) {
    return (struct sunzi_matrix){.data = data, .row_stride = 1, .column_stride = ORDER};
}

static struct sunzi_outcome run_model(const struct sunzi_request *request, int precision) {
    // As on a 1:64 card, where any number of moduli is faster than FP64.
    const struct sunzi_tuning tuning = {.precision = precision,
                                        .break_even = 500,
                                        .rates.multiprocessors = MULTIPROCESSORS,
                                        .workspace = (size_t)1 << 30};
    struct sunzi_outcome outcome;
    const enum sunzi_status status = sunzi_model(request, &tuning, &outcome);
    if (status == SUNZI_OK) return outcome;
    fprintf(stderr, "model: the C model refused a call, with status %d\n", status);
    exit(EXIT_FAILURE);
}

static void print_header(const char *what, const char *unit) {
    printf("%s of order %d, with sampled errors in units of 2^-53 %s:\n\n", what, ORDER, unit);
    printf("%-28s %10s %10s %7s %11s\n", "", "max error", "rms error", "moduli", "fp64_share");
}

// Plain FP64 has no outcome.
static void print_row(const char *label, struct product_error error, const struct sunzi_outcome *outcome) {
    printf("%-28s %10.3g %10.3g", label, error.max, error.rms);
    if (outcome) printf(" %7d %11.2f", outcome->moduli, (double)outcome->fp64_terms / (double)outcome->terms);
    putchar('\n');
}

static bool show_model(const struct matrices *matrices, int precision, const char *label) {
    struct sunzi_product product = {.m = ORDER, .n = ORDER, .k = ORDER, .batch = 1, .alpha.value = {1, 0}};
    product.a = column_major(matrices->a);
    product.b = column_major(matrices->b);
    product.c = product.d = column_major(matrices->c);
    memset(matrices->c, 0, sizeof(double) * ORDER * ORDER);
    const struct sunzi_request request = sunzi_one_product(&product);
    const struct sunzi_outcome outcome = run_model(&request, precision);
    const struct product_error error = matrices_error(matrices);
    print_row(label, error, &outcome);
    return error.max <= 1 + ldexp(ORDER, FP64_BITS - precision); // the last rounding, and k u
}

// Gaussian elimination with partial pivoting, on A with b beside it. That last column becomes x.
static void solve_in_fp64(double columns[ORDER + 1][ORDER]) {
    for (int k = 0; k < ORDER; k++) {
        int pivot = k;
        for (int i = k; i < ORDER; i++)
            if (fabs(columns[k][i]) > fabs(columns[k][pivot])) pivot = i;
        for (int j = k; j <= ORDER; j++) {
            const double entry = columns[j][pivot];
            columns[j][pivot] = columns[j][k];
            columns[j][k] = entry;
            for (int i = k + 1; j > k && i < ORDER; i++) columns[j][i] -= columns[k][i] / columns[k][k] * entry;
        }
    }
    double *x = columns[ORDER];
    for (int k = ORDER - 1; k >= 0; k--) {
        x[k] /= columns[k][k];
        for (int i = 0; i < k; i++) x[i] -= columns[k][i] * x[k];
    }
}

// The same through the C model. Returns the factorisation's outcome.
static struct sunzi_outcome solve_on_model(double columns[ORDER + 1][ORDER]) {
    int32_t pivots[ORDER], info;
    struct sunzi_request request = {.operation = SUNZI_LU,
                                    .system = {.a = {column_major(columns[0]), ORDER, ORDER, .members = 1},
                                               .pivots = {.rows = pivots, .count = ORDER},
                                               .info = &info}};
    const struct sunzi_outcome outcome = run_model(&request, FP64_BITS);
    request.operation = SUNZI_LU_SOLVE;
    request.system.b = (struct sunzi_view){column_major(columns[ORDER]), ORDER, 1, .members = 1};
    run_model(&request, FP64_BITS);
    return outcome;
}

static struct product_error show_solve(const struct matrices *matrices, bool on_model) {
    static double columns[ORDER + 1][ORDER];
    memcpy(columns, matrices->a, ORDER * sizeof columns[0]);
    memcpy(columns[ORDER], matrices->b, sizeof columns[0]);
    struct sunzi_outcome outcome;
    if (on_model)
        outcome = solve_on_model(columns);
    else
        solve_in_fp64(columns);
    memcpy(matrices->c, columns[ORDER], sizeof columns[0]);
    const struct product_error error = matrices_residual(matrices);
    print_row(on_model ? "Sunzi" : "Plain FP64", error, on_model ? &outcome : NULL);
    return error;
}

int main(void) {
    struct matrices matrices = matrices_create(ORDER);
    print_header("DGEMM", "|A||B|");
    multiply_in_fp64(&matrices);
    print_row("Plain FP64", matrices_error(&matrices), NULL);
    bool within_bounds = show_model(&matrices, FP64_BITS, "Sunzi");
    within_bounds &= show_model(&matrices, 64, "Sunzi, SUNZI_PRECISION=64");
    within_bounds &= show_model(&matrices, 40, "Sunzi, SUNZI_PRECISION=40");

    putchar('\n');
    print_header("A x = b by LU", "|A||x|");
    const struct product_error plain = show_solve(&matrices, false);
    within_bounds &= plain.max <= ORDER;
    within_bounds &= show_solve(&matrices, true).rms <= 2 * plain.rms;
    matrices_destroy(&matrices);
    return within_bounds ? EXIT_SUCCESS : EXIT_FAILURE;
}
