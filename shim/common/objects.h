// The shared objects of this process, in the order in which they were loaded, and lookups in them that bypass our own
// dlsym.
#ifndef SUNZI_SHIM_COMMON_OBJECTS_H
#define SUNZI_SHIM_COMMON_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum { SUNZI_NO_OBJECT = -1, SUNZI_PROGRAM = 0 };

struct sunzi_object {
    const char *path; // the loader's own string; empty for the program, and for code in no object
    int index;
    uintptr_t start, end;
    uintptr_t base; // what the loader added to the addresses in the file
    const Elf64_Phdr *segments;
    int segment_count;
};

typedef bool sunzi_object_test(const struct sunzi_object *object, void *context);

// The first object that passes the test, or one whose index is SUNZI_NO_OBJECT. While the test runs, nothing is
// unloaded, and other threads that walk the objects wait. It may walk them itself, but a call of dlopen, dlsym or
// dladdr would take the loader's two locks in the wrong order.
struct sunzi_object sunzi_find_object(sunzi_object_test *test, void *context);

// For an address in no object, such as compiled code of a JIT, the result spans that address alone.
struct sunzi_object sunzi_object_at(const void *address);

// The same path as sunzi_object_at gives, but from glibc 2.35 on without a lock or a search.
const char *sunzi_path_at(const void *address);

bool sunzi_object_holds(const struct sunzi_object *object, const void *address);
bool sunzi_object_is_ours(const struct sunzi_object *object);

// The path without its folders.
const char *sunzi_object_file(const struct sunzi_object *object);

// Whether the file name of some loaded object starts with `prefix`.
bool sunzi_has_object(const char *prefix);

// How many objects have been loaded, and how many unloaded, since the process began.
struct sunzi_turnover {
    uint64_t loads, unloads;
};
struct sunzi_turnover sunzi_turnover(void);

// A handle that keeps the object loaded until dlclose, or null.
void *sunzi_object_open(const struct sunzi_object *object);

// `name` among the object and its dependencies, or null. `version` may be null.
void *sunzi_object_symbol(const struct sunzi_object *object, const char *name, const char *version);

typedef void *sunzi_dlsym_function(void *handle, const char *name);

// glibc's own dlsym.
sunzi_dlsym_function *sunzi_libc_dlsym(void);

// For code that a sanitizer's runtime reaches before it has started.
#define SUNZI_BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

#endif
