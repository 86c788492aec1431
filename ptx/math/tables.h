// The shape of the CRT constants. make_constants.c computes them at build time into constants.h, which defines
//
//   MODULI[kind][index]          struct modulus
//   RANGES[kind][count]          struct range
//   BASES[kind][count]           struct basis
//   WEIGHTS[kind][count][part]   struct weights
//   WINDOWS[kind][index][offset] struct window
//
// where `kind` is 0 for real and 1 for complex products, and `count` moduli have the product P. A kernel gets the
// last two only if it first defines WITH_WEIGHTS or WITH_WINDOWS.
#ifndef SUNZI_PTX_MATH_TABLES_H
#define SUNZI_PTX_MATH_TABLES_H

#include "ptx/base/portable.h"

enum {
    FEWEST_MODULI = 2,
    MOST_MODULI = 48,
    MOST_COMPLEX_MODULI = 22, // all the coprime numbers under 256 that have a square root of -1
    MOST_LIMBS = 22,          // of 16 bits: P < 2^338
    MOST_OFFSETS = 36,        // an integer under 2^337 is 8 bytes at an offset of at most 35
};

// A scale is a positive number (1 + f) 2^e held as (e + f) 2^16, like a float with a wide exponent. Scales compare as
// integers, and adding OCTAVE doubles one exactly.
enum { OCTAVE = 1 << 16 };

// Signed bytes congruent to 256^(offset + j) for j = 0..7; for the imaginary part, times the square root of -1.
struct __attribute__((aligned(16))) window {
    uint32_t weights[2][2];
};

// A folded number is a sum of bytes times a window's weights: at most 16 terms of 2^14, or 4 of 2^15.
enum { LARGEST_FOLDED = 1 << 18 };

struct modulus {
    int32_t value;
    float divisor, reciprocal;   // the value, and 1 / value rounded up
    int32_t lift;                // the least multiple of the value from LARGEST_FOLDED on
    struct window window;        // at offset 0
    uint32_t negated_weights[2]; // of that window's imaginary part
};

// What the product of two norms may reach, P/2 less a 256th, and its square root: both scales, rounded down.
struct range {
    int32_t product, root;
};

// P in 16-bit limbs, times 2^shift, which puts its top bit at the top of the last limb.
struct basis {
    int32_t limbs, most_moduli; // of its class
    int32_t shift;
    uint32_t reciprocal; // 2^46 / (P in units of the last limb), rounded
    uint32_t product[MOST_LIMBS];
};

// The CRT weights of one part of the result, likewise. A paired product has the planes of its first INT8 product, and
// then those of its second. The weights are zero past the last plane.
struct weights {
    uint16_t of_plane[MOST_MODULI][MOST_LIMBS];
};

// Reconstruction is compiled for these classes only: X(limbs, the most moduli). A basis is in the first that holds it.
#define LIMB_CLASSES(X) X(4, 8) X(7, 16) X(8, 16) X(10, 24) X(16, 32) X(22, 48)

SHARED_FN int most_moduli(bool is_complex) { return is_complex ? MOST_COMPLEX_MODULI : MOST_MODULI; }

#endif
