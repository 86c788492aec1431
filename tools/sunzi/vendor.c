#include "tools/sunzi/vendor.h"

#include <dlfcn.h>
#include <glob.h>
#include <library_types.h>
#include <stdlib.h>

#include "shim/query.h"
#include "tools/sunzi/command.h"
#include "tools/sunzi/gpu.h"

enum { OLDEST_MAJOR = 11 };

static struct library {
    const char *creator, *property_getter;
    int newest_major;
    void *object, *handle;
    int status; // of the latest creator that was called
    char *version;
} libraries[SUNZI_LIBRARIES] = {
    [SUNZI_LIBRARY_cublas] = {"cublasCreate_v2", "cublasGetProperty", .newest_major = 13},
    [SUNZI_LIBRARY_cusolver] = {"cusolverDnCreate", "cusolverGetProperty", .newest_major = 12},
};

// A version that loads may still be too new for the driver, so each is tried as far as a handle.
static void try_folder(enum sunzi_library_id id, const char *folder) {
    struct library *library = &libraries[id];
    for (int major = library->newest_major; major >= OLDEST_MAJOR && !library->handle; major--) {
        char *path = format_text("%s%s.so.%d", folder, sunzi_library_names[id], major);
        library->object = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        free(path);
        if (!library->object) continue;
        int (*create)(void **handle) = required_symbol(library->object, library->creator);
        library->status = create(&library->handle);
        if (library->status) library->handle = NULL;
    }
}

// NVIDIA's wheels, where pip has put them in the prefix that holds this command, as it does for PyTorch.
static void try_python_packages(enum sunzi_library_id id) {
    char *own_folder = command_folder();
    if (!own_folder) return;
    char *pattern = format_text("%s/../lib/python3*/*-packages/nvidia/*/lib/", own_folder);
    glob_t folders;
    if (glob(pattern, 0, NULL, &folders) == 0) {
        for (size_t i = 0; i < folders.gl_pathc; i++) try_folder(id, folders.gl_pathv[i]);
        globfree(&folders);
    }
    free(pattern);
    free(own_folder);
}

static bool load_library(enum sunzi_library_id id) {
    try_folder(id, "");
    if (!libraries[id].handle) try_python_packages(id);
    try_folder(id, TOOLKIT "/lib64/");
    try_folder(id, "/usr/local/cuda/lib64/");
    return libraries[id].handle;
}

static const struct library *open_library(enum sunzi_library_id id) {
    const struct library *library = &libraries[id];
    if (load_library(id)) return library;
    if (library->status) fail("%s failed with status %d", library->creator, library->status);
    fail("cannot load %s.so in a version from %d to %d; add its folder to LD_LIBRARY_PATH", sunzi_library_names[id],
         OLDEST_MAJOR, library->newest_major);
}

static int property_of(const struct library *library, libraryPropertyType type) {
    int (*get)(libraryPropertyType type, int *value) = required_symbol(library->object, library->property_getter);
    int value;
    const int status = get(type, &value);
    if (status) fail("%s failed with status %d", library->property_getter, status);
    return value;
}

const char *vendor_version(enum sunzi_library_id id) {
    struct library *library = &libraries[id];
    if (!library->version && load_library(id))
        library->version = format_text("%d.%d.%d", property_of(library, MAJOR_VERSION),
                                       property_of(library, MINOR_VERSION), property_of(library, PATCH_LEVEL));
    return library->version;
}

static bool is_batched(const struct sunzi_entry *entry) {
    return entry->style == SUNZI_STYLE_STRIDED || entry->style == SUNZI_STYLE_ARRAY ||
           entry->style == SUNZI_STYLE_SOLVER_ARRAY || entry->style == SUNZI_STYLE_SOLVER_STRIDED;
}

static const struct sunzi_entry *first_entry(enum sunzi_routine routine, enum sunzi_element element, bool batched) {
    for (const struct sunzi_entry *entry = sunzi_entries; entry < sunzi_entries + SUNZI_ENTRIES; entry++)
        if (entry->routine == routine && entry->element == element && is_batched(entry) == batched) return entry;
    return NULL;
}

// TRTRI and GESVDP have only a typed form, and GETRI only a batched one. HEEVD's typed forms are SYEVD's.
const struct sunzi_entry *vendor_entry(const struct sunzi_shape *shape) {
    const enum sunzi_element element = shape->is_complex ? SUNZI_ELEMENT_COMPLEX : SUNZI_ELEMENT_REAL;
    const struct sunzi_entry *entry = first_entry(shape->routine, element, shape->batch > 1);
    const enum sunzi_routine typed = shape->routine == SUNZI_ROUTINE_HEEVD ? SUNZI_ROUTINE_SYEVD : shape->routine;
    if (!entry) entry = first_entry(typed, SUNZI_ELEMENT_TYPED, shape->batch > 1);
    return entry ? entry : first_entry(shape->routine, element, true);
}

