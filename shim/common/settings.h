// The configuration and the cards, each read on first need and kept for good.
#ifndef SUNZI_SHIM_COMMON_SETTINGS_H
#define SUNZI_SHIM_COMMON_SETTINGS_H

#include "policy/card.h"

const struct sunzi_config *sunzi_settings(void);

// Null if there is no memory.
struct sunzi_device;
const struct sunzi_card *sunzi_card_of(const struct sunzi_device *device);

// The card that a call on this thread would run on, or null if there is none.
const struct sunzi_card *sunzi_current_card(void);

// Says once why the driver or the kernels did not load, if that is known.
void sunzi_warn_of_load_failure(void);

#endif
