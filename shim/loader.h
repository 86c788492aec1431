// Finds the copy of a library that a call would have reached without us. Nothing here holds a lock, because a caller in
// a constructor holds the loader's, and another thread may be waiting for that one.
#ifndef SUNZI_SHIM_LOADER_H
#define SUNZI_SHIM_LOADER_H

#include <stddef.h>

#include "shim/hooks.h"
#include "shim/libraries.h"

typedef int sunzi_attribute_getter(void *descriptor, int attribute, void *value, size_t size, size_t *written);

// One copy of a library of libraries.def, which stays loaded from then on. A function that it lacks is null.
struct sunzi_library {
    struct sunzi_library *older;
    void *handle;
    void *function[SUNZI_ENTRIES];
    int (*get_stream)(void *handle, void **stream);
    int (*get_pointer_mode)(void *handle, int *mode);
    int (*get_math_mode)(void *handle, int *mode);
    int (*get_sm_target)(void *handle, int *count);
    sunzi_attribute_getter *get_matmul_attribute, *get_layout_attribute;
    int (*get_solver_stream)(void *handle, void **stream);
    int (*get_solver_math_mode)(void *handle, int *mode);
    void *query[SUNZI_ENTRIES]; // those of queries.def
};

struct sunzi_target {
    const struct sunzi_library *library;
    void *function; // where to forward: the library's own, or that of a preload after ours. Null if there is none.
    bool internal;  // the caller is the library itself
};

struct sunzi_target sunzi_target_of(enum sunzi_entry_id id, enum sunzi_linkage linkage, const void *caller);

// Forgets where the calls of objects went that have been unloaded, since others may come to their addresses.
void sunzi_forget_unloaded(void);

// SUNZI_ENTRIES if there is none.
enum sunzi_entry_id sunzi_entry_named(const char *name);

// The hook that stands in for `function`, which is entry `id` of some copy. If no linkage is left, `function` itself.
void *sunzi_hook_for(enum sunzi_entry_id id, void *function);

#endif
