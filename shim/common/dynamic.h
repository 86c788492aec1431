// What a loaded object defines and imports, read from its own tables. Unlike dlopen and dlsym, this takes no lock,
// runs no constructor, keeps nothing loaded and leaves dlerror alone.
#ifndef SUNZI_SHIM_COMMON_DYNAMIC_H
#define SUNZI_SHIM_COMMON_DYNAMIC_H

#include "shim/common/objects.h"

// The hash of DT_GNU_HASH.
uint32_t sunzi_hash_name(const char *name);

// What the loader binds a reference to if it searches this object alone, or null. `version` may be null.
void *sunzi_definition(const struct sunzi_object *object, const char *name, const char *version);

// A word in which the loader puts a symbol's address.
struct sunzi_import {
    void **slot;
    const char *name;
    const char *version; // or null
    bool is_weak;
    bool is_only_called; // the slot is the PLT's, so the program never sees its value, and it may be bound lazily
};

struct sunzi_import_visitor {
    bool (*wants)(const char *name);
    void (*visit)(const struct sunzi_object *object, const struct sunzi_import *import);
};

void sunzi_visit_imports(const struct sunzi_object *object, const struct sunzi_import_visitor *visitor);

#endif
