// How many threads the program's BLAS uses. That can change between calls, as under threadpoolctl.
#ifndef SUNZI_CPU_THREADS_H
#define SUNZI_CPU_THREADS_H

// For a call that this thread makes now to `function`. 0 if the library does not say.
int cpu_threads_of(const void *function);

#endif
