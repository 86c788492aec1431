#include "shim/common/scope.h"

#include <string.h>

#include "shim/common/dynamic.h"

#if defined(__x86_64__)
static struct sunzi_scope find_way_back(const void *code, size_t bytes) {
    enum { RET = 0xc3 };
    return (struct sunzi_scope){.way_back = memchr(code, RET, bytes)};
}
#else
// A bare `ret` would return to itself. This is how every object's _init ends.
SUNZI_BEFORE_SANITIZERS static struct sunzi_scope find_way_back(const void *code, size_t bytes) {
    static const uint32_t POP_FRAME = 0xa8c17bfd; // ldp x29, x30, [sp], 16
    static const uint32_t AUTIASP = 0xd50323bf;
    static const uint32_t RET = 0xd65f03c0;
    const uint32_t *words = code;
    for (size_t i = 0; i + 2 < bytes / sizeof *words; i++) {
        if (words[i] != POP_FRAME) continue;
        const bool is_signed = words[i + 1] == AUTIASP;
        if (words[i + 1 + is_signed] == RET) return (struct sunzi_scope){&words[i], is_signed};
    }
    return (struct sunzi_scope){0};
}
#endif

struct sunzi_scope sunzi_scope_of(const struct sunzi_object *object) {
    struct sunzi_scope scope = {0};
    for (int i = 0; i < object->segment_count && !scope.way_back; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && (segment->p_flags & PF_R))
            scope = find_way_back((const void *)(object->base + segment->p_vaddr), segment->p_filesz);
    }
    return scope;
}

// A wrapper of dlsym would put its own scope in the object's place. Nobody wraps dlinfo.
static bool is_glibc(const struct sunzi_object *object, void *unused) {
    (void)unused;
    return sunzi_definition(object, "dlinfo", NULL) && sunzi_definition(object, "dlsym", NULL);
}

void *sunzi_find_in(struct sunzi_scope scope, void *handle, const char *name, const char *version) {
    const struct sunzi_object glibc = sunzi_find_object(is_glibc, NULL);
    return sunzi_look_up_in(handle, name, version, sunzi_definition(&glibc, version ? "dlvsym" : "dlsym", NULL), scope);
}
