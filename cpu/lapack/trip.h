// A LAPACK call's round trip to the card.
#ifndef SUNZI_CPU_LAPACK_TRIP_H
#define SUNZI_CPU_LAPACK_TRIP_H

#include "cpu/offload.h"

// Gives the station the call's memory, at both ends. `card_bytes` becomes that on the card.
CUresult cpu_reserve_for_lapack(struct cpu_station *station, const struct cpu_lapack *call,
                                const struct cpu_limits *limits, size_t *card_bytes);

// Writes every result and sets INFO to 0, or writes nothing, and the report says why. When this returns, no thread has
// anything left to do in the program's memory.
void cpu_run_lapack(struct cpu_station *station, const struct cpu_lapack *call, struct cpu_offload *offload);

#endif
