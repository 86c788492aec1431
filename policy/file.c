#include "policy/file.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy/text.h"

void sunzi_warn_with(sunzi_warn *warn, void *context, const char *format, ...) {
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0) message = NULL;
    va_end(arguments);
    warn(context, message ? message : "out of memory");
    free(message);
}

static bool parse_count(struct sunzi_span text, double *count) {
    return sunzi_parse_number(text, count) && *count <= INT_MAX && *count == (int)*count;
}

// 89, 8.9, sm_89 and sm_90a.
static bool parse_sm(struct sunzi_span text, double *sm) {
    for (size_t size = 3; size >= 2; size--)
        if (text.size > size && sunzi_same((struct sunzi_span){text.at, size}, (struct sunzi_span){"sm_", size}))
            text = (struct sunzi_span){text.at + size, text.size - size};
    if (text.size && (text.at[text.size - 1] == 'a' || text.at[text.size - 1] == 'A')) text.size--;
    if (!parse_count(sunzi_cut(&text, '.'), sm)) return false;
    double minor = 0;
    if (text.size && (!parse_count(text, &minor) || minor > 9)) return false;
    enum { LOWEST_SM = 30 }; // CUDA 11 runs on no older card, so a smaller number is a major version
    if (*sm < LOWEST_SM)
        *sm = 10 * *sm + minor;
    else if (minor != 0)
        return false;
    return true;
}

static bool parse_ratio(struct sunzi_span text, double *ratio) {
    double fp64, fp32;
    struct sunzi_span left = sunzi_cut(&text, memchr(text.at, ':', text.size) ? ':' : '/');
    if (!sunzi_parse_number(left, &fp64) || !sunzi_parse_number(text, &fp32) || fp64 == 0) return false;
    *ratio = fp32 / fp64;
    return true;
}

static const struct key {
    const char *name;
    size_t offset;
    bool (*parse)(struct sunzi_span, double *);
    double least, most;
    const char *allowed;
} keys[] = {
#define SUNZI_KEY(field, ...) {#field, offsetof(struct sunzi_section, field), __VA_ARGS__},
#include "policy/keys.def"
#undef SUNZI_KEY
};

enum { KEYS = sizeof keys / sizeof *keys, PROBLEM_SIZE = 400 };

struct parser {
    struct sunzi_policy *policy;
    enum sunzi_origin origin;
    int line, capacity;
    char problem[PROBLEM_SIZE];
};

// Adds to the description of the problem, and returns false.
__attribute__((format(printf, 2, 3))) static bool fail(struct parser *parser, const char *format, ...) {
    size_t used = strlen(parser->problem);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parser->problem + used, PROBLEM_SIZE - used, format, arguments);
    va_end(arguments);
    return false;
}

static bool bad_value(struct parser *parser, const char *key, struct sunzi_span value, const char *allowed) {
    char excerpt[SUNZI_EXCERPT_SIZE];
    return fail(parser, "%s is \"%s\", but must be %s", key, sunzi_excerpt(value, excerpt), allowed);
}

static bool repeated(struct parser *parser, const char *key) {
    return fail(parser, "%s is set twice in one section; start another card with a [header]", key);
}

static bool unknown_key(struct parser *parser, struct sunzi_span key) {
    char excerpt[SUNZI_EXCERPT_SIZE];
    fail(parser, "\"%s\" is not a key; the keys are name", sunzi_excerpt(key, excerpt));
    for (int i = 0; i < KEYS; i++) fail(parser, ", %s", keys[i].name);
    for (int i = 0; i < SUNZI_OPTIONS; i++)
        if (sunzi_option_table[i].scope == SUNZI_SCOPE_CARD) fail(parser, ", %s", sunzi_option_table[i].key);
    return false;
}

static bool copy(char to[SUNZI_NAME_SIZE], struct sunzi_span text) {
    if (!text.size || text.size >= SUNZI_NAME_SIZE) return false;
    memcpy(to, text.at, text.size);
    to[text.size] = '\0';
    return true;
}

static bool close_section(struct parser *parser) {
    if (!parser->policy->count) return true;
    const struct sunzi_section *section = &parser->policy->sections[parser->policy->count - 1];
    if (section->sm != 0 && section->fp64_ratio != 0) return true;
    parser->line = section->line;
    return fail(parser, "the section that starts here needs a line such as \"%s\"",
                section->sm != 0 ? "fp64_ratio = 1:64" : "sm = 89");
}

