// Our exports must not pass for a library that is not there. dlsym.c sees to lookups, and this to weak references,
// which the loader has bound to an export and which are made null again.
#include <dlfcn.h>

#include "shim/common/scope.h"
#include "shim/common/watch.h"
#include "shim/loader.h"

// A function of each library that we do not export, so that glibc can tell whether an object sees that library.
static const char *const witnesses[SUNZI_LIBRARIES] = {[SUNZI_LIBRARY_cublas] = "cublasCreate_v2",
                                                       [SUNZI_LIBRARY_cublasLt] = "cublasLtCreate",
                                                       [SUNZI_LIBRARY_cusolver] = "cusolverDnCreate"};

struct reference {
    const struct sunzi_import *import;
    const char *witness;
    bool sees_witness;
};

static bool may_satisfy(const struct sunzi_object *object, void *context) {
    const struct reference *reference = context;
    if (sunzi_object_is_ours(object) || !sunzi_definition(object, reference->import->name, reference->import->version))
        return false;
    return reference->sees_witness || !sunzi_definition(object, reference->witness, NULL);
}

// Only __gmon_start__ leads here. So the loader's first lock is ours already, or the process has no second thread yet.
static bool sees(const struct sunzi_object *object, const char *name) {
    const struct sunzi_scope scope = sunzi_scope_of(object);
    if (!scope.way_back || sunzi_find_in(scope, RTLD_DEFAULT, name, NULL)) return true;
    dlerror(); // a lookup that failed is not the program's
    return false;
}

static void check_import(const struct sunzi_object *object, const struct sunzi_import *import) {
    // Weak or not, the object may lie where one lay that was closed without our dlclose.
    sunzi_forget_unloaded();
    if (!import->is_weak || import->is_only_called) return;
    const enum sunzi_entry_id id = sunzi_entry_named(import->name);
    void *bound = *import->slot;
    const struct sunzi_object owner = sunzi_object_at(bound);
    if (!sunzi_object_is_ours(&owner)) return;
    const char *witness = witnesses[sunzi_entries[id].library];
    struct reference reference = {import, witness, sees(object, witness)};
    if (sunzi_find_object(may_satisfy, &reference).index == SUNZI_NO_OBJECT)
        sunzi_rebind(object, import->slot, bound, NULL);
}

static bool is_entry(const char *name) {
    return name[0] == 'c' && name[1] == 'u' && sunzi_entry_named(name) != SUNZI_ENTRIES;
}

const struct sunzi_import_visitor sunzi_watcher = {is_entry, check_import};
