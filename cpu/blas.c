#include "cpu/blas.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

#include "shim/common/dynamic.h"

// The place of the larger of two numbers, counted from 1.
static int32_t ask_idamax(const struct cpu_spelling *spelling, void *idamax, const double *numbers, int64_t stride) {
    enum { COUNT = 2 };
    if (spelling->api == CPU_API_CBLAS)
        return 1 + ((int32_t(*)(int64_t, const double *, int64_t))idamax)(COUNT, numbers, stride);
    return ((int32_t(*)(const int64_t *, const double *, const int64_t *))idamax)(&(int64_t){COUNT}, numbers, &stride);
}

enum { PAIR_BYTES = 2 * sizeof(double) };

static double *map_pair(void *hint) {
    void *pair = mmap(hint, PAIR_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pair == MAP_FAILED ? NULL : pair;
}

// A pair that lies a multiple of 2^32 doubles from `near`, or null. One mapping for both would not pass `ulimit -v`.
static double *map_far_pair(const double *near) {
    enum { TRIES = 15 };
    static const uintptr_t DISTANCE = sizeof(double) << 32;
    for (uintptr_t multiple = 1; multiple <= TRIES; multiple++) {
        void *wanted = (void *)((uintptr_t)near ^ multiple * DISTANCE);
        double *far = map_pair(wanted);
        if (far == wanted) return far;
        if (far) munmap(far, PAIR_BYTES);
    }
    return NULL;
}

// The stride is 1 in 32 bits, and in 64 leads to the second number of the other pair. So each call is valid in either
// width, and the strictest BLAS has nothing to refuse.
static int width_from_pairs(const struct cpu_spelling *spelling, void *idamax, double *low, double *high) {
    const int64_t stride = (int64_t)(((uintptr_t)high - (uintptr_t)low) / sizeof(double)) + 1;
    low[0] = 2;
    low[1] = 3;
    if (ask_idamax(spelling, idamax, low, 1) != 2) return 0;
    low[1] = 1;
    high[1] = 3;
    const int32_t place = ask_idamax(spelling, idamax, low, stride);
    if (place == 1) return 32;
    return place == 2 ? 64 : 0;
}

static int width_of(const struct cpu_spelling *spelling, void *idamax) {
    const int saved_errno = errno;
    double *near = map_pair(NULL);
    double *far = near ? map_far_pair(near) : NULL;
    int bits = 0;
    if (far) {
        const bool is_above = (uintptr_t)far > (uintptr_t)near;
        bits = width_from_pairs(spelling, idamax, is_above ? near : far, is_above ? far : near);
        munmap(far, PAIR_BYTES);
    }
    if (near) munmap(near, PAIR_BYTES);
    errno = saved_errno;
    return bits;
}

// ILAVER writes three small numbers, which leave the high words alone in 32 bits.
static int width_of_lapack(void *ilaver) {
    int64_t major = -1, minor = -1, patch = -1;
    ((void (*)(int64_t *, int64_t *, int64_t *))ilaver)(&major, &minor, &patch);
    if ((int32_t)major < 1) return 0;
    return major < 0 ? 32 : 64;
}

static const char *probe_of(const struct cpu_entry *entry) {
    return sunzi_is_lapack(entry->routine) ? entry->spelling->ilaver : entry->spelling->idamax;
}

// Many a program has a `dgemm` of its own, and ACML's takes its sizes by value. MKL's and BLIS's are Fortran's.
static bool has_bare_names(const struct sunzi_object *object) {
    return sunzi_definition(object, "MKL_Get_Version", NULL) ||
           sunzi_definition(object, "bli_info_get_version_str", NULL);
}

bool cpu_is_blas(const struct cpu_entry *entry, const struct sunzi_object *object) {
    const struct cpu_spelling *spelling = entry->spelling;
    if (!sunzi_definition(object, entry->name, NULL)) return false;
    if (spelling->api == CPU_API_BARE && !has_bare_names(object)) return false;
    return spelling->bits || sunzi_definition(object, probe_of(entry), NULL);
}

bool cpu_needs_hook(const struct cpu_entry *entry, const struct sunzi_object *object) {
    static const char *const marks[] = {"openblas_get_config", "openblas_get_config64_", "scipy_openblas_get_config",
                                        "scipy_openblas_get_config64_"};
    if (!cpu_is_lapacke(entry)) return true;
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (sunzi_definition(object, marks[i], NULL)) return true;
    return false;
}

struct cpu_blas cpu_examine(const struct cpu_entry *entry, void *function) {
    const struct cpu_spelling *spelling = entry->spelling;
    const struct sunzi_object object = sunzi_object_at(function);
    struct cpu_blas blas = {.function = function};
    if (!cpu_is_blas(entry, &object)) return blas;
    const bool is_lapack = sunzi_is_lapack(entry->routine);
    if (!is_lapack) blas.gemm = sunzi_definition(&object, cpu_gemm_beside(entry)->name, NULL);
    blas.bits = spelling->bits;
    if (blas.bits) return blas;
    void *probe = sunzi_definition(&object, probe_of(entry), NULL);
    blas.bits = is_lapack ? width_of_lapack(probe) : width_of(spelling, probe);
    return blas;
}
