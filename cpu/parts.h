// Cuts a call into smaller calls. Run in order, they do what the whole does.
#ifndef SUNZI_CPU_PARTS_H
#define SUNZI_CPU_PARTS_H

#include "cpu/call.h"

struct cpu_range {
    int64_t first, size;
};

enum { CPU_MOST_PARTS = 4, CPU_MOST_SUMMANDS = 2 };

// The calls that make a rectangle of C. With a side, it must span the square matrix. In an update it must be a square
// on the diagonal, or lie in C's triangle. Returns their number, which is 2 off a rank-2k update's diagonal, and
// otherwise 1.
int cpu_rectangle(const struct cpu_call *call, struct cpu_range rows, struct cpu_range columns,
                  struct cpu_call *summands);

enum cpu_cut {
    CPU_CUT_ROWS,     // as cpu_rectangle allows
    CPU_CUT_COLUMNS,  // likewise
    CPU_CUT_DEPTH,    // of GEMM or an update: the second half of k adds to the first
    CPU_CUT_DIAGONAL, // of an update's C, or of the square operand
};

// Cuts a dimension of at least 2 near its middle, at a multiple of `granule` if it is long enough. Returns the number
// of parts.
int cpu_halve(const struct cpu_call *call, enum cpu_cut cut, int64_t granule, struct cpu_call parts[CPU_MOST_PARTS]);

#endif
