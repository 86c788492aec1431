// What every kernel is told of the call that it is a part of.
#ifndef SUNZI_PTX_BASE_PREAMBLE_H
#define SUNZI_PTX_BASE_PREAMBLE_H

#include "ptx/base/product.h"

// What the kernels count and time for the log, in the workspace.
struct tally {
    int32_t stage; // that is running
    uint64_t stage_start;
    struct sunzi_outcome outcome;
};

// Of the arena that graphs share.
struct arena_lock {
    unsigned long long holder; // the key of the call whose turn it is, or 0
    uint32_t waiting;
};

// A captured call's claim on the arena.
struct turn {
    struct arena_lock *lock; // null for a call with a workspace of its own, or none
    unsigned long long key;
    uint32_t most_waiting;
    bool may_give_way;
};

struct preamble {
    struct turn turn;
    struct tally *tally; // null unless the call reports
    bool opens_call;     // this is the call's first kernel
    uint8_t stage;       // unless it is 0, the one to charge in place of the kernel's own
};

// The arguments of a call's last kernel, which hands the tally to the host.
struct report {
    struct sunzi_slate *slate;
    uint64_t other_terms;   // of the actions that are not products, all in FP64
    uint64_t product_terms; // about those of the products, should the understudy have done them
};

#endif
