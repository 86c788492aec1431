// Nothing here holds a lock, because a caller in a constructor holds the loader's.
#include "cpu/hooks.h"

#include <stdatomic.h>
#include <string.h>

#include "shim/common/dynamic.h"

const char *cpu_name(int name) {
    static const char *const loaders[] = {"dlopen", "dlsym", "dladdr", "dladdr1"};
    return name < CPU_ENTRIES ? cpu_entries[name].name : loaders[name - CPU_ENTRIES];
}

// Every import of every object is looked up here, so the names are hashed.
int cpu_name_number(const char *text) {
    enum { PLACES = 4 * CPU_NAMES + 1 };
    static uint16_t places[PLACES]; // a name's number plus 1, or 0
    static bool is_filled;
    for (int name = 0; !is_filled && name < CPU_NAMES; name++) {
        uint32_t place = sunzi_hash_name(cpu_name(name)) % PLACES;
        while (places[place]) place = (place + 1) % PLACES;
        places[place] = (uint16_t)(name + 1);
    }
    if (!is_filled) is_filled = true;
    if (text[0] == '_') return CPU_NAMES; // C++ has many names, and long ones
    for (uint32_t place = sunzi_hash_name(text) % PLACES; places[place]; place = (place + 1) % PLACES)
        if (strcmp(cpu_name(places[place] - 1), text) == 0) return places[place] - 1;
    return CPU_NAMES;
}

// A key is a struct cpu_hook in one word, so that one exchange claims a hook. Hooks are taken in order, and for ever.
enum { LAZY_BIT = 1 << 15, ADDRESS_SHIFT = 16 };
_Static_assert((int)CPU_NAMES < (int)LAZY_BIT, "a name fits under the flag");
static _Atomic uint64_t keys[CPU_HOOKS];

static struct {
    void *_Atomic binder;
    const char *_Atomic version;
    void *_Atomic gemm;
    void *_Atomic thread_counter;
    _Atomic uint64_t unloads; // when the function was last bound
    atomic_int bits;
    atomic_bool is_examined;
} details[CPU_HOOKS];

extern char cpu_stubs[CPU_HOOKS][CPU_STUB_BYTES] __attribute__((visibility("hidden")));

static int claim(struct cpu_hook hook) {
    const uint64_t key = (uint64_t)hook.address << ADDRESS_SHIFT | (hook.is_lazy ? LAZY_BIT : 0) | (uint64_t)hook.name;
    if (key >> ADDRESS_SHIFT != (uint64_t)hook.address) return CPU_HOOKS;
    for (int number = 0; number < CPU_HOOKS; number++) {
        uint64_t held = keys[number];
        if (!held && atomic_compare_exchange_strong(&keys[number], &held, key)) return number;
        if (held == key) return number;
    }
    return CPU_HOOKS;
}

struct cpu_hook cpu_hook(int number) {
    const uint64_t key = keys[number];
    return (struct cpu_hook){(int)(key % LAZY_BIT), key & LAZY_BIT, (void *)(key >> ADDRESS_SHIFT)};
}

int cpu_hook_number(const void *address) {
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)cpu_stubs;
    return offset < sizeof cpu_stubs && offset % CPU_STUB_BYTES == 0 ? (int)(offset / CPU_STUB_BYTES) : CPU_HOOKS;
}

// After an unload, the address may be another library's. No call reaches that one before it has been bound here.
void *cpu_hook_function(int name, void *function) {
    const int number = claim((struct cpu_hook){.name = name, .address = function});
    if (number == CPU_HOOKS) return function;
    const uint64_t unloads = sunzi_turnover().unloads;
    if (details[number].unloads != unloads) {
        details[number].is_examined = false;
        details[number].unloads = unloads;
    }
    return cpu_stubs[number];
}

void *cpu_hook_lazy_slot(int name, const struct cpu_lazy_slot *lazy) {
    const int number = claim((struct cpu_hook){.name = name, .is_lazy = true, .address = lazy->slot});
    if (number == CPU_HOOKS) return lazy->binder;
    details[number].binder = lazy->binder;
    details[number].version = lazy->version;
    return cpu_stubs[number];
}

struct cpu_lazy_slot cpu_lazy_slot_of(int number) {
    return (struct cpu_lazy_slot){cpu_hook(number).address, details[number].binder, details[number].version};
}

struct cpu_blas cpu_blas_of(int number) {
    const struct cpu_hook hook = cpu_hook(number);
    if (!details[number].is_examined) {
        const struct cpu_blas blas = cpu_examine(&cpu_entries[hook.name], hook.address);
        details[number].gemm = blas.gemm;
        details[number].bits = blas.bits;
        details[number].thread_counter = NULL;
        details[number].is_examined = true;
    }
    return (struct cpu_blas){hook.address, details[number].gemm, details[number].bits, &details[number].thread_counter};
}
