// Loading the kernels into a context, and launching them.
#ifndef SUNZI_EMU_DEVICE_KERNELS_H
#define SUNZI_EMU_DEVICE_KERNELS_H

#include "emu/device/context.h"

// Fills in the functions of a new record, in its context.
enum sunzi_status sunzi_load_modules(struct context *c);

struct launch {
    enum kernel kernel;
    int blocks;
    CUstream stream;
    bool overlaps; // a programmatic dependent launch
};

// A product's kernels take only the job that the preamble opens, and `action` is then null.
CUresult sunzi_launch(const struct context *context, struct launch launch, const struct preamble *preamble,
                      const void *action);

#endif
