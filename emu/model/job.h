// What the C model's files share.
#ifndef SUNZI_EMU_MODEL_JOB_H
#define SUNZI_EMU_MODEL_JOB_H

#include "emu/routines/actions.h"
#include "ptx/math/spikes.h"

// Zero past the line's end.
static inline struct number model_number(const struct job *job, int side, int member, int line, int at) {
    return at < job->rules.depth * job->rules.parts ? number_at(job, side, member, line, at) : unpack(0);
}

static inline void model_write(const struct sunzi_product *p, int member, int row, int column, struct value x) {
    const int parts = 1 + p->is_complex;
    memcpy(entry_of(&p->d, parts, member_of(&p->d, parts, member), row, column), &x, parts * sizeof(double));
}

static inline int32_t model_norm(const struct job *job, int side, int member, int line, int part) {
    return line_at(job, side, member, line, reading_of(job->control->scheme.shares_scale, part))->norm;
}

// Writes the entry of D whose entry of A B is `x`.
static inline void model_finish(const struct sunzi_product *p, const struct scalars *s, int member, int row, int column,
                                struct value x) {
    const int parts = 1 + p->is_complex;
    const struct value c = read_c(p, s, parts, member, row, column);
    model_write(p, member, row, column, finish_entry(p, s, parts, member, row, column, x, c));
}

static inline void model_count(struct sunzi_outcome *outcome, enum term_kind kind, uint64_t terms) {
    uint64_t *own = terms_of_kind(outcome, kind);
    outcome->terms += terms;
    if (own) *own += terms;
}

// The first run of positions from `from` on that a mask keeps. It is empty if there is none.
static inline struct span model_run(const struct job *job, const uint32_t *mask, int from) {
    const struct span run = next_run(mask, span_of(ceil_div(from, SLAB), slab_count(&job->rules)));
    return span_of(run.first * SLAB, min_int(run.end * SLAB, job->rules.depth));
}

// Adds its terms to the outcome.
enum sunzi_status sunzi_model_product(const struct sunzi_product *product, const struct sunzi_tuning *tuning,
                                      struct sunzi_outcome *outcome);

// Fills in the job's lines, shifts, needs and control. `scratch` holds a float for each double of a member's A and B.
void sunzi_model_choose(struct job *job, float *scratch);

// Its parts. The last returns whether the shifts are worth using.
struct sums sunzi_model_scan_line(const struct job *job, int side, int member, int line, int part);
void sunzi_model_find_live_slabs(const struct job *job);
void sunzi_model_sound(const struct job *job);
void sunzi_model_find_spikes(const struct job *job);
bool sunzi_model_balance(const struct job *job);

// Adds the terms of an entry's spikes to D.
void sunzi_model_correct(const struct job *job, const struct coefficient *alpha, int member, int row, int column);

// Lists the hard tiles by their destination.
enum sunzi_status sunzi_model_triage(const struct job *job);

// The whole product, or its hard tiles.
enum sunzi_status sunzi_model_local(const struct job *job, struct sunzi_outcome *outcome);

#endif
