// Whether the card or the CPU does a call. These are pure functions, and never look at a timing.
#ifndef SUNZI_CPU_DECIDE_H
#define SUNZI_CPU_DECIDE_H

#include "cpu/passes.h"
#include "cpu/rates.h"
#include "policy/card.h"
#include "policy/reason.h"

// What can be said before the card is known, and so without starting CUDA.
struct cpu_screen {
    enum sunzi_reason ban; // of every call, or SUNZI_REASONS
    bool takes_small;      // some card may take a call that gains no time
};

struct cpu_screen cpu_screen_of(const struct sunzi_config *config);

// Whether sunzi_flops is exact for a BLAS shape, and so raises no flag. Below these sizes, the count is under 2^53.
static inline bool cpu_counts_exactly(const struct sunzi_shape *shape) {
    enum { SIZE_BITS = 16 };
    return (uint64_t)(shape->m | shape->n | shape->k) >> SIZE_BITS == 0;
}

// Whether the call has too few flops to gain anywhere. For the BLAS, it raises no floating-point flag.
bool cpu_is_small(const struct sunzi_shape *shape);

// True, with the reason, if the call is forwarded whatever the card and the host. It raises no more flags.
bool cpu_screens_out(const struct cpu_screen *screen, const struct sunzi_shape *shape, enum sunzi_reason *reason);

// The CPU's seconds for the call, if a card that took no time at all would beat them under these rates; otherwise 0.
double cpu_seconds_at_stake(const struct cpu_rates *rates, const struct sunzi_shape *shape);

// All that the card needs to know to do a call.
struct cpu_order {
    struct sunzi_tuning tuning;
    struct cpu_limits limits;
};

struct cpu_order cpu_order_of(const struct sunzi_card *card);

// Predicted seconds.
struct cpu_forecast {
    enum sunzi_status status; // the rest holds only with SUNZI_OK
    double link, card;        // each as if alone
    double total;
};

struct cpu_verdict {
    bool offload;
    enum sunzi_reason reason;
    struct cpu_order order;
    struct cpu_forecast forecast; // of that order
    double cpu_seconds;
};

// For a valid call with work to do.
struct cpu_verdict cpu_decide(const struct sunzi_card *card, const struct cpu_rates *rates,
                              const struct cpu_call *call);

#endif
