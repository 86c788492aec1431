#include "emu/model.h"

#include <stdlib.h>

#include "emu/model/job.h"

struct run {
    struct walk walk;
    const struct sunzi_tuning *tuning;
    int32_t *info;
    struct sunzi_outcome *outcome;
    enum sunzi_status status;
};

static void run_action(struct walk *walk, const struct action *action) {
    struct run *run = (struct run *)walk;
    if (run->info && *run->info) return;
    switch (action->kind) {
    case ACTION_PRODUCT: run->status = sunzi_model_product(&action->product, run->tuning, run->outcome); break;
    case ACTION_SUBSTITUTE: sunzi_model_substitute(&action->product, run->outcome); break;
    case ACTION_FACTOR: sunzi_model_factor(action, run->info, run->outcome); break;
    case ACTION_COPY: sunzi_model_copy(&action->product); break;
    }
    walk->stopped = run->status != SUNZI_OK;
}

enum sunzi_status sunzi_model(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                              struct sunzi_outcome *outcome) {
    *outcome = (struct sunzi_outcome){.runs = 1, .error = -1};
    struct run run = {.walk = {.visit = run_action, .scratch = malloc(sunzi_scratch_bytes(request) + 1)},
                      .tuning = tuning,
                      .info = request->operation == SUNZI_CHOLESKY ? request->info : NULL,
                      .outcome = outcome};
    if (!run.walk.scratch) return SUNZI_NO_MEMORY;
    if (run.info) *run.info = 0;
    sunzi_walk(&run.walk, request, tuning);
    free(run.walk.scratch);
    return run.status;
}
