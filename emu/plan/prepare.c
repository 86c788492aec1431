#include "emu/plan/prepare.h"

#include <sys/param.h>

#include "emu/plan/launches.h"
#include "emu/plan/memo.h"
#include "emu/plan/route.h"
#include "emu/plan/shares.h"
#include "emu/routines/operations.h"

// The kernels number rows, columns and members in 32 bits, and no triangle that a card can hold is larger.
enum { MOST_LINES = 1 << 30, LARGEST_TRIANGLE = 1 << 20 };

// A routine that looks at its data takes the members one by one, and a forecast of more would itself take too long.
enum { MOST_MEMBERS_IN_TURN = 64 };

struct preparation {
    struct walk walk;
    size_t budget; // for a product
    enum aim aim;
    struct sunzi_forecast forecast;
};

static void prepare_product(struct walk *walk, const struct sunzi_product *product) {
    struct preparation *preparation = (struct preparation *)walk;
    struct sunzi_forecast *forecast = &preparation->forecast;
    struct job job;
    struct plan plan;
    const size_t budget = MAX(preparation->budget, walk->room);
    forecast->status = sunzi_plan_product(&job, &plan, product, &walk->tuning, budget, preparation->aim);
    walk->stopped = forecast->status != SUNZI_OK;
    if (walk->stopped) return;
    if (!walk->is_checking) forecast->seconds += plan.seconds;
    forecast->launches += plan.launches;
    forecast->bytes = MAX(forecast->bytes, plan.bytes);
    forecast->least_bytes = MAX(forecast->least_bytes, plan.least_bytes);
}

// A check takes no time here, or it could change which calls are forwarded.
static void prepare_action(struct walk *walk, const struct action *action) {
    if (walk->is_checking) return;
    ((struct preparation *)walk)->forecast.seconds += sunzi_launch_of(action, &walk->tuning).seconds;
}

static bool has_too_many_lines(int64_t rows, int64_t columns, int64_t members) {
    return MAX(rows, columns) > MOST_LINES / MAX(members, 1);
}

static bool is_too_large(const struct sunzi_request *request) {
    for (const struct sunzi_product *p = request->products; p < request->products + request->count; p++) {
        const bool has_triangle = is_triangular(&p->a) || is_triangular(&p->b);
        if (has_triangle && (p->k > LARGEST_TRIANGLE || has_too_many_lines(p->m, p->n, p->batch))) return true;
    }
    const struct sunzi_view *a = &request->system.a;
    const struct sunzi_view *b = &request->system.b;
    if (sunzi_looks_at_data(request->operation) && a->members > MOST_MEMBERS_IN_TURN) return true;
    if (MAX(request->system.u.columns, request->system.v.columns) > LARGEST_TRIANGLE) return true;
    return MIN(a->rows, a->columns) > LARGEST_TRIANGLE || has_too_many_lines(a->rows, a->columns, a->members) ||
           has_too_many_lines(b->rows, b->columns, b->members);
}

static struct sunzi_forecast walk_through(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                                          size_t budget, enum aim aim) {
    if (is_too_large(request)) return (struct sunzi_forecast){.status = SUNZI_TOO_LARGE};
    const size_t scratch = sunzi_scratch_bytes(request, tuning);
    const size_t front = sunzi_head_bytes() + scratch;
    // Planning compares addresses and reads none, so any that no matrix has will do for the temporaries.
    const uintptr_t NOWHERE = (uintptr_t)1 << 62;
    struct preparation preparation = {.walk = {prepare_product, prepare_action, *tuning, .scratch = NOWHERE},
                                      .budget = budget > front ? budget - front : 0,
                                      .aim = aim,
                                      .forecast.scratch_bytes = scratch};
    sunzi_walk(&preparation.walk, request);
    preparation.forecast.bytes = front + MAX(preparation.forecast.bytes, preparation.walk.room);
    preparation.forecast.least_bytes = front + MAX(preparation.forecast.least_bytes, preparation.walk.room);
    return preparation.forecast;
}

static struct key key_of(const struct sunzi_request *request, const struct sunzi_tuning *tuning, size_t budget,
                         enum aim aim) {
    struct key key = sunzi_key_of(MEMO_FORECAST, tuning);
    sunzi_key_add(&key, request->operation);
    sunzi_key_add(&key, budget);
    sunzi_key_add(&key, aim);
    if (request->count)
        sunzi_key_add_product(&key, request->products);
    else
        sunzi_key_add_system(&key, &request->system);
    return key;
}

struct sunzi_forecast sunzi_prepare(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                                    size_t budget, enum aim aim) {
    if (request->count > 1) return walk_through(request, tuning, budget, aim); // groups have too many shapes for a key
    const struct key key = key_of(request, tuning, budget, aim);
    struct sunzi_forecast forecast;
    if (sunzi_recall(&key, &forecast, sizeof forecast)) return forecast;
    forecast = walk_through(request, tuning, budget, aim);
    sunzi_remember(&key, &forecast, sizeof forecast);
    return forecast;
}

struct sunzi_forecast sunzi_predict(const struct sunzi_request *request, const struct sunzi_tuning *tuning) {
    struct sunzi_forecast forecast =
        sunzi_prepare(request, tuning, sunzi_direct_budget(tuning->workspace), sunzi_aim_of(tuning));
    if (forecast.status == SUNZI_OK && forecast.least_bytes > sunzi_direct_limit(tuning->workspace))
        forecast.status = SUNZI_NO_MEMORY;
    return forecast;
}
