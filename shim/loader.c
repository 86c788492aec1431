#include "shim/loader.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/common/dynamic.h"
#include "shim/query.h"

// Where the calls of one object go, with one linkage.
struct binding {
    struct binding *older;
    uintptr_t start, end;
    uint32_t path_hash;
    atomic_bool is_gone; // the object has been unloaded
    const struct sunzi_library *library;
    bool internal;
    void *function[SUNZI_ENTRIES];
};

// The lists only grow.
static _Atomic(struct sunzi_library *) libraries;
static _Atomic(struct binding *) bindings[SUNZI_LIBRARIES][SUNZI_LINKAGE_LOOKUP_0];
static _Atomic(const struct sunzi_library *) looked_up[SUNZI_LIBRARIES][SUNZI_LINKAGES];

static struct sunzi_library *read_library(void *handle) {
    sunzi_dlsym_function *find = sunzi_libc_dlsym();
    struct sunzi_library *library = calloc(1, sizeof *library);
    if (!library) return NULL;
    library->handle = handle;
    for (int id = 0; id < SUNZI_ENTRIES; id++) {
        void *function = find(handle, sunzi_entries[id].name);
        if (function != sunzi_hooks[id][SUNZI_LINKAGE_ANY]) library->function[id] = function;
        if (sunzi_queries[id].name) library->query[id] = find(handle, sunzi_queries[id].name);
    }
    library->get_stream = find(handle, "cublasGetStream_v2");
    library->get_pointer_mode = find(handle, "cublasGetPointerMode_v2");
    library->get_math_mode = find(handle, "cublasGetMathMode");
    library->get_sm_target = find(handle, "cublasGetSmCountTarget");
    library->get_matmul_attribute = find(handle, "cublasLtMatmulDescGetAttribute");
    library->get_layout_attribute = find(handle, "cublasLtMatrixLayoutGetAttribute");
    library->get_solver_stream = find(handle, "cusolverDnGetStream");
    library->get_solver_math_mode = find(handle, "cusolverDnGetMathMode");
    return library;
}

// The one record of the library that holds `function`.
static const struct sunzi_library *library_of(const void *function) {
    struct sunzi_object object = sunzi_object_at(function);
    void *handle = sunzi_object_open(&object);
    if (!handle) return NULL;
    struct sunzi_library *fresh = NULL, *newest = libraries;
    do {
        for (const struct sunzi_library *known = newest; known; known = known->older) {
            if (known->handle != handle) continue;
            free(fresh);
            dlclose(handle);
            return known;
        }
        if (!fresh) fresh = read_library(handle);
        if (!fresh) return NULL;
        fresh->older = newest;
    } while (!atomic_compare_exchange_strong(&libraries, &newest, fresh));
    return fresh;
}

static bool lies_in(const void *function, enum sunzi_library_id library) {
    struct sunzi_object object = sunzi_object_at(function);
    return sunzi_object_is(&object, library);
}

// Whether `function` is the caller's own, as in a library that was linked with a static archive. Its handles are
// then its own too. A preload before ours also defines what it calls, but is passing a call on.
static bool is_callers_own(const char *name, const void *function, const struct sunzi_object *caller) {
    if (!sunzi_object_holds(caller, function)) return false;
    struct sunzi_object first = sunzi_object_at(sunzi_libc_dlsym()(RTLD_DEFAULT, name));
    return sunzi_object_is_ours(&first) && !sunzi_object_is_ours(caller);
}

// Searches as the loader would: the global scope, then the caller's dependencies, which hold a copy that came in
// RTLD_LOCAL. A tail call or a preload before ours hides the true caller, so any loaded copy is tried next, and last a
// library of another name.
static void *find_function(const struct sunzi_entry *entry, const char *version, const struct sunzi_object *caller) {
    const char *name = entry->name;
    void *global = version ? dlvsym(RTLD_NEXT, name, version) : sunzi_libc_dlsym()(RTLD_NEXT, name);
    if (lies_in(global, entry->library)) return global;
    void *local = sunzi_object_symbol(caller, name, version);
    if (lies_in(local, entry->library) || is_callers_own(name, local, caller)) return local;
    struct sunzi_object object;
    for (int n = 0; sunzi_nth_object(entry->library, n, &object); n++) {
        void *loaded = sunzi_object_symbol(&object, name, version);
        if (loaded) return loaded;
    }
    object = sunzi_object_at(local);
    return global || sunzi_object_is_ours(&object) ? global : local;
}

static bool is_of(const struct binding *binding, const struct sunzi_object *object) {
    return binding->start == object->start && binding->end == object->end &&
           binding->path_hash == sunzi_hash_name(object->path);
}

