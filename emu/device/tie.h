// Hearing of the end of a graph.
#ifndef SUNZI_EMU_DEVICE_TIE_H
#define SUNZI_EMU_DEVICE_TIE_H

#include "emu/device/driver.h"

// Has `on_end(argument)` called, on a thread of the driver's, when the last copy of the graph is gone and has finished.
// If this fails it is never called. It may not call the driver.
CUresult sunzi_tie_to_graph(const struct driver *cu, CUgraph graph, void (*on_end)(void *), void *argument);

#endif
