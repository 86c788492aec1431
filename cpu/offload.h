// A whole call on the card.
#ifndef SUNZI_CPU_OFFLOAD_H
#define SUNZI_CPU_OFFLOAD_H

#include "cpu/decide.h"
#include "cpu/pipeline.h"

// The card for this process: that of the calling thread's context, or else the one for its local rank. Null if there is
// none. This starts the driver.
const struct sunzi_device *cpu_choose_device(const struct cpu_host *host);

struct cpu_offload {
    int ordinal, threads;
    struct cpu_order order; // its limits shrink if the card is short of memory
    bool wants_outcome;
    bool flushes;    // the caller's arithmetic takes subnormal numbers for zero
    bool is_quiet;   // the operands have been found unable to raise a flag
    bool was_busy;   // another thread held the card for too long
    double patience; // seconds for which a signal is kept waiting
    struct cpu_report report;
};

// Returns whether the results are complete. If not, cpu_finish does the rest, given the limits and the report's
// shipments, of which a LAPACK call has none. Either way the thread's CUDA context is as it was.
bool cpu_offload(const struct cpu_call *call, struct cpu_offload *offload);

// Goes on after CPU_STOP_SIGNAL, to the same bits. Nothing is held in between, so this need never be called.
bool cpu_resume(const struct cpu_call *call, struct cpu_offload *offload);

#endif
