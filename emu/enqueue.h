// The last of a call's three phases: prepare, reserve, enqueue. It launches, and waits only where a routine looks at
// its data.
#ifndef SUNZI_EMU_ENQUEUE_H
#define SUNZI_EMU_ENQUEUE_H

#include "emu/device/workspace.h"

// The lease is taken, and no smaller than the request's least. `slate` may be null.
enum sunzi_status sunzi_enqueue(const struct sunzi_request *request, const struct lease *lease,
                                struct sunzi_slate *slate);

#endif
