// SUNZI_VERIFY for the routines on a system.
#ifndef SUNZI_EMU_ROUTINES_VERIFY_H
#define SUNZI_EMU_ROUTINES_VERIFY_H

#include "emu/routines/actions.h"

// Walks `routine`, between the two halves of a check of its residual if the tuning asks for one.
void sunzi_walk_checked(struct walk *walk, const struct sunzi_request *request,
                        void (*routine)(struct walk *, const struct sunzi_system *));

#endif
