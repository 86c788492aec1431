#include "shim/libraries.h"

#include <string.h>

// Python wheels rename their copies, as in libcublas-3b81d170.so.11.
static bool is_named(const char *file, const char *name) {
    enum { SHORTEST_HASH = 8 };
    if (strncmp(file, name, strlen(name)) != 0) return false;
    const char *rest = file + strlen(name);
    return *rest == '.' || (*rest == '-' && strspn(rest + 1, "0123456789abcdef") >= SHORTEST_HASH);
}

bool sunzi_object_is(const struct sunzi_object *object, enum sunzi_library_id library) {
    static const enum sunzi_library_id families[SUNZI_LIBRARIES] = {
#define SUNZI_LIBRARY(name, family) SUNZI_LIBRARY_##family,
#include "shim/libraries.def"
#undef SUNZI_LIBRARY
    };
    const char *file = sunzi_object_file(object);
    for (int other = 0; other < SUNZI_LIBRARIES; other++)
        if (families[other] == families[library] && is_named(file, sunzi_library_names[other])) return true;
    return false;
}

struct countdown {
    enum sunzi_library_id library;
    int left;
};

static bool count_object(const struct sunzi_object *object, void *context) {
    struct countdown *countdown = context;
    return sunzi_object_is(object, countdown->library) && countdown->left-- == 0;
}

bool sunzi_nth_object(enum sunzi_library_id library, int n, struct sunzi_object *object) {
    *object = sunzi_find_object(count_object, &(struct countdown){library, n});
    return object->index != SUNZI_NO_OBJECT;
}
