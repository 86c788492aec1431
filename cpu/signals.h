// Keeps the program's signal handlers from running while this thread holds a lock, is in the driver, or has threads at
// work in the program's memory. A handler need not return: interactive programs leave Ctrl-C's by siglongjmp.
#ifndef SUNZI_CPU_SIGNALS_H
#define SUNZI_CPU_SIGNALS_H

#include <stdbool.h>

// These nest. The handlers of the signals that came run within the last release. Faults are never held.
void cpu_hold_signals(void);
void cpu_release_signals(void);

// Whether this thread is keeping a handler waiting.
bool cpu_signal_waits(void);

#endif
