// The log of libsunzi-cpu.so. It goes to libsunzi.so's journal if that is loaded, so that a process has one summary.
#ifndef SUNZI_CPU_LOG_H
#define SUNZI_CPU_LOG_H

#include "cpu/attempt.h"
#include "shim/common/record.h"

// Where a call was going, and what the log wants of it.
struct cpu_caller {
    enum cpu_entry_id id;
    const struct cpu_blas *blas;
    int64_t log;          // the setting
    bool logs_forwarding; // the log is on, and this is no part of a forwarded LAPACK call
};

// While the program's LAPACK does a call that the log will have, the calls within it are logged only if the card does
// them. Beginning returns what to end with. A jump may skip the end.
struct cpu_forwarding {
    const void *frame, *function; // ours, and LAPACK's
};

struct cpu_forwarding cpu_begin_forwarding(const void *frame, const void *function);
void cpu_end_forwarding(struct cpu_forwarding outer);
bool cpu_is_within_lapack(const void *stack, const void *return_address);

// The clock, and what this thread has logged so far. A call's line leaves out what was logged since its start.
struct cpu_mark {
    int64_t now_ns, logged_ns;
    double logged_flops;
};

struct cpu_mark cpu_mark(void);

// `start` is null for a call that was not timed.
void cpu_log_attempt(const struct cpu_caller *caller, const struct sunzi_shape *shape,
                     const struct cpu_attempt *attempt, const struct cpu_mark *start);

// Counts a call that was too small to gain, or was made in mode off, for the summary alone. It takes no lock: a program
// may make millions of them a second on each thread. False if the call must be logged in the usual way. A call that was
// not timed has a `wall_ns` of 0, which only a tiny one may have.
bool cpu_count_small(enum cpu_entry_id id, const struct sunzi_shape *shape, enum sunzi_reason reason, int64_t wall_ns);

#endif
