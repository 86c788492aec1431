// A thread that gives memory back: that of idle pools, and of graphs that are gone. It lives only while some is held.
#ifndef SUNZI_EMU_DEVICE_JANITOR_H
#define SUNZI_EMU_DEVICE_JANITOR_H

#include <stdbool.h>

enum { JANITOR_TICK_MS = 125 };

// Call this before the first wake, and after the driver has started.
void sunzi_hire_janitor(void);

// A further job for each tick, which returns whether it needs another. There is room for one.
struct driver;
void sunzi_give_janitor_chore(bool (*chore)(const struct driver *cu));

// Makes sure of at least one more tick. It calls no driver function, so a callback of the driver's may call it.
void sunzi_wake_janitor(void);

#endif
