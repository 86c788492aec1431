// The parts of `sunzi report` that are about calls of a CPU BLAS.
#ifndef SUNZI_TOOLS_CPU_REPORT_H
#define SUNZI_TOOLS_CPU_REPORT_H

#include "cpu/decide.h"
#include "tools/sunzi/tally.h"

// Each routine's time beside the process's own. Nothing if the logs have no such times.
void print_cpu_times(const struct tally *tally);

// What the library would decide for one of the row's calls. The CPU's time is the logged one, if the CPU did the calls.
struct cpu_verdict verdict_on_row(const struct row *row, struct sunzi_shape shape, const struct sunzi_card *card);

// Seconds, over the rows that were projected.
struct cpu_projection {
    double logged, native, sunzi;
    bool uses_card, has_guess; // the second, if some row has no time on the CPU
};

bool was_timed_on_cpu(const struct row *row);

// The whole program without Sunzi and with it, or why that cannot be said.
void print_whole_program(const struct tally *tally, const struct cpu_projection *calls);

#endif
