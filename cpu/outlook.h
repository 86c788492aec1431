// Whether a call would go to the card, as far as that can be known before CUDA is started. Starting it takes time, and
// takes CUDA from every child that is forked later. Everything here is pure.
#ifndef SUNZI_CPU_OUTLOOK_H
#define SUNZI_CPU_OUTLOOK_H

#include "cpu/decide.h"

static const double CPU_START_SECONDS = 0.2; // of CUDA, with the kernels and the pinned memory

struct cpu_outlook {
    const struct sunzi_config *config;
    const struct cpu_host *host;
    int models; // of the host's bus; 0 unless the policy knows them all
    struct sunzi_card cards[CPU_MOST_MODELS], slowest;
};

void cpu_outlook_init(struct cpu_outlook *outlook, const struct sunzi_config *config, const struct cpu_host *host);

// The most that cpu_seconds_at_stake gives under any section of the user's, or under none. It takes nanoseconds.
double cpu_most_at_stake(const struct cpu_outlook *outlook, int blas_threads, const struct sunzi_shape *shape);

// SUNZI_REASONS if CUDA should be started for the call, and otherwise the reason for forwarding it.
enum sunzi_reason cpu_foresee(const struct cpu_outlook *outlook, int blas_threads, const struct cpu_call *call);

#endif
