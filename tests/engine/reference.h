// Reference LAPACK, as Debian's liblapack3 has it.
#ifndef SUNZI_TESTS_ENGINE_REFERENCE_H
#define SUNZI_TESTS_ENGINE_REFERENCE_H

#include "tests/engine/systems.h"

// Ends the program as skipped where it is missing.
void need_lapack(void);

// Carries out the system's request in place. Without pivots, LU needs a matrix on which LAPACK swaps no rows.
void run_lapack(const struct system *system);

// With few multiprocessors, a short panel already has several shares, and a tall one is narrow.
struct sunzi_tuning small_card(enum sunzi_method method);

// Runs the C model on the system for that card, and LAPACK on a copy, which it returns.
struct system run_both(const struct system *ours, enum sunzi_method method);

#endif
