// The engine's one cost model, in seconds on well-scaled data: a roofline for each stage, over emu/plan/traits.h.
#ifndef SUNZI_EMU_PLAN_COST_H
#define SUNZI_EMU_PLAN_COST_H

#include "emu/plan/plan.h"

// A product's residue pass under this cut, with its scan and certificate. `moduli` is the count that it will likely
// take.
double sunzi_product_seconds(const struct job *job, const struct cut *cut, int moduli,
                             const struct sunzi_tuning *tuning);

// The most moduli in one task of the multiply, for a parcel of so many tiles, slices included.
int sunzi_rounds(const struct job *job, int64_t tiles, int slice_steps, const struct sunzi_tuning *tuning);

// A whole product by digits, and in FP64.
double sunzi_local_seconds(const struct job *job, struct ahead ahead, const struct sunzi_tuning *tuning);
double sunzi_fp64_seconds(const struct job *job, const struct sunzi_tuning *tuning);

// To read or write so many bytes in all.
double sunzi_copy_seconds(double bytes, const struct sunzi_tuning *tuning);

// Those that the call is to fill.
int sunzi_multiprocessors(const struct sunzi_tuning *tuning);

enum { REAL_FLOPS = 2, COMPLEX_FLOPS = 8 }; // in a multiply-add

double sunzi_parcel_count(const struct job *job, const struct cut *cut);

// Of a pass whose kernels all return at once.
double sunzi_idle_seconds(const struct job *job, const struct cut *cut);

#endif
