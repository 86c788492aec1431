// The second of a call's three phases: prepare, reserve, enqueue. A workspace is leased from its owner, which is the
// card's pool for a direct call and the arena for a captured one. A direct call never waits for another stream.
#ifndef SUNZI_EMU_DEVICE_WORKSPACE_H
#define SUNZI_EMU_DEVICE_WORKSPACE_H

#include <sys/param.h>

#include "emu/device/context.h"
#include "emu/plan/shares.h"

// The graph that a stream is being captured into.
struct capture {
    CUgraph graph; // null if there is none
    cuuint64_t id;
};

struct lease {
    // Set by the caller.
    struct context *context;
    CUstream stream;
    struct capture capture;
    const struct sunzi_tuning *tuning;
    size_t wanted, least, scratch_bytes; // by the forecast
    size_t unblocking;                   // the least with which the driver's queue holds the call, or 0
    // If not null, a look first waits for the stream through this, which may give up.
    bool (*has_drained)(void *waiter);
    void *waiter;

    // Set by the owner.
    size_t bytes;
    CUdeviceptr base; // 0 until taken
    struct turn turn; // with a null lock, unless the workspace is shared
    void *record;     // the owner's own
};

struct owner {
    // Of the limit: what its calls may hold together, and what one may plan for.
    size_t (*share)(size_t limit);
    size_t (*budget)(size_t limit);
    // Sets `bytes`, from the least up to `wanted`. After SUNZI_OK, `end` must follow.
    enum sunzi_status (*offer)(struct lease *lease, size_t wanted);
    enum sunzi_status (*take)(struct lease *lease);
    // Once the call's last kernel is queued, or the offer is turned down.
    void (*end)(struct lease *lease);
};

extern const struct owner sunzi_pool_owner, sunzi_plain_owner, sunzi_graph_owner;

// What the graphs on a card hold.
size_t sunzi_graph_bytes(int ordinal);

static inline size_t sunzi_less(size_t a, size_t b) { return a > b ? a - b : 0; }

// `share`, but no less than `least` and no more than `wanted`.
static inline size_t sunzi_between(size_t share, size_t least, size_t wanted) {
    return share < least ? least : MIN(share, wanted);
}

// What direct calls may take of the bytes that they could have. An automatic workspace leaves three quarters.
static inline size_t sunzi_spare_bytes(const struct lease *lease, size_t available) {
    return lease->tuning->auto_workspace ? available / 4 : available;
}

#endif
