// The path of a LAPACK call, once its library is known.
#ifndef SUNZI_CPU_LAPACK_INTERCEPT_H
#define SUNZI_CPU_LAPACK_INTERCEPT_H

#include "cpu/arguments.h"
#include "cpu/decide.h"
#include "cpu/log.h"

// Returns what cpu_dispatch does.
void *cpu_intercept_lapack(const struct cpu_caller *caller, const struct cpu_screen *screen,
                           const struct cpu_registers *registers, const uint64_t *stack);

#endif
