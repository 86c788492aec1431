// Which streams of a context have work in flight, and in how much of the pool. Memory passes from one stream to another
// only once the first has finished with it, so each call leaves room for streams that have yet to come.
#ifndef SUNZI_EMU_DEVICE_LEDGER_H
#define SUNZI_EMU_DEVICE_LEDGER_H

#include "emu/device/context.h"

struct bid {
    unsigned long long stream; // the driver's id, which no later stream has
    size_t wanted, least;
    size_t unblocking; // what a crowd leaves it if there is room, as struct lease explains
    size_t limit;      // on all streams together
    size_t spare;      // what the card can spare for them; only `least` may go beyond it
};

struct grant {
    size_t bytes;
    struct mark *mark;
};

// What other streams held when the ledger last looked.
size_t sunzi_ledger_others(struct context *context, unsigned long long stream);

// Lets the pool see the frees of all the calls that have finished. The context must be current. It never waits.
void sunzi_ledger_settle(struct context *context);

// After SUNZI_OK, close the mark once the call is queued, or cancel it if the memory was never taken.
enum sunzi_status sunzi_ledger_open(struct context *context, const struct bid *bid, struct grant *grant);
void sunzi_ledger_close(struct context *context, struct mark *mark, CUstream stream);
void sunzi_ledger_cancel(struct context *context, struct mark *mark);

#endif
