// Native calls of cuBLAS and cuSOLVER, each of which is loaded when it is first needed. An error ends the program.
#ifndef SUNZI_TOOLS_VENDOR_H
#define SUNZI_TOOLS_VENDOR_H

#include "shim/entry.h"
#include "tools/sunzi/operands.h"

// The first entry point that takes calls of this shape, or null: most routines have no batched form.
const struct sunzi_entry *vendor_entry(const struct sunzi_shape *shape);

// Such as "13.1.0", or null if the library cannot be loaded. The card must be open.
const char *vendor_version(enum sunzi_library_id id);

struct vendor_call {
    const struct sunzi_entry *entry;
    void *function;
    struct sunzi_arguments arguments;
    void *memory; // on the card: cuSOLVER's workspace, or a batch's arrays of pointers
};

// The card must be open, and the shape must have an entry point.
struct vendor_call vendor_prepare(const struct operands *operands);
void vendor_queue(const struct vendor_call *call);
void vendor_end(const struct vendor_call *call);

#endif
