// The second of a call's three phases: prepare, reserve, enqueue. A workspace is leased from its owner, which is the
// card's pool for a direct call and the graph for a captured one. No owner ever makes one stream wait for another.
#ifndef SUNZI_EMU_DEVICE_WORKSPACE_H
#define SUNZI_EMU_DEVICE_WORKSPACE_H

#include <sys/param.h>

#include "emu/device/context.h"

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
    size_t scratch_bytes;

    // Set by the owner.
    size_t bytes;
    bool card_is_short; // `bytes` is less than was wanted for lack of free memory, and not to share the limit
    CUdeviceptr base;   // 0 until taken
    void *record;       // the owner's own
};

struct owner {
    // What one call may plan for, of the limit.
    size_t (*budget)(size_t limit);
    // Sets `bytes`, between the two. After SUNZI_OK, `end` must follow.
    enum sunzi_status (*offer)(struct lease *lease, size_t wanted, size_t least);
    enum sunzi_status (*take)(struct lease *lease);
    // Once the call's last kernel is queued, or the offer is turned down.
    void (*end)(struct lease *lease);
};

extern const struct owner sunzi_pool_owner, sunzi_graph_owner;

// What the graphs on a card hold.
size_t sunzi_graph_bytes(int ordinal);

// Under a limit that the user set, gives back what the pool holds beyond the part that `graphs` bytes leave. Memory of
// calls that the program has not waited for goes at the next direct call, or once idle. A capture does not shrink
// instead, since it must get the same parcels whatever is running.
void sunzi_make_room_for_graphs(const struct lease *lease, size_t graphs);

// Has `on_end(argument)` called, on a thread of the driver's, when the last copy of the graph is gone and has finished.
// If this fails it is never called. It may not call the driver.
CUresult sunzi_tie_to_graph(const struct driver *cu, CUgraph graph, void (*on_end)(void *), void *argument);

// For emu/device/janitor.c, which calls both at each tick. They return whether there may be more to give back later.
bool sunzi_trim_idle_pools(const struct driver *cu);
bool sunzi_free_dead_graphs(const struct driver *cu);

static inline size_t sunzi_less(size_t a, size_t b) { return a > b ? a - b : 0; }

// `share`, but no less than `least` and no more than `wanted`.
static inline size_t sunzi_between(size_t share, size_t least, size_t wanted) {
    return share < least ? least : MIN(share, wanted);
}

// Beside others, a stream or a graph takes one part in this many of what they leave. A dozen fit in a limit of 1 GiB.
enum { CROWD_SHARE = 6 };

#endif
