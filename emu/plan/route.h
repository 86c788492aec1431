// Which method a product takes.
#ifndef SUNZI_EMU_PLAN_ROUTE_H
#define SUNZI_EMU_PLAN_ROUTE_H

#include "emu/plan/describe.h"

// Describes the product, and sets the job's method. False if it is too large. The result's bits depend on the method,
// so it does not depend on the workspace, the multiply kernel or the SM count target.
bool sunzi_route(struct job *job, const struct sunzi_product *product, const struct sunzi_tuning *tuning);

#endif
