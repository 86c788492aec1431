// The kernels as loaded into one CUDA context, and launching them.
#ifndef SUNZI_EMU_DEVICE_CONTEXT_H
#define SUNZI_EMU_DEVICE_CONTEXT_H

#include <pthread.h>

#include "emu/device/diagnosis.h"
#include "emu/plan/traits.h"

// Records are never freed. The driver gives no id twice, so that of a destroyed context is never matched again.
struct context {
    struct context *next;
    unsigned long long id;
    enum sunzi_status status;     // SUNZI_OK or SUNZI_NO_KERNEL
    char failure[DIAGNOSIS_SIZE]; // with the latter
    const struct driver *cu;
    const struct sunzi_device *device;
    int code_sm;                  // what the loaded code was compiled for
    CUfunction function[KERNELS]; // null for the wgmma kernel, but with Hopper's code on Hopper
    int resident[KERNELS];        // blocks that the card holds at once
    bool overlaps;                // the kernels can wait for the one before them, so they may start early
    struct ticket_page *_Atomic tickets;
    pthread_mutex_t ledger_lock;
    struct account *accounts; // emu/device/ledger.c's
};

// Finds the current context's record, and loads the kernels on first use.
enum sunzi_status sunzi_context(const struct driver *cu, const struct sunzi_device *device, struct context **found);

// The record of the context with that id, or null if no call has made one.
struct context *sunzi_context_with_id(unsigned long long id);

struct launch {
    enum kernel kernel;
    int blocks;
    CUstream stream;
    bool overlaps; // a programmatic dependent launch
};

// A product's kernels take only the job that the preamble opens, and `action` is then null.
CUresult sunzi_launch(const struct context *context, struct launch launch, const struct preamble *preamble,
                      const void *action);

enum sunzi_status sunzi_status_of(CUresult result);

#endif
