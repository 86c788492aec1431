// The C model of each action that is not a product.
#ifndef SUNZI_EMU_MODEL_ACTIONS_H
#define SUNZI_EMU_MODEL_ACTIONS_H

#include "emu/routines/actions.h"

#define ACTION(name) void sunzi_model_##name(const struct name *action);
#include "emu/routines/actions.def"

#endif
