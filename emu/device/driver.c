// No lock is held here. A thread in a library's constructor holds the loader's, and may want the driver while another
// waits in dlopen for it. So racing threads each open the driver, and the first to finish publishes its table.
#include "emu/device/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

static const struct driver unusable;
static _Atomic(const struct driver *) published;
static _Atomic(const char *) failure;

static void forget(void) { published = &unusable; }

#define QUOTED(name) #name

static bool open_driver(struct driver *table) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    bool found = library;
#define LOOK_UP(name) found = found && (table->name = (__typeof__(table->name))dlsym(library, QUOTED(name)));
    DRIVER_FUNCTIONS(LOOK_UP)
    const bool has_engine = found;
    TRANSFER_FUNCTIONS(LOOK_UP)
    table->can_transfer = found;
    if (!found) (void)dlerror(); // the program must not find our failure there
    if (library && !has_engine) failure = "the NVIDIA driver is too old: Sunzi needs 525 or later, which has CUDA 12";
    if (!has_engine || pthread_atfork(NULL, NULL, forget) != 0) return false;
    Dl_info place;
    table->path = dladdr((void *)table->cuInit, &place) ? place.dli_fname : NULL;
    const CUresult result = table->cuInit(0);
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        failure = "the NVIDIA driver's library and kernel module differ in version, as after an update: reboot";
    return result == CUDA_SUCCESS;
}

const char *sunzi_driver_failure(void) { return failure; }

static void publish(void) {
    struct driver *table = malloc(sizeof *table);
    if (!table) return;
    const struct driver *first = NULL;
    bool usable = open_driver(table);
    bool won = atomic_compare_exchange_strong(&published, &first, usable ? table : &unusable);
    if (!usable || !won) free(table);
}

const struct driver *sunzi_driver(void) {
    if (!published) publish();
    const struct driver *table = published;
    return table == &unusable ? NULL : table;
}
