// The policy file: INI text in, sections out.
#ifndef SUNZI_POLICY_FILE_H
#define SUNZI_POLICY_FILE_H

#include "policy/options.h"

enum { SUNZI_POLICY_MAX_BYTES = 64 * 1024, SUNZI_NAME_SIZE = 128 };

// Receives one message, with no prefix and no newline.
typedef void sunzi_warn(void *context, const char *message);

// Formats a message on the heap: it may hold a long path, and the caller's thread may have a stack of 16 KiB.
__attribute__((format(printf, 3, 4))) void sunzi_warn_with(sunzi_warn *warn, void *context, const char *format, ...);

// One kind of card. A number that the section does not give is 0.
struct sunzi_section {
    char title[SUNZI_NAME_SIZE]; // empty for keys that come before any header
    char name[SUNZI_NAME_SIZE];  // the pattern; empty matches every name
    int line, last_line;         // of the header and of the last key, counted from 1
    double sm;
    double fp64_ratio; // FP32 over FP64: 64 for 1:64
    double fp64_tflops, fp32_tflops, int8_tops, bandwidth_gbs;
    double cpu_gflops, cpu_cores, link_gbs; // of the host that the card is in
    double multiprocessors, memory;         // of the card that the rates describe; memory in bytes
    double min_size, max_moduli;
    struct sunzi_options options;
};

struct sunzi_policy {
    struct sunzi_section *sections;
    int count;
};

// Parses `size` bytes. At the first bad line it warns, naming `path` and the line, and returns false with no sections.
bool sunzi_policy_parse(struct sunzi_policy *policy, const char *text, size_t size, const char *path,
                        enum sunzi_origin origin, sunzi_warn *warn, void *context);
void sunzi_policy_free(struct sunzi_policy *policy);

// Whether the section's pattern matches the end of a card's name.
bool sunzi_section_names(const struct sunzi_section *section, const char *name);

// The first section that matches the card, or null.
const struct sunzi_section *sunzi_policy_match(const struct sunzi_policy *policy, int sm, const char *name);

#endif
