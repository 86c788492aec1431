#include "shim/common/objects.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define OLDEST_GLIBC "GLIBC_2.17"
#else
#error "Sunzi supports x86-64 and aarch64"
#endif

SUNZI_BEFORE_SANITIZERS sunzi_dlsym_function *sunzi_libc_dlsym(void) {
    static _Atomic(sunzi_dlsym_function *) found;
    if (!found) found = (sunzi_dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    return found;
}

static struct sunzi_object object_from(const struct dl_phdr_info *info, int index) {
    struct sunzi_object object = {.path = info->dlpi_name,
                                  .index = index,
                                  .start = UINTPTR_MAX,
                                  .base = info->dlpi_addr,
                                  .segments = info->dlpi_phdr,
                                  .segment_count = info->dlpi_phnum};
    for (const Elf64_Phdr *segment = object.segments; segment < object.segments + object.segment_count; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        const uintptr_t start = object.base + segment->p_vaddr;
        if (start < object.start) object.start = start;
        if (start + segment->p_memsz > object.end) object.end = start + segment->p_memsz;
    }
    return object;
}

struct search {
    sunzi_object_test *test;
    void *context;
    struct sunzi_object last;
};

static int look_at(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    search->last = object_from(info, search->last.index + 1);
    return search->test(&search->last, search->context);
}

struct sunzi_object sunzi_find_object(sunzi_object_test *test, void *context) {
    const struct sunzi_object none = {.path = "", .index = SUNZI_NO_OBJECT};
    struct search search = {test, context, none};
    return dl_iterate_phdr(look_at, &search) ? search.last : none;
}

bool sunzi_object_holds(const struct sunzi_object *object, const void *address) {
    return object->start <= (uintptr_t)address && (uintptr_t)address < object->end;
}

bool sunzi_object_is_ours(const struct sunzi_object *object) {
    return sunzi_object_holds(object, sunzi_object_is_ours);
}

// The kernel leaves the gaps between the loader's own segments free. They are 2 MiB wide in older distributions, and
// small libraries land in them.
static bool holds(const struct sunzi_object *object, void *address) {
    if (!sunzi_object_holds(object, address)) return false;
    for (const Elf64_Phdr *segment = object->segments; segment < object->segments + object->segment_count; segment++) {
        const uintptr_t offset = (uintptr_t)address - object->base - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) return true;
    }
    return false;
}

// Unlike dladdr, this reads no symbol table, which takes milliseconds in a large library.
struct sunzi_object sunzi_object_at(const void *address) {
    struct sunzi_object object = sunzi_find_object(holds, (void *)address);
    if (object.index == SUNZI_NO_OBJECT) {
        object.start = (uintptr_t)address;
        object.end = object.start + 1;
    }
    return object;
}

// The start of glibc's struct dl_find_object, and room for the rest, so that older headers will do.
struct found {
    uint64_t flags;
    void *start, *end;
    struct link_map *map;
    uint64_t rest[16];
};

static int find_nothing(const void *address, struct found *found) {
    (void)address;
    (void)found;
    return -1;
}

const char *sunzi_path_at(const void *address) {
    static int (*_Atomic find_quickly)(const void *address, struct found *found);
    if (!find_quickly) {
        const int saved_errno = errno;
        void *function = dlvsym(RTLD_DEFAULT, "_dl_find_object", "GLIBC_2.35");
        if (!function) dlerror();
        find_quickly = function ? function : (void *)find_nothing;
        errno = saved_errno;
    }
    if (find_quickly == find_nothing) return sunzi_object_at(address).path;
    struct found found;
    return find_quickly(address, &found) == 0 ? found.map->l_name : "";
}

const char *sunzi_object_file(const struct sunzi_object *object) {
    const char *slash = strrchr(object->path, '/');
    return slash ? slash + 1 : object->path;
}

static bool starts_with(const struct sunzi_object *object, void *prefix) {
    return strncmp(sunzi_object_file(object), prefix, strlen(prefix)) == 0;
}

bool sunzi_has_object(const char *prefix) {
    return sunzi_find_object(starts_with, (void *)prefix).index != SUNZI_NO_OBJECT;
}

static int read_turnover(struct dl_phdr_info *info, size_t size, void *turnover) {
    (void)size;
    *(struct sunzi_turnover *)turnover = (struct sunzi_turnover){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

struct sunzi_turnover sunzi_turnover(void) {
    struct sunzi_turnover turnover = {0};
    dl_iterate_phdr(read_turnover, &turnover);
    return turnover;
}

void *sunzi_object_open(const struct sunzi_object *object) {
    return *object->path ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *sunzi_object_symbol(const struct sunzi_object *object, const char *name, const char *version) {
    void *handle = sunzi_object_open(object);
    if (!handle) return NULL;
    void *symbol = version ? dlvsym(handle, name, version) : sunzi_libc_dlsym()(handle, name);
    dlclose(handle);
    return symbol;
}
