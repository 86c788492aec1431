// The log of libsunzi-cpu.so. It goes to libsunzi.so's journal if that is loaded, so that a process has one summary.
#ifndef SUNZI_CPU_LOG_H
#define SUNZI_CPU_LOG_H

#include "cpu/entry.h"
#include "shim/common/record.h"

// Adds the label and the flops, and logs the record.
void cpu_log(enum cpu_entry_id id, struct sunzi_record record);

// Counts a call that was too small to gain, or was made in mode off, for the summary alone. It takes no lock: a program
// may make millions of them a second on each thread. False if the call must be logged in the usual way. A call that was
// not timed has a `wall_ns` of 0, which only a tiny one may have.
bool cpu_count_small(enum cpu_entry_id id, const struct sunzi_shape *shape, enum sunzi_reason reason, int64_t wall_ns);

#endif
