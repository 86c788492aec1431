// How many threads the program's BLAS uses. That can change between calls, as under threadpoolctl.
#ifndef SUNZI_CPU_THREADS_H
#define SUNZI_CPU_THREADS_H

// Gives the number for a call that this thread makes now, or 0 or less if the library has not been told.
typedef int cpu_thread_counter(void);

// That of the library which holds `function`, or of one that it depends on. If there is none, one that gives 0.
cpu_thread_counter *cpu_thread_counter_of(const void *function);

#endif
