// What cuSOLVER's queries say after a Jacobi routine. Their state is in the program's syevjInfo_t or gesvdjInfo_t,
// which is opaque, so Sunzi keeps a note of those whose last call it took.
#ifndef SUNZI_SHIM_JACOBI_H
#define SUNZI_SHIM_JACOBI_H

#include "shim/entry.h"

void sunzi_jacobi_note(void *parameters);

// For any call that hands `parameters` to the library, which then answers for them again.
void sunzi_jacobi_forget(void *parameters);

// False, with nothing done, unless the entry is a query that is Sunzi's to answer.
bool sunzi_jacobi_answer(const struct sunzi_entry *entry, const struct sunzi_arguments *arguments);

#endif
