// `sunzi info`: the cards, and the settings in force.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "tools/sunzi/command.h"
#include "tools/sunzi/prediction.h"

static void print_setting(const struct sunzi_options *options, enum sunzi_option option, const char *origin) {
    char buffer[SUNZI_VALUE_SIZE];
    const char *value = sunzi_option_text(options, option, buffer);
    printf("  %-16s %-10s (%s)\n", sunzi_option_table[option].variable, *value ? value : "unset", origin);
}

// An untitled section has no name to print, so each of the user's is known by its line.
static void print_section(const struct sunzi_config *config, const struct sunzi_section *section) {
    if (section->title[0]) printf("[%s] at ", section->title);
    printf("%s:%d", config->policy_path, section->line);
}

// Returns false if it found a fault.
static bool run_self_test(const struct sunzi_device *device) {
    const char *last_case;
    printf("  Self-test: ");
    fflush(stdout);
    const int64_t start = sunzi_now_ns();
    const enum sunzi_status status = sunzi_self_test(device, &last_case);
    if (status == SUNZI_OK)
        printf("passed in %.2f s\n", (double)(sunzi_now_ns() - start) * 1e-9);
    else if (status == SUNZI_WRONG_KERNELS)
        puts(sunzi_load_failure());
    else if (status == SUNZI_UNTESTED)
        puts("not finished, since the card is too busy or too full");
    else
        printf("the driver failed in the case \"%s\"\n", last_case ? last_case : "none");
    return status == SUNZI_OK || status == SUNZI_UNTESTED;
}

// Returns false if they should work and do not. A card that is full or taken says nothing of the build.
static bool check_kernels(const struct sunzi_card *card, const struct sunzi_device *device) {
    printf("  Kernels:   ");
    if (!sunzi_card_is_served(card)) {
        puts("none, since the card has no INT8 tensor cores; every call is forwarded");
        return true;
    }
    fflush(stdout); // the driver may take a minute to compile them
    const enum sunzi_status status = sunzi_load_kernels(device);
    if (status == SUNZI_OK)
        puts("they load");
    else if (status == SUNZI_NO_KERNEL)
        puts(sunzi_load_failure());
    else
        puts(status == SUNZI_NO_MEMORY ? "not tried, since the card's memory is full"
                                       : "not tried, since the card refuses a new context");
    return status == SUNZI_OK ? run_self_test(device) : status != SUNZI_NO_KERNEL;
}

// Returns what check_kernels does.
static bool print_device(const struct sunzi_config *config, const struct sunzi_device *device) {
    struct sunzi_card card;
    sunzi_card_of_device(&card, config, device);
    printf("\nDevice %d: %s\n", device->ordinal, device->name);
    printf("  Driver:    SM %d, %d multiprocessors, %.1f GiB, FP64:FP32 1:%d\n", device->sm, device->multiprocessors,
           (double)device->memory / 0x1p30, device->fp32_per_fp64);
    printf("  Section:   ");
    if (card.user) print_section(config, card.user);
    if (card.builtin) printf("%sbuilt-in [%s]", card.user ? ", over " : "", card.builtin->title);
    puts(card.user || card.builtin ? "" : "none, so the rates are estimates; `sunzi calibrate --save` measures them");
    printf("  In force:  ");
    print_rates(&card);
    printf("  Workspace: up to %.4g GiB\n", (double)card.workspace / 0x1p30);
    if (device->lacks_pools) puts("  Memory:    the card has no memory pools, so calls use plain allocations");
    if (device->lacks_virtual_memory)
        puts("  Memory:    the card has no virtual memory, so graphs use one plain allocation");
    if (card.min_size) printf("  Limit:     min_size = %lld\n", (long long)card.min_size);
    if (card.max_moduli) printf("  Limit:     max_moduli = %d\n", card.max_moduli);
    for (int i = 0; i < SUNZI_OPTIONS; i++)
        if (card.options.origin[i] == SUNZI_FROM_FILE) print_setting(&card.options, i, "policy file");
    return check_kernels(&card, device);
}

static int info(const struct arguments *arguments) {
    const struct sunzi_config *config = load_config();
    char *library = find_library("libsunzi.so", "../../shim");
    printf("Sunzi " VERSION "\nLibrary:     %s\n", library ? library : "not found");
    free(library);
    const char *path = config->policy_path, *state = "";
    if (*path && !config->file_found) state = access(path, F_OK) == 0 ? " (not read)" : " (not present)";
    printf("Policy file: %s%s\n", *path ? path : "none", state);
    for (int i = 0; i < config->user.count; i++) {
        printf("  ");
        print_section(config, &config->user.sections[i]);
        printf(": SM %g, FP64:FP32 1:%g\n", config->user.sections[i].sm, config->user.sections[i].fp64_ratio);
    }

    puts("\nSettings:");
    for (int i = 0; i < SUNZI_OPTIONS; i++) {
        const char *origin = config->options.origin[i] == SUNZI_FROM_DEFAULT ? "default" : "environment";
        print_setting(&config->options, i, arguments->setting_given[i] ? "command line" : origin);
    }

    int count = 0;
    bool works = true;
    for (const struct sunzi_device *device; (device = sunzi_device_at(count)); count++)
        works &= print_device(config, device);
    if (!count && sunzi_load_failure()) fail("%s", sunzi_load_failure());
    if (!count) puts("\nNo GPU was found. `sunzi explain --device NAME` shows what a card would do.");
    if (config->bad) fail("every call is forwarded until the settings are corrected");
    if (!works) fail("every call is forwarded on a card where the kernels do not load or fail the self-test");
    return EXIT_SUCCESS;
}

const struct command info_command = {
    .name = "info",
    .operands = "",
    .summary = "Show the cards, the policy that matches each, and the settings.",
    .details = "It runs the self-test on each card, and needs none. The exit status is 1 if a setting or the policy\n"
               "file is wrong, if the driver or the kernels do not load, or if the self-test fails.",
    .takes_settings = true,
    .main = info,
};
