// Holds calls back until their context's kernels have passed the self-test.
#ifndef SUNZI_EMU_SELF_TEST_GATE_H
#define SUNZI_EMU_SELF_TEST_GATE_H

#include "emu/device/workspace.h"

enum {
    SELF_TEST_PATIENCE_MS = 4000,    // of one try
    SELF_TEST_GRACE_MS = 500,        // more, for a thread that the driver or the cache folder holds up
    SELF_TEST_FIRST_PAUSE_MS = 1000, // after a try that did not finish; it doubles each time
    SELF_TEST_MOST_DOUBLINGS = 6,
};

// SUNZI_OK if the call may go on. It tests if need be, and the lease's context is current.
enum sunzi_status sunzi_admit(const struct lease *lease);

#endif
