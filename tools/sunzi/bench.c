// `sunzi bench`: the native library against the engine, on the same data in one run.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"
#include "tools/sunzi/gpu.h"
#include "tools/sunzi/names.h"
#include "tools/sunzi/timing.h"
#include "tools/sunzi/vendor.h"

enum { GPU, CPU, BLAS };

static _Noreturn void bad_shape(const char *text) {
    usage_error("the shape is \"%s\", but must be like d:8192, z:4096x4096x512 (m, n, k), d:64/8192 (a batch) or "
                "dtrsm:8192x512",
                text);
}

// Moves `*at` past the mark before the number, and past the number.
static int64_t read_number(const char **at, const char *text, int64_t least) {
    char *end;
    int64_t number = strtoll(*at + 1, &end, 10);
    if (!isdigit((unsigned char)(*at)[1]) || number < least || number > INT32_MAX) bad_shape(text);
    *at = end;
    return number;
}

// ROUTINE:SIZES or ROUTINE:SIZES/BATCH. A bare d or z is GEMM, and one size stands for all.
static struct sunzi_shape read_shape(const char *text) {
    const char *at = strchr(text, ':');
    if (!at) bad_shape(text);
    struct sunzi_span name = {text, (size_t)(at - text)};
    if (sunzi_same(name, sunzi_span("d"))) name = sunzi_span("dgemm");
    if (sunzi_same(name, sunzi_span("z"))) name = sunzi_span("zgemm");
    struct sunzi_shape shape = routine_named(name);
    const struct sunzi_routine_row *row = &sunzi_routines[shape.routine];

    const int64_t first = read_number(&at, text, 1);
    int64_t sizes[MOST_SIZES] = {first, first, first};
    size_t count = 1;
    for (; count < strlen(row->sizes) && tolower((unsigned char)*at) == 'x'; count++)
        sizes[count] = read_number(&at, text, row->sizes[count] == 'V' ? 0 : 1);
    if (*at == '/') shape.batch = read_number(&at, text, 1);
    if (count == 2 && sunzi_is_svd(shape.routine)) sizes[count++] = MIN(sizes[0], sizes[1]); // thin
    if (*at || (count != 1 && count != strlen(row->sizes))) bad_shape(text);
    set_sizes(&shape, sizes);
    if (sunzi_is_lapack(shape.routine)) require_lapack_call(&shape);
    if (!vendor_entry(&shape))
        usage_error("the shape is \"%s\", but of BLAS only gemm, gemv and trsm come in batches", text);
    return shape;
}

// The least work of the stages is known only for a GEMM by residues, so any other call shows times alone. By digits,
// the multiply is the whole local kernel, and nothing is certified beforehand.
static void print_stages(const struct sunzi_card *card, const struct sunzi_shape *shape, enum sunzi_method method,
                         const struct sunzi_outcome *outcome) {
    struct stage_work work = {0};
    const bool is_known = shape->routine == SUNZI_ROUTINE_GEMM && method == SUNZI_BY_RESIDUES;
    if (is_known) work = stage_work_of(shape, outcome->moduli);
    const double in_fp64 = (double)outcome->fp64_terms / (double)outcome->terms;
    const double by_residues =
        1 - in_fp64 - (double)(outcome->local_terms + outcome->skipped_terms) / (double)outcome->terms;
    const struct {
        const char *name, *limit;
        double least_seconds;
    } stages[SUNZI_STAGES] = {
        [SUNZI_STAGE_SCAN] = {"scan", "copy bandwidth", work.scan / card->bandwidth},
        [SUNZI_STAGE_CERTIFY] = {method == SUNZI_BY_DIGITS ? NULL : "certify"},
        [SUNZI_STAGE_SPLIT] = {"split", "copy bandwidth", outcome->moduli ? work.split / card->bandwidth : 0},
        [SUNZI_STAGE_MULTIPLY] = {"multiply", "the INT8 rate", by_residues * work.multiply / card->int8_rate},
        [SUNZI_STAGE_RECONSTRUCT] = {"reconstruct", "copy bandwidth", by_residues * work.reconstruct / card->bandwidth},
        [SUNZI_STAGE_FP64] = {"fp64", "the FP64 rate", in_fp64 * sunzi_flops(shape) / card->fp64_rate},
        [SUNZI_STAGE_PANEL] = {"panel"},
        [SUNZI_STAGE_MOVE] = {"move"},
        [SUNZI_STAGE_BAND] = {"band"},
        [SUNZI_STAGE_CHASE] = {"chase"},
        [SUNZI_STAGE_CONQUER] = {"conquer"},
        [SUNZI_STAGE_BACK] = {"back"},
        [SUNZI_STAGE_CHECK] = {"check"},
    };
    for (int i = 0; i < SUNZI_STAGES; i++) {
        double seconds = 1e-9 * (double)outcome->stage_ns[i];
        if (!stages[i].name || seconds <= 0) continue;
        printf("  %-11s %9.3f ms", stages[i].name, seconds * 1e3);
        if (stages[i].least_seconds > 0)
            printf(" %4.0f%% of %s", 100 * stages[i].least_seconds / seconds, stages[i].limit);
        putchar('\n');
    }
}

