#include "emu/plan/route.h"

#include <assert.h>
#include <sys/param.h>

#include "emu/plan/cost.h"
#include "emu/plan/memo.h"
#include "emu/plan/traits.h"
#include "ptx/math/squares.h"

// With every size this large, the residues win on any card.
enum { LARGE_SIZE = 2048 };

static bool digits_are_faster(const struct job *job, const struct sunzi_tuning *tuning) {
    const struct sunzi_product *p = &job->product;
    if (p->k < SHORTEST_STEP || (p->m >= LARGE_SIZE && p->n >= LARGE_SIZE && p->k >= LARGE_SIZE)) return false;
    struct sunzi_tuning any = *tuning;
    any.mma_only = true;
    any.sm_target = 0;
    any.verify = false;
    struct job local = *job;
    local.method = SUNZI_BY_DIGITS;
    struct plan digits;
    struct plan residues;
    sunzi_plan(&digits, &local, &any, SIZE_MAX, AIM_FASTEST);
    if (digits.seconds <= sunzi_timing.product_seconds) return true;
    if (sunzi_one_parcel_seconds(job, &any) < digits.seconds) return false;
    return !sunzi_plan(&residues, job, &any, SIZE_MAX, AIM_FASTEST) || digits.seconds <= residues.seconds;
}

static enum sunzi_method best_method(const struct job *job, const struct sunzi_tuning *tuning) {
    if (tuning->method == SUNZI_IN_FP64) return SUNZI_IN_FP64;
    if (tuning->method == SUNZI_BY_RESIDUES || !job->rules.deepest_level) return SUNZI_BY_RESIDUES;
    return tuning->method == SUNZI_BY_DIGITS || digits_are_faster(job, tuning) ? SUNZI_BY_DIGITS : SUNZI_BY_RESIDUES;
}

bool sunzi_route(struct job *job, const struct sunzi_product *product, const struct sunzi_tuning *tuning) {
    if (!sunzi_describe(job, product, tuning)) return false;
    job->method = best_method(job, tuning);
    return true;
}

enum sunzi_status sunzi_plan_product(struct job *job, struct plan *plan, const struct sunzi_product *product,
                                     const struct sunzi_tuning *tuning, size_t budget, enum aim aim) {
    if (!sunzi_describe(job, product, tuning)) return SUNZI_TOO_LARGE;
    struct key key = sunzi_key_of(MEMO_PLAN, tuning);
    sunzi_key_add_product(&key, product);
    sunzi_key_add(&key, budget);
    sunzi_key_add(&key, aim);
    struct {
        enum sunzi_method method;
        struct plan plan;
    } known;
    if (!sunzi_recall(&key, &known, sizeof known)) {
        known.method = job->method = best_method(job, tuning);
        const size_t least = sunzi_least_bytes(job, tuning->verify);
        const bool planned = sunzi_plan(&known.plan, job, tuning, MAX(budget, least), aim);
        assert(planned);
        if (!planned) return SUNZI_FAULT;
        known.plan.least_bytes = least;
        sunzi_remember(&key, &known, sizeof known);
    }
    job->method = known.method;
    *plan = known.plan;
    return SUNZI_OK;
}

enum sunzi_method sunzi_method_of(const struct sunzi_product *product, const struct sunzi_tuning *tuning) {
    struct job job;
    return sunzi_route(&job, product, tuning) ? job.method : SUNZI_BEST_METHOD;
}
