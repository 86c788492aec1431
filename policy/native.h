// The native side of the cost model. The engine predicts its own time.
#ifndef SUNZI_POLICY_NATIVE_H
#define SUNZI_POLICY_NATIVE_H

#include "policy/card.h"
#include "policy/routine.h"

// Predicted seconds without Sunzi. Every routine's flops are taken to reach the card's full FP64 rate, which only
// GEMM's do, so that a gain is never overstated. A factorisation adds a latency for each column.
double sunzi_native_time(const struct sunzi_card *card, const struct sunzi_shape *shape);

// The time that emulation must beat. It is less than the native one where a forwarded routine calls cuBLAS, since
// Sunzi takes those calls.
double sunzi_forwarded_time(const struct sunzi_card *card, const struct sunzi_shape *shape);

// Whether the native call takes longer to move its matrices than to compute.
bool sunzi_is_memory_bound(const struct sunzi_card *card, const struct sunzi_shape *shape);

// The modulus count at which a large real product takes as long as in FP64. It is at least one more than
// `usual_moduli`: ordinary data that the host chose to emulate must not be refused by the GPU.
int sunzi_break_even(double int8_rate, double fp64_rate, int usual_moduli);

#endif
