#include "emu/routines/operations.h"

#include "emu/routines/routines.h"
#include "emu/routines/verify.h"

static const struct {
    void (*on_product)(struct walk *, const struct sunzi_product *);
    void (*on_system)(struct walk *, const struct sunzi_system *);
} walkers[SUNZI_OPERATIONS] = {
#define ON_PRODUCT(NAME, name) [SUNZI_##NAME] = {.on_product = sunzi_walk_##name},
#define ON_SYSTEM(NAME, name) [SUNZI_##NAME] = {.on_system = sunzi_walk_##name},
#include "emu/routines/operations.def"
};

void sunzi_walk(struct walk *walk, const struct sunzi_request *request) {
    if (sunzi_is_on_system(request->operation))
        sunzi_walk_checked(walk, request, walkers[request->operation].on_system);
    for (int i = 0; i < request->count; i++) walkers[request->operation].on_product(walk, &request->products[i]);
}

size_t sunzi_scratch_bytes(const struct sunzi_request *request, const struct sunzi_tuning *tuning) {
    struct walk walk = {.tuning = *tuning};
    sunzi_walk(&walk, request);
    return walk.peak;
}

bool sunzi_has_declined(const struct walk *walk, const struct sunzi_request *request) {
    if (request->system.findings) *request->system.findings = walk->findings;
    return walk->findings.verdict > SUNZI_REPAIRED;
}

bool sunzi_is_repeatable(const struct sunzi_request *request) {
    if (request->operation != SUNZI_MULTIPLY && request->operation != SUNZI_RANK_2K) return false;
    for (const struct sunzi_product *p = request->products; p < request->products + request->count; p++) {
        const bool reads_c = p->beta.device || !read_coefficient(p, &p->beta).is_zero;
        if ((reads_c && p->c.data == p->d.data) || sunzi_is_in_place(p)) return false;
    }
    return true;
}