static bool open_section(struct parser *parser) {
    struct sunzi_policy *policy = parser->policy;
    if (!close_section(parser)) return false;
    if (policy->count == parser->capacity) {
        parser->capacity = 2 * parser->capacity + 4;
        struct sunzi_section *grown = realloc(policy->sections, (size_t)parser->capacity * sizeof *grown);
        if (!grown) return fail(parser, "out of memory");
        policy->sections = grown;
    }
    policy->sections[policy->count] = (struct sunzi_section){.line = parser->line};
    sunzi_options_init(&policy->sections[policy->count++].options);
    return true;
}

static bool set_key(struct parser *parser, struct sunzi_section *section, struct sunzi_span key,
                    struct sunzi_span value) {
    if (sunzi_same(key, sunzi_span("name"))) {
        if (section->name[0]) return repeated(parser, "name");
        return copy(section->name, value) || bad_value(parser, "name", value, "a pattern of 1 to 127 characters");
    }
    for (const struct key *row = keys; row < keys + KEYS; row++) {
        if (!sunzi_same(key, sunzi_span(row->name))) continue;
        double *number = (double *)((char *)section + row->offset);
        if (*number != 0) return repeated(parser, row->name);
        return (row->parse(value, number) && *number >= row->least && *number <= row->most) ||
               bad_value(parser, row->name, value, row->allowed);
    }
    for (int i = 0; i < SUNZI_OPTIONS; i++) {
        const struct sunzi_option_row *row = &sunzi_option_table[i];
        if (row->scope != SUNZI_SCOPE_CARD || !sunzi_same(key, sunzi_span(row->key))) continue;
        if (section->options.origin[i] != SUNZI_FROM_DEFAULT) return repeated(parser, row->key);
        char text[SUNZI_NAME_SIZE];
        return (copy(text, value) && sunzi_option_set(&section->options, i, text, parser->origin)) ||
               bad_value(parser, row->key, value, row->allowed);
    }
    return unknown_key(parser, key);
}

static bool parse_line(struct parser *parser, struct sunzi_span raw) {
    struct sunzi_policy *policy = parser->policy;
    if (memchr(raw.at, '\0', raw.size)) return fail(parser, "the file is binary or UTF-16, but must be UTF-8 text");
    struct sunzi_span line = sunzi_cut(&raw, '#');
    line = sunzi_trim(sunzi_cut(&line, ';'));
    if (!line.size) return true;

    if (line.at[0] == '[' && line.at[line.size - 1] == ']') {
        struct sunzi_span title = sunzi_trim((struct sunzi_span){line.at + 1, line.size - 2});
        return open_section(parser) && (copy(policy->sections[policy->count - 1].title, title) ||
                                        bad_value(parser, "the title", title, "1 to 127 characters"));
    }
    char separator = memchr(line.at, '=', line.size) ? '=' : ':';
    if (!memchr(line.at, separator, line.size))
        return bad_value(parser, "the line", line, "a [header], a key = value pair or a # comment");
    if (!policy->count && !open_section(parser)) return false;
    struct sunzi_section *section = &policy->sections[policy->count - 1];
    struct sunzi_span key = sunzi_trim(sunzi_cut(&line, separator));
    section->last_line = parser->line;
    return set_key(parser, section, key, sunzi_trim(line));
}

bool sunzi_policy_parse(struct sunzi_policy *policy, const char *text, size_t size, const char *path,
                        enum sunzi_origin origin, sunzi_warn *warn, void *context) {
    *policy = (struct sunzi_policy){0};
    struct parser parser = {.policy = policy, .origin = origin};
    struct sunzi_span rest = {text, size};
    bool good = true;
    while (good && rest.size) {
        parser.line++;
        good = parse_line(&parser, sunzi_cut_line(&rest));
    }
    if (good && close_section(&parser)) return true;

    sunzi_warn_with(warn, context, "%s:%d: %s", path, parser.line, parser.problem);
    sunzi_policy_free(policy);
    return false;
}

void sunzi_policy_free(struct sunzi_policy *policy) {
    free(policy->sections);
    *policy = (struct sunzi_policy){0};
}

bool sunzi_section_names(const struct sunzi_section *section, const char *name) {
    char pattern[SUNZI_NAME_SIZE + 1]; // the leading star lets "RTX 4060" match "NVIDIA GeForce RTX 4060"
    snprintf(pattern, sizeof pattern, "*%s", section->name);
    return sunzi_glob(pattern, name);
}

const struct sunzi_section *sunzi_policy_match(const struct sunzi_policy *policy, int sm, const char *name) {
    for (int i = 0; i < policy->count; i++)
        if (policy->sections[i].sm == sm && sunzi_section_names(&policy->sections[i], name))
            return &policy->sections[i];
    return NULL;
}
