// BLAS and LAPACK by their definitions, on host memory. This shares no code with the shim's description of a call.
#ifndef SUNZI_TESTS_PROGRAMS_REFERENCE_H
#define SUNZI_TESTS_PROGRAMS_REFERENCE_H

#include <stdbool.h>

#include "shim/entry.h"

bool reference_is_complex(const struct sunzi_entry *entry, const struct sunzi_arguments *arguments);

// Each does what a valid call of the entry does. The first takes a BLAS routine, but not cuBLASLt's.
void reference_blas(const struct sunzi_entry *entry, const struct sunzi_arguments *arguments);
void reference_lapack(const struct sunzi_entry *entry, const struct sunzi_arguments *x);
void reference_spectral(const struct sunzi_entry *entry, const struct sunzi_arguments *x);

#endif
