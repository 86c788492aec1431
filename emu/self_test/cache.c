#include "emu/self_test/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emu/self_test/cases.h"

enum { TEXT_SIZE = 512 };

// The text says what has passed, and the name is a digest of it. Only the whole text counts.
struct cache_file {
    char text[TEXT_SIZE], path[PATH_MAX];
    size_t length; // of the text
};

// The driver tells only which CUDA it is for, so its library's size and date stand for its release.
static bool write_text(struct cache_file *file, const struct context *context) {
    const struct sunzi_device *device = context->device;
    struct stat driver;
    int version = 0;
    int kernels = 0;
    if (!context->cu->path || stat(context->cu->path, &driver) || context->cu->cuDriverGetVersion(&version))
        return false;
    for (int kernel = 0; kernel < KERNELS; kernel++) kernels += context->function[kernel] != NULL;
    file->length =
        (size_t)snprintf(file->text, sizeof file->text,
                         "card %s, SM %d, %d multiprocessors\n"
                         "driver for CUDA %d, %jd bytes, dated %jd\n"
                         "build %016" PRIx64 ", %d kernels for SM %d\n"
                         "passed the self-test\n",
                         device->name, device->sm, device->multiprocessors, version, (intmax_t)driver.st_size,
                         (intmax_t)driver.st_mtime, sunzi_build_digest, kernels, context->code_sm);
    return file->length < sizeof file->text;
}

// A relative path would follow the program's working folder, and XDG's rules say to ignore it.
static const char *folder_in(const char *variable) {
    const char *path = secure_getenv(variable);
    return path && *path == '/' ? path : NULL;
}

static bool describe(struct cache_file *file, const struct context *context) {
    const char *cache = folder_in("XDG_CACHE_HOME");
    const char *home = folder_in("HOME");
    if ((!cache && !home) || !write_text(file, context)) return false;
    uint64_t name = 1;
    for (const char *at = file->text; *at; at++) name = sunzi_stir(name, (unsigned char)*at);
    return (size_t)snprintf(file->path, sizeof file->path, "%s%s/sunzi/self-test-%016" PRIx64, cache ? cache : home,
                            cache ? "" : "/.cache", name) < sizeof file->path;
}

bool sunzi_cache_vouches_for(const struct context *context) {
    struct cache_file file;
    char found[TEXT_SIZE];
    const int descriptor = describe(&file, context) ? open(file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0) return false;
    const ssize_t length = read(descriptor, found, sizeof found);
    close(descriptor);
    return length == (ssize_t)file.length && memcmp(found, file.text, file.length) == 0;
}

// The cache folder and ours within it, but not a home that is missing.
static void make_folders(char *path) {
    char *own_end = strrchr(path, '/');
    *own_end = 0;
    char *cache_end = strrchr(path, '/');
    *cache_end = 0;
    mkdir(path, S_IRWXU);
    *cache_end = '/';
    mkdir(path, S_IRWXU);
    *own_end = '/';
}

// The file appears whole or not at all, however many ranks write it at once.
void sunzi_cache_add(const struct context *context) {
    static const char SUFFIX[] = ".XXXXXX";
    struct cache_file file;
    char draft[sizeof file.path + sizeof SUFFIX];
    if (!describe(&file, context)) return;
    make_folders(file.path);
    snprintf(draft, sizeof draft, "%s%s", file.path, SUFFIX);
    const int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0) return;
    const bool is_whole = write(descriptor, file.text, file.length) == (ssize_t)file.length;
    if (close(descriptor) || !is_whole || rename(draft, file.path)) unlink(draft);
}

void sunzi_cache_remove(const struct context *context) {
    struct cache_file file;
    if (describe(&file, context)) unlink(file.path);
}
