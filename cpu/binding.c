#include "cpu/binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#include "cpu/hooks.h"
#include "shim/common/scope.h"
#include "shim/common/watch.h"

// The hook for `function` if it is a library's definition of that name, and otherwise `function`. A variable may hold
// anything by now, and a program's own functions and PLT have addresses that it may compare with this one.
static void *hook_for(int name, const char *version, void *function) {
    const struct sunzi_object owner = sunzi_object_at(function);
    if (owner.index <= SUNZI_PROGRAM || sunzi_definition(&owner, cpu_name(name), version) != function) return function;
    if (name < CPU_ENTRIES && !cpu_needs_hook(&cpu_entries[name], &owner)) return function;
    return cpu_hook_function(name, function);
}

static bool is_hooked(const char *text) { return cpu_name_number(text) != CPU_NAMES; }

// A library is left the true addresses of its own functions, which it may also have by other ways.
static void hook_import(const struct sunzi_object *object, const struct sunzi_import *import) {
    const int name = cpu_name_number(import->name);
    void *value = *(void *_Atomic *)import->slot;
    const bool is_within = sunzi_object_holds(object, value);
    if (is_within && !import->is_only_called) return;
    const bool is_lazy = is_within && value != sunzi_definition(object, import->name, import->version);
    void *hook = is_lazy ? cpu_hook_lazy_slot(name, &(struct cpu_lazy_slot){import->slot, value, import->version})
                         : hook_for(name, import->version, value);
    if (hook != value) sunzi_rebind(object, import->slot, value, hook);
}

const struct sunzi_import_visitor sunzi_watcher = {is_hooked, hook_import};

// A program that is built for gprof keeps __gmon_start__ to itself.
__attribute__((constructor)) static void hook_program(void) { sunzi_watch(); }

// What the loader would bind the object's call to now, or null if it must be left to say. The lookup also makes the
// object keep that library loaded, as the loader's would.
static void *resolve(const struct sunzi_object *object, const char *name, const char *version) {
    const struct sunzi_scope scope = sunzi_scope_of(object);
    if (!scope.way_back) return NULL;
    struct sunzi_object owner = sunzi_object_at(sunzi_find_in(scope, RTLD_DEFAULT, name, NULL));
    // If the program has taken the function's address, dlsym takes its PLT for a definition. The loader looks further.
    if (owner.index == SUNZI_PROGRAM && !sunzi_definition(&owner, name, version)) {
        const struct sunzi_scope programs = sunzi_scope_of(&owner);
        if (!programs.way_back) return NULL;
        owner = sunzi_object_at(sunzi_find_in(programs, RTLD_NEXT, name, NULL));
    }
    void *function = sunzi_definition(&owner, name, version);
    if (function || !version) return function;
    owner = sunzi_object_at(sunzi_find_in(scope, RTLD_DEFAULT, name, version));
    return sunzi_definition(&owner, name, version);
}

struct census {
    const char *name, *version;
    void *first;
};

static bool is_second_definer(const struct sunzi_object *object, void *context) {
    struct census *census = context;
    void *function = sunzi_definition(object, census->name, census->version);
    if (function && census->first) return true;
    if (function) census->first = function;
    return false;
}

// One of the loader's functions, if glibc alone has it. That spares a lookup, which would free dlerror's message.
static void *unwrapped(const char *name, const char *version) {
    struct census census = {name, version, NULL};
    return sunzi_find_object(is_second_definer, &census).index == SUNZI_NO_OBJECT ? census.first : NULL;
}

// Returns where the slot's first call goes. The loader would make that call itself, where we could not see it.
static void *bind_lazy_slot(int number) {
    // Another preload's wrapper of a function that is called here may call dlsym through a lazy slot of its own.
    static _Thread_local bool binding __attribute__((tls_model("initial-exec")));
    const struct cpu_lazy_slot lazy = cpu_lazy_slot_of(number);
    if (binding) return lazy.binder;
    binding = true;
    const int saved_errno = errno;
    const int name = cpu_hook(number).name;
    const struct sunzi_object object = sunzi_object_at(lazy.slot);
    void *function = name < CPU_ENTRIES ? NULL : unwrapped(cpu_name(name), lazy.version);
    if (!function) function = resolve(&object, cpu_name(name), lazy.version);
    void *target = function ? hook_for(name, lazy.version, function) : lazy.binder;
    if (function) *(void *_Atomic *)lazy.slot = target;
    if (!function) dlerror(); // a lookup that failed is not the program's
    errno = saved_errno;
    binding = false;
    return target;
}

// Stands in for a dlsym of an entry, with the program's own return address. A BLAS that only passes calls on to one
// that it looks up, as libblastrampoline, FlexiBLAS and MKL's mkl_rt do, is hooked in front, and so not behind as well.
static void *look_up_entry(void *handle, const char *text, void *lookup) {
    const int name = cpu_name_number(text);
    const struct sunzi_object caller = sunzi_object_at(__builtin_return_address(0));
    void *function = sunzi_look_up_in(handle, text, NULL, lookup, sunzi_scope_of(&caller));
    if (!function || sunzi_object_holds(&caller, function)) return function;
    const bool is_front = caller.index != SUNZI_PROGRAM && cpu_is_blas(&cpu_entries[name], &caller);
    return is_front ? function : hook_for(name, NULL, function);
}

// An object that does not call __gmon_start__ is seen when the thread that opened it next looks something up.
static _Thread_local bool has_opened __attribute__((tls_model("initial-exec")));

static void *before_dlsym(void *lookup, struct cpu_registers *registers, const void *caller) {
    enum { HANDLE, NAME, LOOKUP }; // look_up_entry's parameters
    if (has_opened) {
        has_opened = false;
        sunzi_watch();
    }
    const char *text = (const char *)registers->words[NAME];
    if (!text || cpu_name_number(text) >= CPU_ENTRIES) return lookup;
    const struct sunzi_object object = sunzi_object_at(caller);
    if (!sunzi_scope_of(&object).way_back) return lookup;
    registers->words[LOOKUP] = (uint64_t)lookup;
    return look_up_entry;
}

// Programs ask dladdr which library their DGEMM is in, as R's sessionInfo() does.
static void before_dladdr(struct cpu_registers *registers) {
    const int number = cpu_hook_number((const void *)registers->words[0]);
    if (number != CPU_HOOKS) registers->words[0] = (uint64_t)cpu_hook(number).address;
}

void *cpu_dispatch(int number, struct cpu_registers *registers, const uint64_t *stack, const void *caller) {
    const struct cpu_hook hook = cpu_hook(number);
    if (hook.is_lazy) return bind_lazy_slot(number);
    if (hook.name < CPU_ENTRIES) {
        const struct cpu_blas blas = cpu_blas_of(number);
        return cpu_intercept(hook.name, &blas, registers, stack, caller);
    }
    if (hook.name == CPU_DLSYM) return before_dlsym(hook.address, registers, caller);
    if (hook.name == CPU_DLOPEN)
        has_opened = true;
    else
        before_dladdr(registers);
    return hook.address;
}
