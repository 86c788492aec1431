// The calls that the GPU may have more to say about. journal.c's lock guards all of this.
#ifndef SUNZI_SHIM_COMMON_PENDING_H
#define SUNZI_SHIM_COMMON_PENDING_H

#include "shim/common/record.h"

// False if there is no memory for it.
bool sunzi_pending_add(const struct sunzi_record *record, struct sunzi_ticket *ticket);

enum sunzi_sweep {
    SUNZI_SWEEP_QUICK, // on a call's path: the tickets of a long queue or a large graph are read only now and then
    SUNZI_SWEEP_ALL,
    SUNZI_SWEEP_LAST, // at exit: every call is recorded as it stands
};

// Records the calls that have run, and lets go of those that are final. Returns whether there were any of the first.
bool sunzi_pending_sweep(enum sunzi_sweep sweep, bool print);

// Whether a call is still to be recorded.
bool sunzi_pending_any(void);

// For the child of a fork. The tickets are the parent's, in memory that the child may not have.
void sunzi_pending_forget(void);

#endif
