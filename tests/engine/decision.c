#include "tests/engine/decision.h"

#include <stdlib.h>

#include "emu/model/job.h"
#include "emu/plan/describe.h"
#include "emu/plan/layout.h"

struct job *undecided(const struct sunzi_product *product, const struct sunzi_tuning *tuning) {
    struct job described;
    if (!sunzi_describe(&described, product, tuning)) abort();
    const size_t control_at = sunzi_aligned(sizeof described);
    const size_t tables_at = control_at + sunzi_aligned(sizeof(struct control));
    struct job *job = calloc(1, tables_at + sunzi_table_bytes(&described, false));
    if (!job) abort();
    *job = described;
    sunzi_place(job, &(struct cut){0}, false, (uintptr_t)job + tables_at);
    job->control = (struct control *)((char *)job + control_at);
    return job;
}

struct job *decided(struct job *job) {
    const struct sunzi_product *p = &job->product;
    float *scratch = calloc(2 * p->k * (p->m + p->n), sizeof *scratch);
    if (!scratch) abort();
    sunzi_model_choose(job, scratch);
    free(scratch);
    return job;
}
