// Keeps the calling thread's state from what we and the driver do: its errno, its cancellation and its arithmetic.
// It also keeps the program's signal handlers from us, so leaving may run one, and need not return.
#ifndef SUNZI_CPU_SHELTER_H
#define SUNZI_CPU_SHELTER_H

#include <errno.h>
#include <pthread.h>

#include "base/arithmetic.h"
#include "cpu/signals.h"

struct cpu_shelter {
    int saved_errno, cancel_state;
    struct sunzi_arithmetic arithmetic;
};

static inline struct cpu_shelter cpu_take_shelter(void) {
    cpu_hold_signals();
    struct cpu_shelter shelter = {.saved_errno = errno, .arithmetic = sunzi_use_plain_arithmetic()};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter.cancel_state);
    return shelter;
}

static inline void cpu_leave_shelter(const struct cpu_shelter *shelter) {
    pthread_setcancelstate(shelter->cancel_state, NULL);
    sunzi_set_arithmetic(shelter->arithmetic);
    errno = shelter->saved_errno;
    cpu_release_signals();
}

#endif
