// A libFuzzer target. Each input is read as a policy file, as the value of every option, and as a log.
#include "tests/tools/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "policy/decide.h"
#include "tools/sunzi/tally.h"

static void require(bool holds) {
    if (!holds) abort();
}

static void count_warning(void *count, const char *message) {
    require(!strpbrk(message, "\r\n\033"));
    ++*(int *)count;
}

// Whatever is accepted must give usable rates.
static void as_policy(const char *text, size_t size) {
    static struct sunzi_config config;
    int warnings = 0;
    sunzi_options_init(&config.options);
    bool good = sunzi_policy_parse(&config.user, text, size, "input", SUNZI_FROM_FILE, count_warning, &warnings);
    require(warnings == !good);
    for (int i = 0; i < config.user.count; i++) {
        struct sunzi_card card;
        const struct sunzi_shape shape = {4096, 300, 70000, 2, SUNZI_ROUTINE_GEMM, .is_complex = true};
        sunzi_card_resolve(&card, &config,
                           &(struct sunzi_hardware){.name = "RTX 4060", .sm = (int)config.user.sections[i].sm});
        double product = sunzi_native_time(&card, &shape) * card.int8_rate * card.bandwidth * card.multiprocessors;
        require(isfinite(product) && product > 0 && card.workspace > 0);
        require(sunzi_break_even(card.int8_rate, card.fp64_rate, 14) > 14);
    }
    sunzi_config_free(&config);
}

// Whatever is accepted must print as text that reads back the same.
static void as_option(const char *text, size_t size) {
    char *value = strndup(text, size), first[SUNZI_VALUE_SIZE], second[SUNZI_VALUE_SIZE];
    for (int i = 0; value && i < SUNZI_OPTIONS; i++) {
        struct sunzi_options options, again;
        sunzi_options_init(&options);
        sunzi_options_init(&again);
        if (!sunzi_option_set(&options, i, value, SUNZI_FROM_ENVIRONMENT)) continue;
        const char *printed = sunzi_option_text(&options, i, first);
        require(sunzi_option_set(&again, i, printed, SUNZI_FROM_ENVIRONMENT));
        require(strcmp(printed, sunzi_option_text(&again, i, second)) == 0);
    }
    free(value);
}

// The tally is too large to clear for each input, so it runs on.
static void as_log(const char *text, size_t size) {
    static struct tally tally;
    FILE *log = size ? fmemopen((void *)text, size, "r") : NULL;
    if (!log) return;
    require(tally_read(&tally, log));
    require(isfinite(tally.all.flops) && tally.all.fp64_flops >= 0 && tally.all.fp64_flops <= tally.all.flops);
    fclose(log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    as_policy((const char *)data, size);
    as_option((const char *)data, size);
    as_log((const char *)data, size);
    return 0;
}
