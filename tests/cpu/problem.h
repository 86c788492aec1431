// Seeded calls on matrices in which every entry that the routine may not read is NaN.
#ifndef SUNZI_TESTS_CPU_PROBLEM_H
#define SUNZI_TESTS_CPU_PROBLEM_H

#include "cpu/arguments.h"

struct problem {
    struct cpu_call call;
    struct cpu_call twin; // the same on a copy of C
    size_t c_doubles;     // with the gaps between columns
};

// The seed chooses the letters, the scalars and the entries. With a side, k is ignored, and in an update, m.
struct problem make_problem(const struct cpu_entry *entry, int64_t m, int64_t n, int64_t k, unsigned seed);
void free_problem(const struct problem *problem);

// A function of the library's itself, for which dlsym would give a hook.
void *unhooked(void *library, const char *name);

void call_with(void *function, const struct cpu_entry *entry, const struct cpu_call *call);

// Whether the two Cs agree to rounding, and are NaN in the same places.
bool twins_agree(const struct problem *problem);

#endif
