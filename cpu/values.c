#include "cpu/values.h"

#include <string.h>

// These are tests of a double's high word, of which SSE2 can compare four at a time.
enum {
    MAGNITUDE = 0x7fffffff,
    BINADE = 1 << 20,
    ONE = 0x3ff00000,
    INFINITE = 0x7ff00000,
    QUIET_NAN = 0x7ff80000,
    // A term multiplies three numbers, and a sum has under 2^64 terms. So no sum reaches 2^(3 * 256 + 66), and each is
    // a multiple of 2^(-3 * (256 + 52)).
    LARGE = ONE + 256 * BINADE,
    SMALL = ONE - 256 * BINADE,
};

enum cpu_fp_mode cpu_fp_mode_of(struct sunzi_arithmetic arithmetic) {
    const uint64_t changed = arithmetic.control ^ SUNZI_PLAIN_CONTROL;
    if (changed & (SUNZI_ROUNDING_BITS | SUNZI_FINE_TRAP_BITS)) return CPU_FP_FOREIGN;
    return changed & SUNZI_FLUSH_BITS ? CPU_FP_FLUSHING : CPU_FP_USUAL;
}

// Whether no value but zero has a high word from `least` up to `end`. With no early exit, the loop becomes vectors.
static inline bool none_within(const char *values, size_t bytes, int32_t least, int64_t end) {
    int32_t found = 0;
    for (size_t i = 0; i < bytes / sizeof(double); i++) {
        uint64_t bits;
        memcpy(&bits, values + i * sizeof bits, sizeof bits);
        const int32_t high = (int32_t)(bits >> 32) & MAGNITUDE;
        found |= (high >= least) & (high <= (int32_t)(end - 1)) & (least > 0 || (high | (int32_t)bits) != 0);
    }
    return !found;
}

bool cpu_are_finite(const char *values, size_t bytes) { return none_within(values, bytes, INFINITE, MAGNITUDE + 1L); }

bool cpu_are_normal_or_zero(const char *values, size_t bytes) {
    return cpu_are_finite(values, bytes) && none_within(values, bytes, 0, BINADE);
}

bool cpu_are_not_huge(const char *values, size_t bytes) { return none_within(values, bytes, LARGE, QUIET_NAN); }

bool cpu_are_not_tiny(const char *values, size_t bytes) { return none_within(values, bytes, 0, SMALL); }

bool cpu_are_moderate(const char *values, size_t bytes) { return none_within(values, bytes, LARGE, MAGNITUDE + 1L); }

bool cpu_are_moderate_and_normal(const char *values, size_t bytes) {
    return cpu_are_moderate(values, bytes) && none_within(values, bytes, 0, BINADE);
}

bool cpu_are_tiny(const char *values, size_t bytes) { return none_within(values, bytes, SMALL, MAGNITUDE + 1L); }