// Returns null, or why the shape could not be measured.
static const char *measure(const struct sunzi_card *card, const char *label) {
    struct sunzi_shape shape = read_shape(label);
    struct operands operands;
    if (!operands_make(&operands, &shape)) return "The matrices do not fit in the card's free memory.";
    struct sunzi_tuning tuning = sunzi_tuning_of(card);
    tuning.verify = true;
    struct sunzi_outcome outcome;
    double emulated, native = time_native(&operands), teraflops = sunzi_flops(&shape) / 1e12;
    const char *problem = time_emulated(&operands, &tuning, &emulated, &outcome);
    operands_free(&operands);
    if (problem) return problem;

    struct prediction prediction = predict_call(card, &shape);
    printf("\nshape=%s speedup=%.2f", label, native / emulated);
    if (!(outcome.error < 0)) printf(" error=%.3g", outcome.error); // a solve within one block has no product to sample
    printf(" moduli=%d fp64_share=%.2f auto=%s reason=%s predicted_speedup=%.2f", outcome.moduli,
           (double)outcome.fp64_terms / (double)outcome.terms, prediction.emulate ? "emulated" : "forwarded",
           sunzi_reason_word(prediction.reason), prediction.native_time / prediction.emulated_time);
    print_method(&prediction);
    if (sunzi_is_lapack(shape.routine))
        printf(" predicted_native_ms=%.3f predicted_forwarded_ms=%.3f predicted_sunzi_ms=%.3f",
               prediction.native_time * 1e3, prediction.forwarded_time * 1e3, prediction.emulated_time * 1e3);
    printf("\n  %-11s %9.3f ms %7.3g TFLOP/s\n", "native", native * 1e3, teraflops / native);
    printf("  %-11s %9.3f ms %7.3g TFLOP/s\n", "sunzi", emulated * 1e3, teraflops / emulated);
    print_stages(card, &shape, prediction.method, &outcome);
    return NULL;
}

static int bench(const struct arguments *arguments) {
    static char *const usual[] = {"d:1024", "d:4096", "z:2048", NULL};
    char *const *shapes = arguments->count ? arguments->operands : usual;
    for (char *const *shape = shapes; *shape; shape++) {
        const struct sunzi_shape checked = read_shape(*shape);
        (arguments->flags[CPU] ? require_cpu_routine : require_gpu_routine)(&checked);
        if (arguments->flags[CPU] && sunzi_is_lapack(checked.routine))
            usage_error("--cpu times only the BLAS; `sunzi explain --cpu` predicts LAPACK");
    }
    if (arguments->flags[BLAS] && !arguments->flags[CPU]) usage_error("--blas needs --cpu");
    int ordinal = gpu_ordinal(arguments->flags[GPU]);
    const struct sunzi_config *config = load_good_config();
    const struct sunzi_device *device =
        arguments->flags[CPU] ? open_for_cpu(ordinal, arguments->flags[BLAS]) : gpu_open(ordinal);
    struct sunzi_card card;
    sunzi_card_of_device(&card, config, device);
    card.options.mode = SUNZI_MODE_AUTO;
    printf("%s: ", device->name);
    print_rates(&card);

    int status = EXIT_SUCCESS;
    for (char *const *shape = shapes; *shape; shape++) {
        fflush(stdout);
        const struct sunzi_shape sizes = read_shape(*shape);
        const char *problem =
            arguments->flags[CPU] ? bench_cpu(&card, ordinal, &sizes, *shape) : measure(&card, *shape);
        if (!problem) continue;
        fprintf(stderr, "sunzi: %s was not measured. %s\n", *shape, problem);
        status = EXIT_FAILURE;
    }
    return status;
}

const struct command bench_command = {
    .name = "bench",
    .operands = "[SHAPE...]",
    .summary = "Time cuBLAS and cuSOLVER against Sunzi on this card.",
    .details = "A shape is d:N or d:MxNxK for DGEMM, and z:... for ZGEMM. The default is d:1024 d:4096 z:2048.\n"
               "Any routine of `sunzi explain` may stand before the colon, with its sizes or one for all, as in\n"
               "dtrsm:8192x512 and zgeqrf:4096. d:64/8192 is a batch of 8192; gemv, trsm, potrf, potrs, getrf,\n"
               "getrs, getri, syevd and heevd have batches too. dsyevd:4096x0 asks for the eigenvalues alone.\n"
               "Both paths always run, on normal data; auto= says which one mode auto would take.\n"
               "The error is the largest in a sample of entries, in units of u |A||B|; for LAPACK, a scaled residual.",
    .flags = {[GPU] = {"gpu", "N", "the card to measure; the default is 0"},
              [CPU] = {"cpu", NULL, "time a CPU BLAS against the card, on matrices in the host's memory"},
              [BLAS] = {"blas", "FILE", "that BLAS; the default is libblas.so.3"}},
    .takes_settings = true,
    .main = bench,
};
