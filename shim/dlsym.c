// Gives our hooks to programs that look a library up by name. The exported function is in dlsym_entry.S.
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>

#include "shim/common/dynamic.h"
#include "shim/loader.h"

// A later preload may wrap dlsym too. If it seeks glibc's by dlvsym(RTLD_DEFAULT), it finds ours, and passes every
// lookup back to us. Such a wrapper is called with `in_wrapper` set, and what comes back then goes to glibc.
static _Atomic(sunzi_dlsym_function *) behind; // that wrapper's, or glibc's
static atomic_bool wrapper_comes_back;
static _Thread_local bool in_wrapper __attribute__((tls_model("initial-exec")));
static const char probe[] = "dlclose"; // any name that exists; its address tells it from a program's lookup

SUNZI_BEFORE_SANITIZERS static void *ask_wrapper(sunzi_dlsym_function *wrapper, void *handle, const char *name) {
    in_wrapper = true;
    void *symbol = wrapper(handle, name);
    in_wrapper = false;
    return symbol;
}

SUNZI_BEFORE_SANITIZERS static void *through_wrapper(void *handle, const char *name) {
    return ask_wrapper(behind, handle, name);
}

// Where a lookup in `handle` goes after us.
SUNZI_BEFORE_SANITIZERS static sunzi_dlsym_function *next_dlsym(const void *handle) {
    sunzi_dlsym_function *libc = sunzi_libc_dlsym();
    if (!behind) {
        sunzi_dlsym_function *next = (sunzi_dlsym_function *)libc(RTLD_NEXT, "dlsym");
        if (next != libc) ask_wrapper(next, RTLD_DEFAULT, probe);
        behind = next;
    }
    if (!wrapper_comes_back) return behind;
    // These two scopes depend on the return address, which only a jump keeps.
    return handle == RTLD_NEXT || handle == RTLD_DEFAULT ? libc : through_wrapper;
}

// Sanitizers and allocators call dlsym to find strcmp, so this cannot use it.
SUNZI_BEFORE_SANITIZERS enum sunzi_entry_id sunzi_entry_named(const char *name) {
    for (int id = 0; id < SUNZI_ENTRIES; id++) {
        const char *ours = sunzi_entries[id].name, *theirs = name;
        while (*ours && *ours == *theirs) {
            ours++;
            theirs++;
        }
        if (*ours == *theirs) return id;
    }
    return SUNZI_ENTRIES;
}

// A lookup that fails, for dlerror to tell of. Before glibc 2.24, one by RTLD_NEXT leaves no message.
static void leave_error(const char *name) { sunzi_libc_dlsym()(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), name); }

static void *look_up_entry(void *handle, const char *name) {
    int saved_errno = errno;
    enum sunzi_entry_id id = sunzi_entry_named(name);
    enum sunzi_library_id library = sunzi_entries[id].library;
    struct sunzi_object caller = sunzi_object_at(__builtin_return_address(0));
    void *const own = sunzi_hooks[id][SUNZI_LINKAGE_ANY];
    void *function = handle == RTLD_NEXT ? own : next_dlsym(handle)(handle, name);

    // Our export must not pass for a library that is not there, so look at what lies behind it.
    if (function == own) {
        void *local = handle == RTLD_DEFAULT ? sunzi_object_symbol(&caller, name, NULL) : NULL;
        function = sunzi_libc_dlsym()(RTLD_NEXT, name);
        struct sunzi_object later = sunzi_object_at(function);
        if (function && !sunzi_object_is(&later, library)) function = own; // it forwards through that later preload
        if (!function && local != own) function = local;
        if (!function) leave_error(name);
    }
    if (function) {
        struct sunzi_object owner = sunzi_object_at(function);
        if (sunzi_object_is(&owner, library) && !sunzi_object_is(&caller, library))
            function = sunzi_hook_for(id, function);
        dlerror();
    }
    errno = saved_errno;
    return function;
}

struct chain {
    const char *name;
    int first;
};

static bool is_in_chain(const struct sunzi_object *object, void *context) {
    const struct chain *chain = context;
    return object->index >= chain->first && sunzi_definition(object, chain->name, NULL);
}

// Whether RTLD_NEXT would give our export to a caller that only probes. One that defines the name is a preload that
// chains, and is left to glibc.
static bool probes_us(const void *caller, const char *name) {
    struct chain chain = {name, sunzi_object_at(caller).index};
    if (chain.first == SUNZI_NO_OBJECT) return false;
    const struct sunzi_object next = sunzi_find_object(is_in_chain, &chain);
    return next.index != chain.first && sunzi_object_is_ours(&next);
}

SUNZI_BEFORE_SANITIZERS __attribute__((used)) sunzi_dlsym_function *sunzi_dlsym_target(void *handle, const char *name,
                                                                                       const void *caller) {
    if (name == probe) wrapper_comes_back = true;
    if (in_wrapper) return sunzi_libc_dlsym();
    bool hooked = name && name[0] == 'c' && sunzi_entry_named(name) != SUNZI_ENTRIES;
    if (hooked && handle == RTLD_NEXT) hooked = probes_us(caller, name);
    return hooked ? look_up_entry : next_dlsym(handle);
}
