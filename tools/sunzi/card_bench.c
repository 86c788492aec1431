#include "tools/sunzi/card_bench.h"

#include <ctype.h>
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/gpu.h"
#include "tools/sunzi/names.h"
#include "tools/sunzi/timing.h"
#include "tools/sunzi/vendor.h"

// Orders are halved until they suit the card, so that reports from different cards can still be compared.
static const struct call {
    const char *title, *routine;
    int largest_order;
    int depth; // of a product whose k is not its order
} calls[] = {
    {"Small product", "d", .largest_order = 1024},
    {"Product", "d", .largest_order = 8192},
    {"Product with a short k", "d", .largest_order = 8192, .depth = 128},
    {"Complex product", "z", .largest_order = 4096},
    {"Triangular solve", "dtrsm", .largest_order = 8192},
    {"Cholesky", "dpotrf", .largest_order = 8192},
    {"LU", "dgetrf", .largest_order = 8192},
    {"QR", "dgeqrf", .largest_order = 8192},
    {"Symmetric eigenproblem", "dsyevd", .largest_order = 8192},
    {"Hermitian eigenproblem", "zheevd", .largest_order = 4096},
    {"SVD", "dgesvd", .largest_order = 2048},
    {"SVD by Jacobi's method", "dgesvdj", .largest_order = 2048},
};

enum { CALLS = sizeof calls / sizeof *calls, SMALLEST_ORDER = 128 };

// Of one native call and one of Sunzi's. Long ones run two or three times each.
static const double LONGEST_SECONDS = 3.5;

struct result {
    char *label;
    const char *problem; // why there is no measurement, or null
    struct measurement measurement;
};

// The matrices take at most half of the free memory. The engine allows itself a quarter of the rest.
static bool suits(const struct sunzi_card *card, const struct sunzi_shape *shape, size_t free_bytes) {
    enum { COPIES_OF_A = 6 }; // with the one to restore it from, and cuSOLVER's workspace
    const struct sunzi_arguments x = packed_arguments(shape);
    const size_t entries = (size_t)(COPIES_OF_A * x.stride_a + x.stride_b + x.stride_c);
    const size_t bytes = entries * (sizeof(double) << shape->is_complex);
    if (bytes > free_bytes / 2) return false;
    struct sunzi_card as_it_is = *card;
    as_it_is.workspace = MIN(card->workspace, (free_bytes - bytes) / 4);
    const struct prediction call = predict_call(&as_it_is, shape);
    return call.emulated_time > 0 && call.native_time + call.emulated_time <= LONGEST_SECONDS;
}

// The shape as `sunzi bench` takes it, for the caller to free.
static char *label_for(const struct sunzi_card *card, const struct call *call, size_t free_bytes) {
    for (int order = call->largest_order;; order /= 2) {
        char *label = call->depth ? format_text("%s:%dx%dx%d", call->routine, order, order, call->depth)
                                  : format_text("%s:%d", call->routine, order);
        const struct sunzi_shape shape = shape_named(label);
        if (order == SMALLEST_ORDER || suits(card, &shape, free_bytes)) return label;
        free(label);
    }
}

// Punctuation goes as character references, which Markdown reads as nothing but text.
static void print_text(const char *text) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (iscntrl(*c))
            putchar(' ');
        else if (ispunct(*c) && !strchr(".,;-+/()'", *c))
            printf("&#%d;", *c);
        else
            putchar(*c);
    }
}

static void print_fact(const char *title, const char *text) {
    printf("| %s | ", title);
    print_text(text ? text : "not found");
    puts(" |");
}

// Those that change a time or an error.
static void print_settings(const struct sunzi_options *options) {
    static const enum sunzi_option shown[] = {SUNZI_OPTION_PRECISION, SUNZI_OPTION_BOUND, SUNZI_OPTION_MODULI,
                                              SUNZI_OPTION_WORKSPACE, SUNZI_OPTION_KERNEL};
    printf("| Settings |");
    for (size_t i = 0; i < sizeof shown / sizeof *shown; i++) {
        char buffer[SUNZI_VALUE_SIZE];
        printf("%s %s %s", i ? "," : "", sunzi_option_table[shown[i]].key,
               sunzi_option_text(options, shown[i], buffer));
    }
    puts(" |");
}

