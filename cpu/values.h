// Where the CPU's arithmetic and the card's part ways. The card rounds to nearest, keeps subnormal numbers and raises
// no flag, so the CPU gets the work in which the program could notice that.
#ifndef SUNZI_CPU_VALUES_H
#define SUNZI_CPU_VALUES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arithmetic.h"

enum cpu_fp_mode {
    CPU_FP_USUAL,
    CPU_FP_FLUSHING, // subnormal results or operands are zero, as after -ffast-math or with Intel's compilers
    CPU_FP_FOREIGN,  // directed rounding, or a trap on something that leaves no trace in the result
};

enum cpu_fp_mode cpu_fp_mode_of(struct sunzi_arithmetic arithmetic);

// Each says whether all the values pass, and raises no flag.
typedef bool cpu_test(const char *values, size_t bytes);

// For results. An overflow, an invalid operation and a division by zero each leave Inf or NaN.
cpu_test cpu_are_finite, cpu_are_normal_or_zero;

// For the operands and scalars of a product. With the first, it cannot overflow or be invalid: quiet NaNs pass, since
// they raise nothing. With the second, it cannot meet a subnormal number.
cpu_test cpu_are_not_huge, cpu_are_not_tiny;

// For LAPACK's operands. The first passes what is finite and far from overflow, and the last what is near underflow.
cpu_test cpu_are_moderate, cpu_are_moderate_and_normal, cpu_are_tiny;

#endif
