#include "emu/device/janitor.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/thread.h"
#include "emu/device/driver.h"

enum { MOST_CHORES = 4 }; // the pools, plain allocations, the arenas and the CPU library's station

enum state { ASLEEP, AWAKE, CALLED_AGAIN };

static atomic_int state;
static atomic_bool exiting, in_driver;
static chore *_Atomic chores[MOST_CHORES];

// The driver tears itself down in an exit handler, which runs after this one, since it was registered before. The wait
// is bounded, as a forked child has no janitor to end it.
static void stop(void) {
    enum { LONGEST_WAIT_MS = 1000 };
    exiting = true;
    for (int ms = 0; in_driver && sunzi_driver() && ms < LONGEST_WAIT_MS; ms++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

// Returns whether to go on. In the default capture mode, this thread's calls would void another's capture.
static bool tick(const struct driver *cu) {
    in_driver = true;
    bool more = false;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    const bool may_work = !exiting && !cu->cuThreadExchangeStreamCaptureMode(&mode);
    for (int i = 0; may_work && i < MOST_CHORES; i++) {
        chore *const next = atomic_load(&chores[i]);
        if (next) more |= next(cu);
    }
    in_driver = false;
    return more;
}

static void *work(void *unused) {
    const struct driver *cu = sunzi_driver();
    for (int expected = AWAKE;; expected = AWAKE) {
        nanosleep(&(struct timespec){.tv_nsec = JANITOR_TICK_MS * 1000000L}, NULL);
        state = AWAKE;
        if (!tick(cu) && atomic_compare_exchange_strong(&state, &expected, ASLEEP)) return unused;
    }
}

void sunzi_wake_janitor(void) {
    if (exiting || atomic_exchange(&state, CALLED_AGAIN) != ASLEEP) return;
    if (!sunzi_start_thread(work, NULL)) state = ASLEEP;
}

void sunzi_give_janitor_chore(chore *added) {
    for (int i = 0; i < MOST_CHORES; i++) {
        chore *found = NULL;
        if (atomic_compare_exchange_strong(&chores[i], &found, added) || found == added) return;
    }
}

void sunzi_hire_janitor(void) {
    static atomic_flag hired = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&hired) && atexit(stop)) exiting = true;
}
