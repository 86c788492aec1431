#include "shim/common/watch.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic uint64_t loads_seen;

static bool count_object(const struct sunzi_object *object, void *count) {
    *(uint64_t *)count = (uint64_t)object->index + 1;
    return false;
}

static bool show_object(const struct sunzi_object *object, void *first) {
    if ((uint64_t)object->index >= *(uint64_t *)first && !sunzi_object_is_ours(object))
        sunzi_visit_imports(object, &sunzi_watcher);
    return false;
}

// A test only so as to hold the list still. The loader appends to the list, so the new objects are among the last.
static bool show_new_objects(const struct sunzi_object *program, void *finished_loads) {
    (void)program;
    const uint64_t loads = sunzi_turnover().loads;
    if (loads != *(uint64_t *)finished_loads) return true;
    uint64_t count = 0;
    sunzi_find_object(count_object, &count);
    const uint64_t fresh = loads - loads_seen;
    uint64_t first = fresh < count ? count - fresh : 0;
    sunzi_find_object(show_object, &first);
    loads_seen = loads;
    return true;
}

void sunzi_watch(void) {
    // Another preload's wrapper of a function that is called here may load or look up something, and so come back.
    static _Thread_local bool watching __attribute__((tls_model("initial-exec")));
    if (watching) return;
    watching = true;
    const int saved_errno = errno;
    for (uint64_t loads = sunzi_turnover().loads; loads != loads_seen; loads = sunzi_turnover().loads) {
        // An object is listed before it is bound. dladdr waits for any other thread's dlopen to end.
        dladdr(NULL, &(Dl_info){0});
        sunzi_find_object(show_new_objects, &loads);
    }
    errno = saved_errno;
    watching = false;
}

typedef void start_function(void);

static start_function *start_of(const struct sunzi_object *object) {
    return (start_function *)sunzi_definition(object, "__gmon_start__", NULL);
}

static bool starts_after_us(const struct sunzi_object *object, void *is_past_us) {
    if (*(bool *)is_past_us) return start_of(object);
    *(bool *)is_past_us = sunzi_object_is_ours(object);
    return false;
}

// Both of our preloads may be in the process, and the loader calls only the first.
static void pass_start_on(void) {
    static start_function *_Atomic next;
    static atomic_bool is_known;
    if (!is_known) {
        const struct sunzi_object later = sunzi_find_object(starts_after_us, &(bool){false});
        next = start_of(&later);
        is_known = true;
    }
    if (next) next();
}

void __asan_init(void);

// The C runtime gives every object an _init that calls this function, if any object defines it. It is meant for gprof.
// Wrapping dlopen would come too late for constructors, and would change whose search path it uses.
SUNZI_BEFORE_SANITIZERS __attribute__((visibility("default"))) void __gmon_start__(void) {
#ifdef __SANITIZE_ADDRESS__
    __asan_init();
#endif
    sunzi_watch();
    pass_start_on();
}

// The kernel ORs the word with 0, and fails where we would fault.
static bool is_writable(void **slot) {
    return syscall(SYS_futex, slot, FUTEX_WAKE_OP_PRIVATE, 0, 0, slot, FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >=
           0;
}

static bool is_relro(const struct sunzi_object *object, void **slot) {
    for (int i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        const uintptr_t offset = (uintptr_t)slot - object->base - segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO && offset < segment->p_memsz) return true;
    }
    return false;
}

// The page is left as it was found: the loader may not have protected it yet, or another tool may have opened it.
void sunzi_rebind(const struct sunzi_object *object, void **slot, void *old, void *new) {
    const size_t page_bytes = getauxval(AT_PAGESZ);
    void *page = (void *)((uintptr_t)slot & -page_bytes);
    const bool is_protected = !is_writable(slot);
    if (is_protected && (!is_relro(object, slot) || mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)) return;
    atomic_compare_exchange_strong((void *_Atomic *)slot, &old, new);
    if (is_protected) mprotect(page, page_bytes, PROT_READ);
}
