// The first of a call's three phases: prepare, reserve, enqueue. It is pure.
#ifndef SUNZI_EMU_PLAN_PREPARE_H
#define SUNZI_EMU_PLAN_PREPARE_H

#include "emu/plan/plan.h"

// A workspace starts with its head, and the stack of temporaries follows. Each product in turn has the rest.
struct head {
    struct control control, guess;
    struct tally tally;
};

static inline size_t sunzi_head_bytes(void) { return sunzi_aligned(sizeof(struct head)); }

// What the request takes within `budget` bytes, or in its least if that is more.
struct sunzi_forecast sunzi_prepare(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                                    size_t budget, enum aim aim);

static inline enum aim sunzi_aim_of(const struct sunzi_tuning *tuning) {
    return tuning->auto_workspace ? AIM_MODEST : AIM_FASTEST;
}

#endif
