// Asks cuSOLVER how much workspace a call needs.
#ifndef SUNZI_SHIM_QUERY_H
#define SUNZI_SHIM_QUERY_H

#include <stddef.h>

#include "shim/entry.h"

// An entry point counts in elements or in bytes, and leaves the other 0.
struct sunzi_need {
    int elements;
    size_t bytes, host_bytes;
};

struct sunzi_query {
    const char *name; // null if the entry point takes no workspace
    // Calls the function of that name for these arguments of the entry point's, and returns its status.
    int (*ask)(void *function, const struct sunzi_arguments *arguments, struct sunzi_need *need);
};

extern const struct sunzi_query sunzi_queries[SUNZI_ENTRIES];

#endif
