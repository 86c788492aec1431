// Which method a product takes.
#ifndef SUNZI_EMU_PLAN_ROUTE_H
#define SUNZI_EMU_PLAN_ROUTE_H

#include "emu/plan/describe.h"
#include "emu/plan/plan.h"

// Describes the product, and sets the job's method. False if it is too large. The result's bits depend on the method,
// so it does not depend on the workspace, the multiply kernel or the SM count target.
bool sunzi_route(struct job *job, const struct sunzi_product *product, const struct sunzi_tuning *tuning);

// The same, with its plan for `budget` bytes, or for its least if that is more.
enum sunzi_status sunzi_plan_product(struct job *job, struct plan *plan, const struct sunzi_product *product,
                                     const struct sunzi_tuning *tuning, size_t budget, enum aim aim);

#endif
