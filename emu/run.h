// What the self-test shares with a program's call.
#ifndef SUNZI_EMU_RUN_H
#define SUNZI_EMU_RUN_H

#include "emu/device/workspace.h"

const struct owner *sunzi_owner_of(const struct lease *lease);

// The caller's tuning, on the card as it is.
struct sunzi_tuning sunzi_tuning_in(const struct context *context, struct sunzi_tuning tuning);

#endif
