// `sunzi calibrate`: a policy section from measured rates.
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"
#include "tools/sunzi/gpu.h"
#include "tools/sunzi/save.h"
#include "tools/sunzi/timing.h"

enum { GPU, SAVE, BLAS };

enum { STEPS = 5, FREE_SHARE = 4 }; // a test takes one part in this many of the free memory

static void progress(const char *what) {
    static int step;
    if (isatty(STDERR_FILENO)) fprintf(stderr, "[%d/%d] Measuring %s...\n", ++step, STEPS, what);
}

static bool is_too_large(double order, double flops_a_second) {
    enum { MATRICES = 3 };
    const double longest_seconds = 0.3;
    return 2 * order * order * order > longest_seconds * flops_a_second ||
           MATRICES * order * order * sizeof(double) > (double)gpu_free_bytes() / FREE_SHARE;
}

static struct sunzi_shape make_square(struct operands *operands, double flops_a_second) {
    enum { SMALLEST = 1024, LARGEST = 8192 };
    int64_t n = LARGEST;
    while (n > SMALLEST && is_too_large((double)n, flops_a_second)) n /= 2;
    struct sunzi_shape shape = {n, n, n, 1, SUNZI_ROUTINE_GEMM, .is_complex = false};
    if (!operands_make(operands, &shape)) fail("the card has too little free memory");
    return shape;
}

// The policy's rate may be far off, so a run of the smallest size decides the size of the real one.
static double fp64_rate(void) {
    double rate = 0;
    for (int run = 0; run < 2; run++) {
        struct operands operands;
        struct sunzi_shape shape = make_square(&operands, rate);
        rate = sunzi_flops(&shape) / time_native(&operands);
        operands_free(&operands);
    }
    return rate;
}

static double bandwidth(void) {
    enum { MOST_BYTES = 1 << 30, PAGE_BYTES = 4096 };
    size_t bytes = (size_t)fmin(MOST_BYTES, (double)gpu_free_bytes() / FREE_SHARE) / PAGE_BYTES * PAGE_BYTES;
    return 2 * (double)bytes / time_copy(bytes); // each byte is read and written
}

static double int8_rate(const struct sunzi_card *card) {
    enum { MODULI = 14 };
    struct operands operands;
    struct sunzi_shape shape = make_square(&operands, INFINITY);
    // Of the user's settings, none may change what is measured.
    struct sunzi_tuning tuning = {.precision = SUNZI_FP64_BITS,
                                  .moduli = MODULI,
                                  .break_even = MODULI,
                                  .rates = sunzi_tuning_of(card).rates,
                                  .needs_self_test = true,
                                  .workspace = gpu_free_bytes() / 2};
    struct sunzi_outcome outcome;
    double seconds;
    const char *problem = time_emulated(&operands, &tuning, &seconds, &outcome);
    operands_free(&operands);
    if (!problem && outcome.stage_ns[SUNZI_STAGE_MULTIPLY] <= 0) problem = "The card gave no time for it.";
    if (problem) fail("cannot measure the INT8 rate. %s", problem);
    return stage_work_of(&shape, MODULI).multiply / (1e-9 * (double)outcome.stage_ns[SUNZI_STAGE_MULTIPLY]);
}

// The keys for --cpu, as far as this machine has what they measure. The caller frees the text.
static char *host_keys(const struct sunzi_card *card, int ordinal, const char *blas) {
    progress("the link");
    const double link = measure_link(card, ordinal);
    char *link_key = link > 0 ? format_text("link_gbs = %.3g\n", link / 1e9) : format_text("%s", "");
    if (!blas) return link_key;
    progress(blas);
    char *keys =
        format_text("%scpu_gflops = %.4g\ncpu_cores = %d\n", link_key, measure_cpu() / 1e9, rates_here(card).cores);
    free(link_key);
    return keys;
}

// The file that SUNZI_POLICY names need not exist before it is saved.
static const struct sunzi_config *load_for_saving(const char **path) {
    const char *named = getenv("SUNZI_POLICY");
    bool is_new = named && *named && access(named, F_OK) != 0 && errno == ENOENT;
    if (is_new) setenv("SUNZI_POLICY", "/dev/null", 1);
    const struct sunzi_config *config = load_good_config();
    *path = is_new ? named : config->policy_path;
    if (!**path) fail("HOME is not set, so name the policy file with --policy");
    return config;
}

static int calibrate(const struct arguments *arguments) {
    int ordinal = gpu_ordinal(arguments->flags[GPU]);
    const char *path = NULL;
    const struct sunzi_config *config = arguments->flags[SAVE] ? load_for_saving(&path) : load_good_config();
    const char *blas = open_blas(arguments->flags[BLAS]);
    const struct sunzi_device *device = gpu_open(ordinal);
    struct sunzi_card card;
    sunzi_card_of_device(&card, config, device);

    progress("native DGEMM");
    card.fp64_rate = fp64_rate();
    progress("memory bandwidth");
    card.bandwidth = bandwidth();
    progress("the INT8 product");
    card.int8_rate = int8_rate(&card);
    char *host = host_keys(&card, ordinal, blas);

    // A character that would end the value or the title stands as a wildcard.
    char *name = format_text("%s", device->name);
    for (char *c = name; (c = strpbrk(c, "#;[]"));) *c = '?';
    double ratio = exp2(fmax(0, round(log2(card.fp32_rate / card.fp64_rate))));
    char *section = format_text("[%s]\nsm = %d\nname = %s\nfp64_ratio = 1:%.0f\nmultiprocessors = %d\nmemory = %zuM\n"
                                "fp64_tflops = %.4g\nint8_tops = %.4g\nbandwidth_gbs = %.4g\n%s",
                                name, device->sm, name, ratio, device->multiprocessors, device->memory / MEBIBYTE,
                                card.fp64_rate / 1e12, card.int8_rate / 1e12, card.bandwidth / 1e9, host);
    fputs(section, stdout);
    fflush(stdout);
    if (blas && !arguments->flags[BLAS])
        fprintf(stderr, "sunzi: cpu_gflops is that of %s; if your program has a BLAS of its own, name it with --blas\n",
                blas);
    if (path) {
        const char *problem = save_section(path, section);
        if (problem) fail("cannot save in %s: %s", path, problem);
        fprintf(stderr, "sunzi: saved in %s\n", path);
    }
    free(section);
    free(name);
    free(host);
    return EXIT_SUCCESS;
}

const struct command calibrate_command = {
    .name = "calibrate",
    .operands = "",
    .summary = "Measure this card's rates, and print a policy section.",
    .details = "It times native DGEMM, a memory copy and Sunzi's INT8 product, and for --cpu the link\n"
               "and the CPU's DGEMM. Nothing else should be using the machine.",
    .flags = {[GPU] = {"gpu", "N", "the card to measure; the default is 0"},
              [SAVE] = {"save", NULL, "put the section in the policy file, and keep the rest of that file"},
              [BLAS] = {"blas", "FILE", "the CPU BLAS to measure; the default is libblas.so.3, if there is one"}},
    .takes_settings = true,
    .main = calibrate,
};
