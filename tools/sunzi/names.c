#include "tools/sunzi/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/vendor.h"

// Frees `list`.
static char *extend_list(char *list, const char *item) {
    char *longer = format_text("%s%s%s", list, *list ? ", " : "", item);
    free(list);
    return longer;
}

struct sunzi_shape routine_named(struct sunzi_span name) {
    char *list = format_text("%s", "");
    for (int routine = 0; routine < SUNZI_ROUTINES; routine++) {
        for (const char *type = sunzi_routines[routine].types; *type; type++) {
            char known[32];
            snprintf(known, sizeof known, "%c%s", *type, sunzi_routines[routine].word);
            if (sunzi_same(sunzi_trim(name), sunzi_span(known))) {
                free(list);
                return (struct sunzi_shape){.batch = 1, .routine = routine, .is_complex = *type == 'z'};
            }
            list = extend_list(list, known);
        }
    }
    usage_error("the routine is \"%.*s\", but must be one of %s", (int)name.size, name.at, list);
}

void set_sizes(struct sunzi_shape *shape, const int64_t sizes[MOST_SIZES]) {
    const struct sunzi_routine_row *row = &sunzi_routines[shape->routine];
    int64_t *const axes[MOST_SIZES] = {&shape->m, &shape->n, &shape->k};
    for (int axis = 0; axis < MOST_SIZES; axis++) {
        const char *letter = strchr(row->sizes, row->mnk[axis]);
        *axes[axis] = letter ? sizes[letter - row->sizes] : 1;
        if (row->mnk[axis] == '<') *axes[axis] = MIN(shape->m, shape->n);
    }
    const char *vectors = strchr(row->sizes, 'V');
    if (vectors) shape->vectors = sizes[vectors - row->sizes];
}

static const char *rule_of_sizes(enum sunzi_routine routine) {
    if (sunzi_is_svd(routine)) return "V = 0, M or N";
    if (sunzi_is_spectral(routine)) return sunzi_has_range(routine) ? "V <= N" : "V = 0 or N";
    return sunzi_form_of(routine) == SUNZI_FORM_ORGQR ? "M >= N >= K" : "M >= K";
}

void require_lapack_call(const struct sunzi_shape *shape) {
    const char type = type_letter(shape), *word = sunzi_routines[shape->routine].word;
    if (!is_a_call(shape)) usage_error("%c%s needs %s", type, word, rule_of_sizes(shape->routine));
    if (shape->batch == 1) return;
    if (!vendor_entry(shape)) usage_error("Sunzi takes no batch of %c%s", type, word);
    if (shape->routine == SUNZI_ROUTINE_POTRS && shape->n != 1) usage_error("a batch of %c%s needs N = 1", type, word);
    if (shape->routine == SUNZI_ROUTINE_GETRF && shape->m != shape->n)
        usage_error("a batch of %c%s needs M = N", type, word);
}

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

struct sunzi_shape shape_named(const char *text) {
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

static _Noreturn void unknown_card(const struct sunzi_config *config, const char *name) {
    char *list = format_text("%s", "");
    const struct sunzi_policy *policies[] = {&config->user, &config->builtin};
    for (int p = 0; p < 2; p++)
        for (int i = 0; i < policies[p]->count; i++) list = extend_list(list, policies[p]->sections[i].title);
    usage_error("no policy section is named \"%s\"; the sections are %s", name, list);
}

const char *card_named(struct sunzi_card *card, const struct sunzi_config *config, const char *name) {
    if (!sunzi_card_named(card, config, name)) unknown_card(config, name);
    if (card->user && card->user->title[0]) return card->user->title;
    return card->builtin ? card->builtin->title : config->policy_path;
}
