// Adds up logs of any length in a fixed amount of memory.
#ifndef SUNZI_TOOLS_TALLY_H
#define SUNZI_TOOLS_TALLY_H

#include <stdio.h>

#include "tools/sunzi/logline.h"

// Each table is at most half full.
enum { MOST_ROWS = 1 << 17, MOST_PROCESSES = 1 << 17 };

struct amounts {
    double calls, flops, fp64_flops, local_flops, skipped_flops, ms;
    double avoidable_flops;    // those in FP64 that the normwise bound might spare
    double cpu_calls, wall_ms; // of a CPU BLAS
};

struct row {
    struct log_key key;
    struct amounts sums;
    int64_t longest_run; // of GEMV calls on one matrix
    double threads;      // the most that its CPU BLAS had, or 0
};

struct process {
    uint64_t id;
    uint64_t matrix; // of its latest GEMV
    int64_t run;
    bool logged_calls; // so its summary would count them twice
};

// About 30 MB, all zero at the start.
struct tally {
    struct amounts all, by_fate[PATHS + 1][SUNZI_REASONS + 1]; // by path and reason; always exact
    int64_t lines[LINE_WARNING + 1];                           // by kind
    struct amounts on_cpu[SUNZI_ROUTINES][2];                  // calls of a CPU BLAS, real and complex; always exact
    double process_ms;                                         // added over the processes that give it
    int64_t timed_processes;
    double unseen_calls;
    bool verified;
    double largest_error;
    int row_count, process_count;
    bool dropped_rows; // the lighter half goes whenever the table is full
    struct row rows[MOST_ROWS];
    int32_t row_slots[2 * MOST_ROWS]; // one more than an index into `rows`, or 0
    struct process processes[2 * MOST_PROCESSES], further_processes;
    uint64_t files;
};

// Reads to the end. False after a read error.
bool tally_read(struct tally *tally, FILE *log);

// Puts the rows with the most flops first.
void tally_sort(struct tally *tally);

#endif
