// What the engine keeps for each CUDA context.
#ifndef SUNZI_EMU_DEVICE_CONTEXT_H
#define SUNZI_EMU_DEVICE_CONTEXT_H

#include <pthread.h>

#include "emu/device/diagnosis.h"
#include "emu/plan/traits.h"

enum standing { STANDING_UNKNOWN, STANDING_SOUND, STANDING_FAULTY };

// emu/self_test/gate.c's. A try goes on from the case at which the one before it stopped.
struct self_test {
    _Atomic(enum standing) standing;
    _Atomic(enum sunzi_status) last_status; // of a try
    _Atomic int64_t deadline_ns;            // of the try that is under way, or 0
    _Atomic int64_t next_try_ns;
    _Atomic int next_case;
    _Atomic int refused_captures; // whose graphs still live
    _Atomic bool is_afresh;       // the cache is not asked
    // Only the try that is under way touches these.
    CUcontext handle;
    int doublings; // of the pause between tries
};

// Records are never freed. The driver gives no id twice, so that of a destroyed context is never matched again.
struct context {
    struct context *next;
    unsigned long long id;
    enum sunzi_status status;     // SUNZI_OK or SUNZI_NO_KERNEL
    char failure[DIAGNOSIS_SIZE]; // with the latter, or with faulty kernels
    const struct driver *cu;
    const struct sunzi_device *device;
    int code_sm;                  // what the loaded code was compiled for
    CUfunction function[KERNELS]; // null for the wgmma kernel, but with Hopper's code on Hopper
    int resident[KERNELS];        // blocks that the card holds at once
    bool overlaps;                // the kernels can wait for the one before them, so they may start early
    struct ticket_page *_Atomic tickets;
    pthread_mutex_t ledger_lock;
    struct account *accounts;       // emu/device/ledger.c's
    struct allocation *allocations; // plain.c's, under the same lock
    struct arena *arena;            // graph.c's
    CUdeviceptr arena_lock;
    struct self_test self_test;
};

// Finds the current context's record, and loads the kernels on first use.
enum sunzi_status sunzi_context(const struct driver *cu, const struct sunzi_device *device, struct context **found);

// All the records, as a list.
struct context *sunzi_contexts(void);

// Returns what `work` does in the card's primary context, or false if that has no record. It is the only context that
// the janitor's thread can hold on to.
bool sunzi_in_primary_context(const struct driver *cu, int ordinal, bool (*work)(struct context *context));

enum sunzi_status sunzi_status_of(CUresult result);

#endif
