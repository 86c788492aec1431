#include "emu/model.h"

#include <stdlib.h>

#include "emu/model/actions.h"
#include "emu/model/job.h"
#include "emu/plan/launches.h"
#include "emu/routines/operations.h"

double sunzi_model_skew = 1;

struct run {
    struct walk walk;
    struct sunzi_outcome *outcome;
    enum sunzi_status status;
};

static void run_product(struct walk *walk, const struct sunzi_product *product) {
    struct run *run = (struct run *)walk;
    run->status = sunzi_model_product(product, &walk->tuning, run->outcome);
    walk->stopped = run->status != SUNZI_OK;
}

static void run_action(struct walk *walk, const struct action *action) {
    model_count(((struct run *)walk)->outcome, FP64_TERMS, sunzi_launch_of(action, &walk->tuning).terms);
    switch (action->kind) {
#define ACTION(name)                                                                                                   \
    case ACTION_##name:                                                                                                \
        sunzi_model_##name(&action->arguments.name);                                                                   \
        break;
#include "emu/routines/actions.def"
    }
}

static void look(struct walk *walk, void *to, const void *from, size_t bytes) {
    (void)walk;
    memcpy(to, from, bytes);
}

enum sunzi_status sunzi_model(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                              struct sunzi_outcome *outcome) {
    *outcome = (struct sunzi_outcome){.runs = 1, .error = -1};
    void *scratch = malloc(sunzi_scratch_bytes(request, tuning) + 1);
    if (!scratch) return SUNZI_NO_MEMORY;
    struct run run = {.walk = {run_product, run_action, *tuning, .scratch = (uintptr_t)scratch, .visit_look = look},
                      .outcome = outcome};
    run.walk.error = &outcome->error;
    sunzi_walk(&run.walk, request);
    free(scratch);
    return sunzi_has_declined(&run.walk, request) ? SUNZI_DECLINED : run.status;
}
