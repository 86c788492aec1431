// The functions that programs call in place of the real ones. Each hook stands for one function of one library, so a
// call needs no return address to tell where it was going.
#ifndef SUNZI_CPU_HOOKS_H
#define SUNZI_CPU_HOOKS_H

#define CPU_HOOKS 4096
#define CPU_STUB_BYTES 16

#ifndef __ASSEMBLER__
#include "cpu/blas.h"

// The names that are hooked are numbered: first the entries, and then these functions of the loader's.
enum { CPU_DLOPEN = CPU_ENTRIES, CPU_DLSYM, CPU_DLADDR, CPU_DLADDR1, CPU_NAMES };

const char *cpu_name(int name);

// CPU_NAMES for any other text. The first call must not race with another.
int cpu_name_number(const char *text);

// The hook of a function, which is the same each time. If no hook is left, the function itself.
void *cpu_hook_function(int name, void *function);

// A slot of a PLT that the loader has not bound yet.
struct cpu_lazy_slot {
    void **slot;
    void *binder;        // its value, which leads to the loader
    const char *version; // or null
};

// The hook that waits in that slot for its first call. If no hook is left, the binder.
void *cpu_hook_lazy_slot(int name, const struct cpu_lazy_slot *lazy);

struct cpu_hook {
    int name;
    bool is_lazy;
    void *address; // of the function, or of the lazy slot
};

// The number of the hook at that address, or CPU_HOOKS if there is none.
int cpu_hook_number(const void *address);

struct cpu_hook cpu_hook(int number);

// For the hook of a lazy slot.
struct cpu_lazy_slot cpu_lazy_slot_of(int number);

// For the hook of an entry. The library is examined at the first call, since a program may configure it until then.
struct cpu_blas cpu_blas_of(int number);
#endif

#endif
