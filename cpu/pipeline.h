// One pass through the card.
#ifndef SUNZI_CPU_PIPELINE_H
#define SUNZI_CPU_PIPELINE_H

#include "cpu/station.h"
#include "cpu/values.h"

// What the calling thread was waiting for.
enum cpu_wait {
    CPU_WAIT_SETUP,
    CPU_WAIT_PACK,
    CPU_WAIT_SEND,
    CPU_WAIT_LAUNCH,
    CPU_WAIT_CARD,
    CPU_WAIT_UNPACK,
    CPU_WAITS
};

// Why the card stopped before the end, although nothing failed.
enum cpu_stop {
    CPU_STOP_NONE,
    CPU_STOP_SIGNAL,   // so that a handler may run
    CPU_STOP_RESULT,   // a shipment failed its test, and was not written back
    CPU_STOP_OPERANDS, // they have numbers that the caller's arithmetic might flush to zero
    CPU_STOP_DATA,     // only the program's LAPACK can say what is due for them
    CPU_STOP_CHECK,    // the engine's result failed its own
};

// It adds up over a call's passes.
struct cpu_report {
    enum sunzi_status status;
    enum cpu_stop stop;
    int64_t shipments;            // that are in the program's memory, which are always the first ones
    struct sunzi_outcome outcome; // of those, if asked for
    bool repaired;                // the findings said so
    size_t bytes_in, bytes_out;
    double seconds[CPU_WAITS];
};

static inline bool cpu_goes_on(const struct cpu_report *report) { return report->status == SUNZI_OK && !report->stop; }

struct cpu_run {
    struct cpu_station *station;
    const struct sunzi_tuning *tuning;
    size_t chunk_bytes;
    bool wants_outcome;
    struct cpu_report *report;
    cpu_test *test;     // that a shipment must pass before it is written back, or null
    double pause_after; // the time from which it stops for a signal, once it has done something
    bool has_queued;
    int64_t to_skip; // shipments that an earlier run finished; it is counted down
};

size_t cpu_pinned_bytes(const struct cpu_pass *pass, size_t chunk_bytes);

// The station must have the pass's memory. When this returns, no thread has anything left to do in the program's.
// After a failure, the card may still be at work.
void cpu_run_pass(struct cpu_run *run, const struct cpu_pass *pass);

double cpu_now(void);

#endif
