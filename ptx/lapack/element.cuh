// An entry as shared memory and registers hold it: one double, or two.
#pragma once

#include "ptx/base/view.h"

template <int PARTS> struct __align__(8 * PARTS) Element {
    double part[PARTS];

    __device__ operator value() const { return {part[0], PARTS == 2 ? part[PARTS - 1] : 0}; }

    __device__ void operator=(value x) {
        part[0] = x.re;
        if (PARTS == 2) part[PARTS - 1] = x.im;
    }
};
