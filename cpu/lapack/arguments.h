// Between a LAPACK call and its list of arguments, in Fortran's interface or in LAPACKE. The second puts the layout
// in front, passes scalars by value, and returns INFO. Only its `_work` functions have work arrays.
#ifndef SUNZI_CPU_LAPACK_ARGUMENTS_H
#define SUNZI_CPU_LAPACK_ARGUMENTS_H

#include "cpu/arguments.h"
#include "cpu/lapack/call.h"

enum { CPU_MOST_LAPACK_WORDS = 27 }; // ZHEGVX's 24, and the lengths of its three strings

struct cpu_lapack_arguments {
    const struct cpu_entry *entry;
    uint64_t words[CPU_MOST_LAPACK_WORDS];
    double doubles[3]; // VL, VU and ABSTOL, or RCOND
};

// Fills in `arguments`, where the lengths of Fortran's strings are set to 1, unread, and `call`, which is not described
// yet. False if an address is missing, or the layout is not valid.
bool cpu_decode_lapack(const struct cpu_entry *entry, int bits, const struct cpu_registers *registers,
                       const uint64_t *stack, struct cpu_lapack_arguments *arguments, struct cpu_lapack *call);

// Returns what LAPACKE does.
uint64_t cpu_invoke_lapack(void *function, const struct cpu_lapack_arguments *arguments);

// Whether the call only asks for the best lengths of its work arrays.
bool cpu_is_query(const struct cpu_lapack *call);

// Has the program's own `function` put its best lengths at the start of the work arrays, as it would on exit. The call
// must be valid otherwise.
void cpu_query_work(void *function, struct cpu_lapack_arguments arguments, const struct cpu_lapack *call);

// After that: whether each length is at least the documented one, or the best.
bool cpu_has_enough_work(const struct cpu_lapack *call);

#endif
