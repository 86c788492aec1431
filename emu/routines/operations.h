// From a request to the routine that carries it out.
#ifndef SUNZI_EMU_ROUTINES_OPERATIONS_H
#define SUNZI_EMU_ROUTINES_OPERATIONS_H

#include "emu/routines/actions.h"

// Visits the request's actions in the order in which they must run.
void sunzi_walk(struct walk *walk, const struct sunzi_request *request);

// The most that its temporaries take at once.
size_t sunzi_scratch_bytes(const struct sunzi_request *request, const struct sunzi_tuning *tuning);

// After a walk with data: hands its findings to the caller, and returns whether it declined the request.
bool sunzi_has_declined(const struct walk *walk, const struct sunzi_request *request);

// Whether the request can be done over from the start once some of its result is written.
bool sunzi_is_repeatable(const struct sunzi_request *request);

#endif
