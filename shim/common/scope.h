// Lookups on another object's behalf. Only glibc knows which libraries an object sees, and in what order, and its dlsym
// goes by its return address. So the lookup is made to return through an instruction of that object's.
#ifndef SUNZI_SHIM_COMMON_SCOPE_H
#define SUNZI_SHIM_COMMON_SCOPE_H

#include "shim/common/objects.h"

struct sunzi_scope {
    const void *way_back; // code in the object that only returns; null if it has none, and no lookup can be made
    bool is_signed;       // on aarch64, that code authenticates the address to which it returns
};

struct sunzi_scope sunzi_scope_of(const struct sunzi_object *object);

// What glibc's own dlsym gives the object, or with a version its dlvsym.
void *sunzi_find_in(struct sunzi_scope scope, void *handle, const char *name, const char *version);

// Calls `lookup`, which is a dlsym or a dlvsym, as the object would.
void *sunzi_look_up_in(void *handle, const char *name, const char *version, void *lookup, struct sunzi_scope scope);

#endif