static void print_machine(const struct sunzi_card *card, const char *name, size_t free_bytes) {
    print_fact("Card", name);
    puts("| --- | --- |");
    printf("| Hardware | SM %d, %d multiprocessors, %.1f GiB free |\n", card->sm, card->multiprocessors,
           (double)free_bytes / 0x1p30);
    print_fact("Driver", gpu_driver_version());
    print_fact("cuBLAS", vendor_version(SUNZI_LIBRARY_cublas));
    print_fact("cuSOLVER", vendor_version(SUNZI_LIBRARY_cusolver));
    printf("| Sunzi | " VERSION ", built with CUDA %d.%d |\n", cuda_major(CUDA_VERSION), cuda_minor(CUDA_VERSION));
    const char *built_in = card->builtin ? "built in" : "estimated";
    printf("| Rates, %s | FP64 %.3g TFLOP/s, INT8 %.4g TOP/s, memory %.4g GB/s |\n",
           card->user ? "from a policy file" : built_in, card->fp64_rate / 1e12, card->int8_rate / 1e12,
           card->bandwidth / 1e9);
    print_settings(&card->options);
}

static void print_row(const struct call *call, const struct result *result) {
    printf("| %s | `%s` | ", call->title, result->label);
    if (result->problem) {
        printf("- | - | - | - | - | Not measured. ");
        print_text(result->problem);
        puts(" |");
        return;
    }
    const struct measurement *m = &result->measurement;
    printf("%.3f | %.3f | %.2f | %.2f | %s | ", m->native * 1e3, m->emulated * 1e3, m->native / m->emulated,
           m->prediction.native_time / m->prediction.emulated_time, m->prediction.emulate ? "emulated" : "forwarded");
    if (m->outcome.error < 0)
        puts("- |");
    else
        printf("%.3g |\n", m->outcome.error);
}

static struct result run_call(const struct sunzi_card *card, int number, size_t free_bytes) {
    struct result result = {.label = label_for(card, &calls[number], free_bytes)};
    fprintf(stderr, "[%d/%d] %s, %s: ", number + 1, CALLS, calls[number].title, result.label);
    const struct sunzi_shape shape = shape_named(result.label);
    if (sunzi_is_lapack(shape.routine) && !vendor_version(SUNZI_LIBRARY_cusolver))
        result.problem = "cuSOLVER was not found.";
    else
        result.problem = measure(card, &shape, &result.measurement);
    if (result.problem)
        fprintf(stderr, "not measured. %s\n", result.problem);
    else
        fprintf(stderr, "%.2fx\n", result.measurement.native / result.measurement.emulated);
    return result;
}

// The report comes last, so that on a terminal no line of progress lies within it.
bool bench_card(const struct sunzi_card *card, const char *name) {
    const size_t free_bytes = gpu_free_bytes();
    struct result results[CALLS];
    for (int i = 0; i < CALLS; i++) results[i] = run_call(card, i, free_bytes);
    fputc('\n', stderr);

    print_machine(card, name, free_bytes);
    puts("\n| Call | Shape | Native, ms | Sunzi, ms | Speedup | Predicted | Mode `auto` | Error |\n"
         "| --- | --- | --- | --- | --- | --- | --- | --- |");
    bool is_whole = true;
    for (int i = 0; i < CALLS; i++) {
        print_row(&calls[i], &results[i]);
        is_whole &= !results[i].problem;
        free(results[i].label);
    }
    puts("\nErrors are in units of `u = 2^-53`: a product's largest in a sample over `abs(A) abs(B)`, a "
         "factorisation's\nresidual over `sqrt(n)` times its size, and an eigenproblem's or an SVD's over A's norm.");
    return is_whole;
}
