// A stack for the driver and the planner. The program sized its threads' stacks for a CPU BLAS, which needs little.
#ifndef SUNZI_CPU_STACK_H
#define SUNZI_CPU_STACK_H

#include <stdbool.h>

// Calls `work` on this thread, and on a stack of ours if the thread has little left. False if there is no memory for
// that. Signals must be held.
bool cpu_run_with_room(void (*work)(void *context), void *context);

#endif
