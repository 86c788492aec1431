// One routine of one of the program's BLAS or LAPACK libraries.
#ifndef SUNZI_CPU_BLAS_H
#define SUNZI_CPU_BLAS_H

#include "cpu/entry.h"
#include "shim/common/objects.h"

struct cpu_blas {
    void *function;
    void *gemm; // of the same library, type and spelling, with which it can finish a BLAS call; or null
    int bits;   // of its integers, or 0 if they or the function itself are not known, and no argument may be read
    void *_Atomic *thread_counter; // where cpu_threads_of keeps what it has found; null from cpu_examine
};

// Whether the object defines the entry as a routine whose width is known or can be asked. It calls none of them.
bool cpu_is_blas(const struct cpu_entry *entry, const struct sunzi_object *object);

// Whether a call of the object's entry should be seen there, and not later, as it passes through the loader again.
bool cpu_needs_hook(const struct cpu_entry *entry, const struct sunzi_object *object);

// Asks the library that holds `function`.
struct cpu_blas cpu_examine(const struct cpu_entry *entry, void *function);

#endif
