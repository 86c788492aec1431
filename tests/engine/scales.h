// What the tests of the proof share.
#ifndef SUNZI_TESTS_ENGINE_SCALES_H
#define SUNZI_TESTS_ENGINE_SCALES_H

#include <mpfr.h>

#include "ptx/math/certificate.h"
#include "tests/engine/problem.h"
#include "tests/engine/testing.h"

// Far more than any bound is tight to, so the rounding of a reference decides no comparison.
enum { REFERENCE_BITS = 256 };

// The limit of the usual error that docs/accuracy.md states, in units of u |A||B|.
#define STATED_WORST_RMS 2.4L

// The same for the norm bound, in units of sqrt(n) u times the norms.
#define STATED_NORM_STEPS 1.5L

// The number that a scale stands for, exactly.
static inline long double norm_value(int32_t scale) {
    return ldexpl(1 + (long double)(scale & (OCTAVE - 1)) / OCTAVE, scale >> 16);
}

// In [0, 1).
static inline double random_fraction(uint64_t *random) { return (double)(next_random(random) >> 11) * 0x1p-53; }

// In [1, 2^octaves), with each octave as likely as another.
static inline int random_size(uint64_t *random, int octaves) { return (int)exp2(octaves * random_fraction(random)); }

#define expect_at_most(small, large)                                                                                   \
    do {                                                                                                               \
        if (!((small) <= (large)))                                                                                     \
            fail_msg("%s = %La is over %s = %La", #small, (long double)(small), #large, (long double)(large));         \
    } while (0)

#endif