// A plugin that is reloaded again and again gets its old binding back, so that the list stays short.
static const struct binding *enlist(_Atomic(struct binding *) *list, struct binding *fresh,
                                    const struct sunzi_object *caller) {
    for (struct binding *old = *list; old; old = old->older) {
        if (!is_of(old, caller) || old->library != fresh->library) continue;
        if (memcmp(old->function, fresh->function, sizeof old->function) != 0) continue;
        free(fresh);
        old->is_gone = false;
        return old;
    }
    while (!atomic_compare_exchange_strong(list, &fresh->older, fresh)) continue;
    return fresh;
}

static const struct binding *bind_caller(enum sunzi_entry_id id, enum sunzi_linkage linkage, const void *address) {
    const struct sunzi_entry *entry = &sunzi_entries[id];
    struct sunzi_object caller = sunzi_object_at(address);
    void *function = NULL;
    if (linkage != SUNZI_LINKAGE_ANY) {
        enum { FIRST_MAJOR = 11 };
        char version[32];
        snprintf(version, sizeof version, "%s.so.%d", sunzi_library_names[entry->library],
                 FIRST_MAJOR + (int)linkage - SUNZI_LINKAGE_11);
        function = find_function(entry, version, &caller);
    }
    if (!function) function = find_function(entry, NULL, &caller);
    const struct sunzi_library *library = library_of(function);
    struct binding *binding = library ? malloc(sizeof *binding) : NULL;
    if (!binding) return NULL;

    *binding = (struct binding){.start = caller.start,
                                .end = caller.end,
                                .path_hash = sunzi_hash_name(caller.path),
                                .library = library,
                                .internal = sunzi_object_is(&caller, entry->library)};
    for (int other = 0; other < SUNZI_ENTRIES; other++) {
        if (sunzi_entries[other].library != entry->library) continue;
        void *next = sunzi_libc_dlsym()(RTLD_NEXT, sunzi_entries[other].name);
        binding->function[other] = next && !lies_in(next, entry->library) ? next : library->function[other];
    }
    return enlist(&bindings[entry->library][linkage], binding, &caller);
}

static bool is_callers(const struct sunzi_object *object, void *binding) { return is_of(binding, object); }

void sunzi_forget_unloaded(void) {
    for (int library = 0; library < SUNZI_LIBRARIES; library++)
        for (int linkage = 0; linkage < SUNZI_LINKAGE_LOOKUP_0; linkage++)
            for (struct binding *binding = bindings[library][linkage]; binding; binding = binding->older)
                if (!binding->is_gone && sunzi_find_object(is_callers, binding).index == SUNZI_NO_OBJECT)
                    binding->is_gone = true;
}

// Asking the loader at each call whether anything was unloaded would take its lock.
__attribute__((visibility("default"))) int dlclose(void *handle) {
    static __typeof__(dlclose) *_Atomic next;
    if (!next) next = sunzi_libc_dlsym()(RTLD_NEXT, "dlclose");
    const uint64_t unloads = sunzi_turnover().unloads;
    const int status = next(handle);
    if (sunzi_turnover().unloads != unloads) sunzi_forget_unloaded();
    return status;
}

struct sunzi_target sunzi_target_of(enum sunzi_entry_id id, enum sunzi_linkage linkage, const void *caller) {
    if (linkage >= SUNZI_LINKAGE_LOOKUP_0) {
        const struct sunzi_library *library = looked_up[sunzi_entries[id].library][linkage];
        return (struct sunzi_target){library, library->function[id], false};
    }
    const struct binding *binding = bindings[sunzi_entries[id].library][linkage];
    while (binding && (binding->is_gone || (uintptr_t)caller < binding->start || (uintptr_t)caller >= binding->end))
        binding = binding->older;
    if (!binding) {
        binding = bind_caller(id, linkage, caller);
        dlerror(); // lookups that failed are not the program's
    }
    if (!binding) return (struct sunzi_target){0};
    return (struct sunzi_target){binding->library, binding->function[id], binding->internal};
}

void *sunzi_hook_for(enum sunzi_entry_id id, void *function) {
    const struct sunzi_library *library = library_of(function);
    if (!library || library->function[id] != function) return function;
    for (int linkage = SUNZI_LINKAGE_LOOKUP_0; linkage < SUNZI_LINKAGES; linkage++) {
        const struct sunzi_library *owner = NULL;
        if (atomic_compare_exchange_strong(&looked_up[sunzi_entries[id].library][linkage], &owner, library) ||
            owner == library)
            return sunzi_hooks[id][linkage];
    }
    return function;
}
