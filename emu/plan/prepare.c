#include "emu/plan/prepare.h"

#include <sys/param.h>

#include "emu/plan/cost.h"
#include "emu/plan/route.h"

// Substitution numbers its blocks of columns in 32 bits, and no triangle that a card can hold is larger.
enum { MOST_RIGHT_SIDES = 1 << 30, LARGEST_TRIANGLE = 1 << 20 };

size_t sunzi_control_bytes(void) { return sunzi_aligned(sizeof(struct control)); }

size_t sunzi_head_bytes(const struct sunzi_request *request) {
    return sunzi_control_bytes() + sunzi_aligned(sunzi_scratch_bytes(request));
}

struct preparation {
    struct walk walk;
    const struct sunzi_tuning *tuning;
    size_t budget; // for a product
    struct sunzi_forecast forecast;
};

static void add_action(struct walk *walk, const struct action *action) {
    struct preparation *preparation = (struct preparation *)walk;
    const struct sunzi_tuning *tuning = preparation->tuning;
    struct sunzi_forecast *forecast = &preparation->forecast;
    struct job job;
    if (action->kind != ACTION_PRODUCT) {
        walk->stopped = action->product.n > MOST_RIGHT_SIDES / action->product.batch;
        if (!walk->stopped) forecast->seconds += sunzi_action_seconds(action, tuning);
    } else if (sunzi_route(&job, &action->product, tuning)) {
        const size_t least = sunzi_least_bytes(&job, tuning->verify);
        struct plan plan;
        sunzi_plan(&plan, &job, tuning, MAX(preparation->budget, least),
                   tuning->auto_workspace ? AIM_MODEST : AIM_FASTEST);
        forecast->seconds += plan.seconds;
        forecast->bytes = MAX(forecast->bytes, plan.bytes);
        forecast->least_bytes = MAX(forecast->least_bytes, least);
    } else {
        walk->stopped = true;
    }
}

static bool has_huge_triangle(const struct sunzi_request *request) {
    for (const struct sunzi_product *p = request->products; p < request->products + request->count; p++) {
        const bool triangle = request->operation == SUNZI_CHOLESKY || is_triangular(&p->a) || is_triangular(&p->b);
        const int64_t order = is_triangular(&p->b) ? p->n : p->m;
        if (triangle && (order > LARGEST_TRIANGLE || p->m > MOST_RIGHT_SIDES || p->n > MOST_RIGHT_SIDES)) return true;
    }
    return false;
}

struct sunzi_forecast sunzi_prepare(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                                    size_t budget) {
    const struct sunzi_forecast too_large = {.status = SUNZI_TOO_LARGE};
    if (has_huge_triangle(request)) return too_large;
    const size_t head = sunzi_head_bytes(request);
    // Planning compares addresses and reads none, so any that no matrix has will do for the scratch memory.
    struct preparation preparation = {.walk = {.visit = add_action, .scratch = &preparation},
                                      .tuning = tuning,
                                      .budget = budget > head ? budget - head : 0};
    sunzi_walk(&preparation.walk, request, tuning);
    if (preparation.walk.stopped) return too_large;
    struct sunzi_forecast forecast = preparation.forecast;
    forecast.bytes += head;
    forecast.least_bytes += head;
    forecast.status = forecast.least_bytes <= tuning->workspace ? SUNZI_OK : SUNZI_NO_MEMORY;
    return forecast;
}

struct sunzi_forecast sunzi_predict(const struct sunzi_request *request, const struct sunzi_tuning *tuning) {
    return sunzi_prepare(request, tuning, sunzi_lone_share(tuning->workspace));
}
