// A thread's floating-point modes and flags. They are the program's: NumPy reads the flags after each product, and a
// Fortran program may have unmasked traps. <fenv.h> would need libm, and knows nothing of flushing to zero.
#ifndef SUNZI_BASE_ARITHMETIC_H
#define SUNZI_BASE_ARITHMETIC_H

#include <stdint.h>

struct sunzi_arithmetic {
    uint64_t control, status;
};

// Bits of `control`. The fine traps are those on an inexact result, an underflow and a subnormal operand.
enum {
#if defined(__x86_64__)
    SUNZI_PLAIN_CONTROL = 0x1f80,
    SUNZI_ROUNDING_BITS = 0x6000,
    SUNZI_FINE_TRAP_BITS = 0x1900,
    SUNZI_FLUSH_BITS = 0x8040,
#else
    SUNZI_PLAIN_CONTROL = 0,
    SUNZI_ROUNDING_BITS = 0xc00000,
    SUNZI_FINE_TRAP_BITS = 0x9800,
    SUNZI_FLUSH_BITS = 0x1000001,
#endif
};

static inline void sunzi_set_arithmetic(struct sunzi_arithmetic arithmetic) {
#if defined(__x86_64__)
    const uint32_t both = (uint32_t)arithmetic.control;
    __asm__ volatile("ldmxcsr %0" : : "m"(both) : "memory");
#else
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(arithmetic.control), "r"(arithmetic.status) : "memory");
#endif
}

// Rounds to nearest and traps on nothing from here on. Returns what the thread had, to be set again.
static inline struct sunzi_arithmetic sunzi_use_plain_arithmetic(void) {
    struct sunzi_arithmetic own = {0};
#if defined(__x86_64__)
    own.control = __builtin_ia32_stmxcsr();
#else
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(own.control), "=r"(own.status));
#endif
    sunzi_set_arithmetic((struct sunzi_arithmetic){.control = SUNZI_PLAIN_CONTROL});
    return own;
}

#endif
