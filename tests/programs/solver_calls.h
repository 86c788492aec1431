// Calls the LAPACK entry points of cuSOLVER and cuBLAS through the toolkit's own prototypes.
#ifndef SUNZI_TESTS_PROGRAMS_SOLVER_CALLS_H
#define SUNZI_TESTS_PROGRAMS_SOLVER_CALLS_H

#include "shim/entry.h"

// Sets the workspace's sizes to just what the library asks for, and returns the status of that question.
int size_workspace(const struct sunzi_entry *entry, struct sunzi_arguments *x);

// `function` is the library's own of that name, or a hook.
int call_solver(const struct sunzi_entry *entry, void *function, const struct sunzi_arguments *x);

// False for an entry point that is newer than the toolkit.
bool is_declared(const struct sunzi_entry *entry);

#endif
