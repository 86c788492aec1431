// The matrices of one call on the card, for timing it over and over.
#ifndef SUNZI_TOOLS_OPERANDS_H
#define SUNZI_TOOLS_OPERANDS_H

#include "tools/sunzi/prediction.h"

struct operands {
    struct sunzi_shape shape;
    struct sunzi_arguments arguments; // with the matrices that the routine has, and LAPACK's arrays
    // Where the routine overwrites its input, a copy of that is kept. These are null and 0 otherwise.
    const void *overwritten, *original;
    size_t original_bytes;
    const void *original_b; // of the same size, for a pencil, which overwrites both
};

// Seeded normal data. A triangle has a dominant diagonal, and factors are the library's own. False if the card has no
// room.
bool operands_make(struct operands *operands, const struct sunzi_shape *shape);

// Queues the copy that puts an overwritten input back, if there is one.
void operands_restore(const struct operands *operands);

void operands_free(const struct operands *operands);

#endif
