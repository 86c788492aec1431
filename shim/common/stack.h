// A stack for the driver and the planner. The program sized its threads' stacks for a library that needs less.
#ifndef SUNZI_SHIM_COMMON_STACK_H
#define SUNZI_SHIM_COMMON_STACK_H

#include <stdbool.h>

// Calls `work` on this thread, and on a stack of ours if the thread has little left. False if there is no memory for
// that.
bool sunzi_run_with_room(void (*work)(void *context), void *context);

#endif
