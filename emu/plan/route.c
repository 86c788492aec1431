#include "emu/plan/route.h"

#include "emu/plan/cost.h"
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
    sunzi_plan(&residues, job, &any, SIZE_MAX, AIM_FASTEST);
    return digits.seconds <= residues.seconds;
}

bool sunzi_route(struct job *job, const struct sunzi_product *product, const struct sunzi_tuning *tuning) {
    if (!sunzi_describe(job, product, tuning)) return false;
    if (tuning->method == SUNZI_IN_FP64) job->method = SUNZI_IN_FP64;
    if (tuning->method == SUNZI_BY_DIGITS || tuning->method == SUNZI_BEST_METHOD) {
        if (job->rules.deepest_level && (tuning->method == SUNZI_BY_DIGITS || digits_are_faster(job, tuning)))
            job->method = SUNZI_BY_DIGITS;
    }
    return true;
}

enum sunzi_method sunzi_method_of(const struct sunzi_product *product, const struct sunzi_tuning *tuning) {
    struct job job;
    return sunzi_route(&job, product, tuning) ? job.method : SUNZI_BEST_METHOD;
}
