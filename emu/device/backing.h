// Memory at addresses that stay the same as it grows. On a card without virtual memory it is one plain allocation,
// which cannot grow.
#ifndef SUNZI_EMU_DEVICE_BACKING_H
#define SUNZI_EMU_DEVICE_BACKING_H

#include "emu/device/context.h"

// All zeros at first.
struct backing {
    CUdeviceptr base;
    size_t bytes; // that can be used
    size_t range; // of addresses, or 0 in a plain allocation
    struct mapping *mappings;
};

static inline bool sunzi_can_grow(const struct backing *backing) { return backing->range || !backing->base; }

// To at least `bytes`. It will never have to pass `most`, which is what a plain allocation takes at once.
CUresult sunzi_grow_backing(const struct context *context, struct backing *backing, size_t bytes, size_t most);

// A plain allocation needs its context to be current, and freeing it waits for the card. Virtual memory does neither.
void sunzi_free_backing(const struct context *context, struct backing *backing);

#endif
