// The time, as an integer, so that reading it raises no floating-point flag.
#ifndef SUNZI_BASE_CLOCK_H
#define SUNZI_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t sunzi_now_ns(void) {
    enum { SECOND_NS = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

#endif
