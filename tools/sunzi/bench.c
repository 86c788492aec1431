// `sunzi bench`: the native library against the engine, on the same data in one run.
#include <stdio.h>
#include <stdlib.h>

#include "tools/sunzi/card_bench.h"
#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"
#include "tools/sunzi/gpu.h"
#include "tools/sunzi/names.h"
#include "tools/sunzi/timing.h"

enum { GPU, CPU, BLAS, CARD };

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
static const char *bench_shape(const struct sunzi_card *card, const char *label) {
    const struct sunzi_shape shape = shape_named(label);
    struct measurement measurement;
    const char *problem = measure(card, &shape, &measurement);
    if (problem) return problem;

    const struct sunzi_outcome outcome = measurement.outcome;
    const struct prediction prediction = measurement.prediction;
    const double native = measurement.native;
    const double emulated = measurement.emulated;
    const double teraflops = sunzi_flops(&shape) / 1e12;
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
    if (arguments->flags[CARD] && (arguments->count || arguments->flags[CPU]))
        usage_error("--card has its own shapes, and takes no --cpu");
    char *const *shapes = arguments->count ? arguments->operands : usual;
    for (char *const *shape = shapes; *shape; shape++) {
        const struct sunzi_shape checked = shape_named(*shape);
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
    if (arguments->flags[CARD]) return bench_card(&card, device->name) ? EXIT_SUCCESS : EXIT_FAILURE;
    printf("%s: ", device->name);
    print_rates(&card);

    int status = EXIT_SUCCESS;
    for (char *const *shape = shapes; *shape; shape++) {
        fflush(stdout);
        const struct sunzi_shape sizes = shape_named(*shape);
        const char *problem =
            arguments->flags[CPU] ? bench_cpu(&card, ordinal, &sizes, *shape) : bench_shape(&card, *shape);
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
              [BLAS] = {"blas", "FILE", "that BLAS; the default is libblas.so.3"},
              [CARD] = {"card", NULL, "time a standard set of products and solvers, and print a Markdown report"}},
    .takes_settings = true,
    .main = bench,
};
