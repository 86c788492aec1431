// The first of a call's three phases: prepare, reserve, enqueue. It is pure.
#ifndef SUNZI_EMU_PLAN_PREPARE_H
#define SUNZI_EMU_PLAN_PREPARE_H

#include "emu/plan/plan.h"

// A workspace starts with the control block and the actions' scratch memory. Each product in turn has the rest.
size_t sunzi_control_bytes(void);
size_t sunzi_head_bytes(const struct sunzi_request *request);

// What the request takes within `budget` bytes, or in its least if that is more.
struct sunzi_forecast sunzi_prepare(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                                    size_t budget);

// What a stream may take of the limit when it has the card to itself. The rest waits for other streams.
static inline size_t sunzi_lone_share(size_t limit) { return limit - limit / 4; }

#endif