static void *allocate(size_t bytes) {
    void *memory = gpu_allocate((double)bytes);
    if (!memory) fail("the card has too little free memory");
    return memory;
}

static void add_workspace(struct vendor_call *call, void *object, size_t element_bytes) {
    const struct sunzi_query *query = &sunzi_queries[call->entry - sunzi_entries];
    if (!query->name) return;
    struct sunzi_arguments *x = &call->arguments;
    struct sunzi_need need;
    int status = query->ask(required_symbol(object, query->name), x, &need);
    if (status) fail("%s failed with status %d", query->name, status);
    call->memory = x->workspace = allocate(((size_t)need.elements + 1) * element_bytes + need.bytes);
    x->workspace_elements = need.elements;
    x->workspace_size = need.bytes;
    x->host_workspace = malloc(need.host_bytes + 1);
    x->host_workspace_size = need.host_bytes;
    if (!x->host_workspace) fail("out of memory");
}

// For the routines that have no strided form.
static void add_pointer_arrays(struct vendor_call *call, size_t element_bytes) {
    enum { MATRICES = 3 };
    struct sunzi_arguments *x = &call->arguments;
    const void **const matrices[MATRICES] = {&x->a, &x->b, &x->c};
    const int64_t strides[MATRICES] = {x->stride_a, x->stride_b, x->stride_c};
    const size_t members = (size_t)x->batch, bytes = MATRICES * members * sizeof(void *);
    uintptr_t *pointers = malloc(bytes);
    if (!pointers) fail("out of memory");
    call->memory = allocate(bytes);
    for (size_t i = 0; i < MATRICES; i++) {
        for (size_t member = 0; member < members; member++)
            pointers[i * members + member] = (uintptr_t)*matrices[i] + member * (size_t)strides[i] * element_bytes;
        *matrices[i] = (void **)call->memory + i * members;
    }
    gpu_upload(call->memory, pointers, bytes);
    free(pointers);
}

// What creates or destroys the parameters that the entry needs, or null. Jacobi's keep their default tolerance.
static void *parameters_function(const struct sunzi_entry *entry, const char *verb) {
    const char *kind = entry->element == SUNZI_ELEMENT_TYPED ? "Params" : NULL;
    if (sunzi_is_jacobi(entry->routine)) kind = sunzi_is_svd(entry->routine) ? "GesvdjInfo" : "SyevjInfo";
    if (!kind || !sunzi_is_spectral(entry->routine)) return NULL;
    char *name = format_text("cusolverDn%s%s", verb, kind);
    void *function = required_symbol(open_library(entry->library)->object, name);
    free(name);
    return function;
}

static void add_spectral_arguments(struct vendor_call *call) {
    static union {
        int64_t count;
        double error;
    } on_host;
    struct sunzi_arguments *x = &call->arguments;
    x->type_b = x->type_c = x->compute = x->type_a;
    x->type_values = CUDA_R_64F;
    if (call->entry->routine != SUNZI_ROUTINE_GESVD) x->found = &on_host; // GESVD's rwork may be null
    int (*create)(void **parameters) = parameters_function(call->entry, "Create");
    if (create && create(&x->parameters)) fail("cuSOLVER could not make the parameters of %s", call->entry->name);
}

struct vendor_call vendor_prepare(const struct operands *operands) {
    static const double _Complex one = 1, zero = 0;
    static int host_info;
    const size_t element_bytes = sizeof(double) << operands->shape.is_complex;
    struct vendor_call call = {.entry = vendor_entry(&operands->shape), .arguments = operands->arguments};
    const struct library *library = open_library(call.entry->library);
    call.function = required_symbol(library->object, call.entry->name);
    call.arguments.handle = library->handle;
    call.arguments.alpha = &one;
    call.arguments.beta = &zero;
    call.arguments.type_a = operands->shape.is_complex ? CUDA_C_64F : CUDA_R_64F;
    if (sunzi_has_host_info(call.entry)) call.arguments.info = &host_info;
    if (sunzi_is_spectral(call.entry->routine)) add_spectral_arguments(&call);
    add_workspace(&call, library->object, element_bytes);
    if (call.entry->style == SUNZI_STYLE_ARRAY || call.entry->style == SUNZI_STYLE_SOLVER_ARRAY)
        add_pointer_arrays(&call, element_bytes);
    return call;
}

void vendor_queue(const struct vendor_call *call) {
    int status = call->entry->invoke(call->function, &call->arguments);
    if (status) fail("%s failed with status %d", call->entry->name, status);
}

void vendor_end(const struct vendor_call *call) {
    gpu_release(call->memory);
    free(call->arguments.host_workspace);
    int (*destroy)(void *parameters) = parameters_function(call->entry, "Destroy");
    if (destroy) destroy(call->arguments.parameters);
}
