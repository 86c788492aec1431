// A thread that gives memory back: that of idle pools, and of graphs that are gone. It lives only while some is held.
#ifndef SUNZI_EMU_DEVICE_JANITOR_H
#define SUNZI_EMU_DEVICE_JANITOR_H

#include <stdbool.h>

enum {
    JANITOR_TICK_MS = 125,
    JANITOR_IDLE_TICKS = 1000 / JANITOR_TICK_MS, // after which a workspace goes back
};

// Call this before the first wake, and after the driver has started.
void sunzi_hire_janitor(void);

// A job for each tick, which returns whether it needs another. Giving the same one again changes nothing.
struct driver;
typedef bool chore(const struct driver *cu);
void sunzi_give_janitor_chore(chore *added);

// Makes sure of at least one more tick. It calls no driver function, so a callback of the driver's may call it.
void sunzi_wake_janitor(void);

#endif
