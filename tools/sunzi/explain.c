// `sunzi explain`: the decision for one call, and the predictions behind it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"
#include "tools/sunzi/names.h"
#include "tools/sunzi/prediction.h"

enum { DEVICE, GPU, BATCH, CPU };

static bool is_empty(const struct sunzi_shape *shape) { return !shape->m || !shape->n || !shape->k || !shape->batch; }

static struct sunzi_shape read_shape(const struct arguments *arguments) {
    struct sunzi_shape shape = routine_named(sunzi_span(arguments->operands[0]));
    const struct sunzi_routine_row *row = &sunzi_routines[shape.routine];
    int count = (int)strlen(row->sizes);
    if (arguments->count != 1 + count)
        usage_error("%c%s takes %d size%s, but got %d", type_letter(&shape), row->word, count, count == 1 ? "" : "s",
                    arguments->count - 1);
    int64_t sizes[MOST_SIZES] = {0};
    for (int i = 0; i < count; i++)
        sizes[i] = whole_number((char[]){row->sizes[i], '\0'}, arguments->operands[1 + i], 0, INT32_MAX);
    set_sizes(&shape, sizes);
    if (arguments->flags[BATCH]) shape.batch = whole_number("--batch", arguments->flags[BATCH], 0, INT32_MAX);
    if (sunzi_is_lapack(shape.routine) && !is_empty(&shape)) require_lapack_call(&shape);
    return shape;
}

// Returns the card's name.
static const char *choose_card(struct sunzi_card *card, const struct arguments *arguments) {
    const char *title = arguments->flags[DEVICE], *gpu = arguments->flags[GPU];
    if (title && gpu) usage_error("give --device or --gpu, but not both");
    int ordinal = gpu_ordinal(gpu);
    const struct sunzi_config *config = load_good_config();
    const struct sunzi_device *device = title ? NULL : sunzi_device_at(ordinal);
    if (device) {
        sunzi_card_of_device(card, config, device);
        return device->name;
    }
    if (!title && !gpu && config->user.count) title = config->user.sections[0].title;
    if (!title) fail("there is no GPU %d here; name a card, as in --device \"RTX 4060\"", ordinal);
    return card_named(card, config, title);
}

// The two settings that count moduli surprise those who multiply complex matrices.
static void explain_moduli(const struct sunzi_card *card, const struct prediction *prediction) {
    const int fixed = (int)card->options.moduli;
    if (fixed && prediction->moduli > fixed)
        printf("A complex product's moduli are smaller, so it takes %d for the bits that %d give a real one.\n",
               prediction->moduli, fixed);
    if (!fixed && prediction->reason == SUNZI_REASON_LIMIT && card->max_moduli && prediction->moduli > card->max_moduli)
        printf("Ordinary data of this type takes %d moduli, and max_moduli is %d.\n", prediction->moduli,
               card->max_moduli);
}

static int explain(const struct arguments *arguments) {
    if (!arguments->count) usage_error("name a routine and its sizes, as in: dgemm 8192 8192 8192");
    struct sunzi_shape shape = read_shape(arguments);
    (arguments->flags[CPU] ? require_cpu_routine : require_gpu_routine)(&shape);
    struct sunzi_card card;
    printf("%s: ", choose_card(&card, arguments));
    print_rates(&card);
    if (arguments->flags[CPU]) return explain_cpu(&card, &shape);

    struct prediction prediction =
        is_empty(&shape) ? (struct prediction){.reason = SUNZI_REASON_EMPTY} : predict_call(&card, &shape);
    printf("call=%c%s m=%" PRId64 " n=%" PRId64 " k=%" PRId64, type_letter(&shape), sunzi_routines[shape.routine].word,
           shape.m, shape.n, shape.k);
    if (shape.batch != 1) printf(" batch=%" PRId64, shape.batch);
    if (sunzi_is_spectral(shape.routine)) printf(" vectors=%" PRId64, shape.vectors);
    printf(" path=%s reason=%s%s\n", prediction.emulate ? "emulated" : "forwarded",
           sunzi_reason_word(prediction.reason), card.options.bound == SUNZI_BOUND_NORM ? " bound=norm" : "");
    if (prediction.emulated_time > 0) {
        printf("Predicted: native_ms=%.3f emulated_ms=%.3f speedup=%.2f moduli=%d workspace=%zuM",
               prediction.native_time * 1e3, prediction.emulated_time * 1e3,
               prediction.native_time / prediction.emulated_time, prediction.moduli,
               (prediction.workspace + MEBIBYTE - 1) / MEBIBYTE);
        if (sunzi_is_lapack(shape.routine)) printf(" forwarded_ms=%.3f", prediction.forwarded_time * 1e3);
        print_method(&prediction);
        putchar('\n');
    }
    explain_moduli(&card, &prediction);
    puts(sunzi_reason_advice(prediction.reason));
    return EXIT_SUCCESS;
}

const struct command explain_command = {
    .name = "explain",
    .operands = "ROUTINE SIZE...",
    .summary = "Show what Sunzi would do with one call, and why.",
    .details = "A routine is d or z, and then gemm M N K; gemv, symm, hemm, trmm or trsm M N; syrk, herk,\n"
               "syrkx, herkx, syr2k or her2k N K; potrf, potri, trtri or getri N; getrf or geqrf M N; potrs or\n"
               "getrs M N, for N right-hand sides; orgqr, ungqr, ormqr or unmqr M N K, for K reflectors;\n"
               "syevd, syevdx, syevj, sygvd, sygvdx, sygvj or their he namesakes N V; or gesvd, gesvdj or\n"
               "gesvdp M N V. V counts the vectors: 0 for values alone, and for an SVD those of its wider side.\n"
               "A square operand is on the left.\n"
               "The times are the cost model's predictions for well-scaled data. Nothing runs on a GPU.",
    .flags = {[DEVICE] = {"device", "NAME", "the card of a policy section, such as \"RTX 4060\"; needs no GPU"},
              [GPU] = {"gpu", "N", "a card of this machine; the default is 0"},
              [BATCH] = {"batch", "N", "the number of problems in the call"},
              [CPU] = {"cpu", NULL, "a call to a CPU BLAS or LAPACK, such as dsyevr N V or dgesv N K"}},
    .takes_settings = true,
    .main = explain,
};
