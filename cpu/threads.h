// How many threads the program's BLAS uses. That can change between calls, as under threadpoolctl.
#ifndef SUNZI_CPU_THREADS_H
#define SUNZI_CPU_THREADS_H

#include "cpu/blas.h"

// For a call that this thread makes now. 0 if the library does not say.
int cpu_threads_of(const struct cpu_blas *blas);

#endif
