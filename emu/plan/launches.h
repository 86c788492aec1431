// How an action that is not a product runs, and what it costs.
#ifndef SUNZI_EMU_PLAN_LAUNCHES_H
#define SUNZI_EMU_PLAN_LAUNCHES_H

#include "emu/plan/traits.h"
#include "emu/routines/actions.h"

struct action_launch {
    enum kernel kernel;
    int64_t portions; // of work, each for one block of threads
    uint64_t terms;   // its multiply-adds, for the log
    double seconds;
};

struct action_launch sunzi_launch_of(const struct action *action, const struct sunzi_tuning *tuning);

#endif
