// Host memory in which the GPU reports on a call.
#ifndef SUNZI_EMU_DEVICE_TICKET_H
#define SUNZI_EMU_DEVICE_TICKET_H

#include "emu/device/context.h"

// An unused ticket, or null. With a graph, it becomes final when the last copy of that is gone.
struct sunzi_ticket *sunzi_ticket_take(struct context *context, CUgraph graph);

// The address at which the GPU writes it.
struct sunzi_slate *sunzi_ticket_slate(const struct sunzi_ticket *ticket);

#endif
