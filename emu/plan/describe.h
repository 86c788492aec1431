// From a product and the settings to all that the result's bits depend on. The card and the workspace play no part.
#ifndef SUNZI_EMU_PLAN_DESCRIBE_H
#define SUNZI_EMU_PLAN_DESCRIBE_H

#include "emu/engine.h"
#include "ptx/base/maps.h"

// Fills in the job but for its pointers into the workspace and its parcel. False if the product is too large.
bool sunzi_describe(struct job *job, const struct sunzi_product *product, const struct sunzi_tuning *tuning);

// Whether native FP64 would cut k, so that the usual error to keep under is a lower one.
bool sunzi_has_long_sums(const struct sunzi_product *product, int64_t tiles);

#endif
