// Between a call and the argument lists of the Fortran and CBLAS interfaces.
//
// On x86-64 and aarch64 an integer or a pointer takes one 64-bit word, in a register or on the stack, and doubles have
// registers of their own. So one list of words serves every routine, and both widths of integer.
#ifndef SUNZI_CPU_ARGUMENTS_H
#define SUNZI_CPU_ARGUMENTS_H

#include "cpu/call.h"
#include "cpu/entry.h"

// As stubs.S saves them.
struct cpu_registers {
    double vectors[8][2];
    uint64_t words[9];
};

static inline uint64_t cpu_word_at(const struct cpu_registers *registers, const uint64_t *stack, int place) {
#if defined(__x86_64__)
    enum { WORD_REGISTERS = 6 };
#else
    enum { WORD_REGISTERS = 8 };
#endif
    return place < WORD_REGISTERS ? registers->words[place] : stack[place - WORD_REGISTERS];
}

enum { CPU_MOST_WORDS = 15 }; // TRSM's 11, and the lengths of its four strings

struct cpu_arguments {
    uint64_t words[CPU_MOST_WORDS];
    double doubles[2];
};

// Reads no more of the stack than every caller fills: the lengths of Fortran's strings, which C omits, are set to 1.
void cpu_gather(const struct cpu_entry *entry, const struct cpu_registers *registers, const uint64_t *stack,
                struct cpu_arguments *arguments);

// The sizes alone, as the caller gave them. This is all that a small call pays for.
struct sunzi_shape cpu_read_shape(const struct cpu_entry *entry, int bits, const struct cpu_registers *registers,
                                  const uint64_t *stack);

// A row-major call becomes its transpose. False if CBLAS's order is not valid or a scalar is missing; any other bad
// value gives a call that cpu_describe refuses.
bool cpu_decode(const struct cpu_entry *entry, int bits, const struct cpu_arguments *arguments, struct cpu_call *call);

// For a function of this entry, whatever its width. The result points into `call`.
void cpu_encode(const struct cpu_entry *entry, const struct cpu_call *call, struct cpu_arguments *arguments);

void cpu_invoke(void *function, const struct cpu_arguments *arguments);

#endif
