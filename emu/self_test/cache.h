// The user's cache folder has a file for each card, driver and build that has passed the self-test. Any trouble with
// the folder only means testing again, so none is reported.
#ifndef SUNZI_EMU_SELF_TEST_CACHE_H
#define SUNZI_EMU_SELF_TEST_CACHE_H

#include "emu/device/context.h"

bool sunzi_cache_vouches_for(const struct context *context);
void sunzi_cache_add(const struct context *context);
void sunzi_cache_remove(const struct context *context);

#endif
