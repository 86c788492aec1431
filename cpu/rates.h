// The host's side of the cost model: how fast its BLAS computes, and how fast matrices reach the card. It is pure.
#ifndef SUNZI_CPU_RATES_H
#define SUNZI_CPU_RATES_H

#include "cpu/host.h"
#include "policy/routine.h"

struct cpu_rates {
    double cpu;  // DGEMM's operations a second
    double link; // bytes a second, both ways together, from and to ordinary memory
    int cores;   // that the BLAS keeps busy
    int threads; // that may copy
};

// `section` is the user's for the card, or null. What it lacks is guessed. `blas_threads` is 0 if the BLAS does not
// say.
struct cpu_rates cpu_rates_of(const struct sunzi_section *section, const struct cpu_host *host, int blas_threads);

// The share of its DGEMM rate that a BLAS reaches in this routine.
double cpu_efficiency(enum sunzi_routine routine);

static inline double cpu_seconds_of(const struct cpu_rates *rates, const struct sunzi_shape *shape) {
    return sunzi_flops(shape) / (rates->cpu * cpu_efficiency(shape->routine));
}

#endif
