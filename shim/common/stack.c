#include "shim/common/stack.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ENOUGH_BYTES = 512 << 10, SPARE_BYTES = 8 << 20, GUARD_BYTES = 64 << 10 };

static _Thread_local struct {
    void *lowest;
    size_t bytes;
    void (*work)(void *context); // makecontext passes only integers
    void *context;
} own __attribute__((tls_model("initial-exec")));

// A coroutine's stack lies outside the thread's, and its size is not known.
static bool has_room(void) {
    pthread_attr_t attributes;
    if (!own.bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &own.lowest, &own.bytes);
        pthread_attr_destroy(&attributes);
    }
    const uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)own.lowest;
    return left >= ENOUGH_BYTES && left < own.bytes;
}

static void run_work(void) { own.work(own.context); }

// From the bottom: a guard, the stack, and the two contexts, which take 9 KiB on aarch64.
static bool run_on_spare(void) {
    char *pages = mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED) return false;
    mprotect(pages, GUARD_BYTES, PROT_NONE);
    ucontext_t *there = (ucontext_t *)(pages + SPARE_BYTES) - 2;
    ucontext_t *here = there + 1;
    getcontext(there);
    there->uc_stack = (stack_t){.ss_sp = pages, .ss_size = (size_t)((char *)there - pages)};
    there->uc_link = here;
    makecontext(there, run_work, 0);
    swapcontext(here, there);
    munmap(pages, SPARE_BYTES);
    return true;
}

bool sunzi_run_with_room(void (*work)(void *context), void *context) {
    own.work = work;
    own.context = context;
    if (!has_room()) return run_on_spare();
    work(context);
    return true;
}
