// Whether the card or the CPU does a call. These are pure functions, and never look at a timing.
#ifndef SUNZI_CPU_DECIDE_H
#define SUNZI_CPU_DECIDE_H

#include "cpu/host.h"
#include "cpu/passes.h"
#include "policy/card.h"
#include "policy/reason.h"

struct cpu_rates {
    double cpu;  // DGEMM's operations a second
    double link; // bytes a second, both ways together, from and to ordinary memory
};

// `section` is the user's for the card, or null. What it lacks is guessed in the CPU's favour.
struct cpu_rates cpu_rates_of(const struct sunzi_section *section, const struct cpu_host *host);

// What can be said before the card is known, and so without starting CUDA.
struct cpu_screen {
    enum sunzi_reason ban; // of every call, or SUNZI_REASONS
    bool takes_small;      // some card may take a call that gains no time
    double flops_a_byte;   // below this, the CPU is done before the data could have crossed the link
};

struct cpu_screen cpu_screen_of(const struct sunzi_config *config, const struct cpu_host *host);

// True, with the reason, if the call is forwarded whatever the card. It raises no floating-point flag.
bool cpu_screens_out(const struct cpu_screen *screen, const struct sunzi_shape *shape, enum sunzi_reason *reason);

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
