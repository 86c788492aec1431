#include "tools/sunzi/names.h"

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
