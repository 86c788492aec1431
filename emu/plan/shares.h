// How the limit on the workspace is shared out. Graphs and direct calls each have a fixed part, so that together they
// stay within it, and what a capture gets does not depend on what is running.
#ifndef SUNZI_EMU_PLAN_SHARES_H
#define SUNZI_EMU_PLAN_SHARES_H

#include <stddef.h>

enum {
    GRAPH_SHARE = 6,         // graphs have one part in this many
    CROWD_SHARE = 6,         // beside others, a stream takes one part in this many of what they leave
    POOL_GRANULE = 32 << 20, // a pool grows by this much
    ARENA_GRANULE = 2 << 20, // and the graphs' arena by this
};

// A share of few granules would lose too much by this, so there the driver's rounding may pass the limit.
static inline size_t sunzi_whole_granules(size_t bytes, size_t granule) {
    enum { FEW_GRANULES = 4 };
    return bytes < FEW_GRANULES * granule ? bytes : bytes / granule * granule;
}

static inline size_t sunzi_graph_limit(size_t limit) {
    return sunzi_whole_granules(limit / GRAPH_SHARE, ARENA_GRANULE);
}

static inline size_t sunzi_direct_limit(size_t limit) {
    return sunzi_whole_granules(limit - limit / GRAPH_SHARE, POOL_GRANULE);
}

// What a stream may take of some bytes when it has the card to itself. The rest waits for other streams.
static inline size_t sunzi_lone_share(size_t bytes) { return bytes - bytes / 4; }

static inline size_t sunzi_direct_budget(size_t limit) { return sunzi_lone_share(sunzi_direct_limit(limit)); }

#endif
