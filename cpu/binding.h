// Puts hooks between a program and its BLAS. The library exports no BLAS symbol, so the loader binds every reference,
// and answers every probe, as it would without us. A hook then replaces the address that it chose.
#ifndef SUNZI_CPU_BINDING_H
#define SUNZI_CPU_BINDING_H

#include "cpu/arguments.h"
#include "cpu/blas.h"

// What every hook does, for stubs.S. Returns the function to jump to, or null if the call has been done. `stack` has
// the arguments that are not in registers, and `caller` is the return address.
void *cpu_dispatch(int number, struct cpu_registers *registers, const uint64_t *stack, const void *caller);

// The same for a call of the BLAS or LAPACK, in intercept.c.
void *cpu_intercept(enum cpu_entry_id id, const struct cpu_blas *blas, const struct cpu_registers *registers,
                    const uint64_t *stack, const void *caller);

#endif
