// One call's try at the card: the decision, and then the work.
#ifndef SUNZI_CPU_ATTEMPT_H
#define SUNZI_CPU_ATTEMPT_H

#include "cpu/blas.h"
#include "cpu/offload.h"

struct cpu_attempt {
    const struct cpu_call *call; // valid, and with work to do
    const struct cpu_blas *blas; // which would do it otherwise
    bool takes_small;            // the screen's

    bool done; // if not, the CPU does the shipments that the offload's report does not count
    enum sunzi_reason reason;
    int blas_threads;
    struct cpu_offload offload;
};

// The thread's state is as it was afterwards. The program's signal handlers run only when nothing is held or under way.
void cpu_try_card(struct cpu_attempt *attempt);

#endif
