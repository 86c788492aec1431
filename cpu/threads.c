#include "cpu/threads.h"

#include <dlfcn.h>
#include <stddef.h>

static int does_not_say(void) { return 0; }

// OpenMP's is last, for the libraries that have no function of their own. The library stays loaded, as it does anyway.
cpu_thread_counter *cpu_thread_counter_of(const void *function) {
    static const char *const names[] = {
        "flexiblas_get_num_threads",      "openblas_get_num_threads",          "openblas_get_num_threads64_",
        "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_", "MKL_Get_Max_Threads",
        "bli_thread_get_num_threads",     "nvpl_blas_get_max_threads",         "omp_get_max_threads"};
    Dl_info object;
    void *library = dladdr(function, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    cpu_thread_counter *counter = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names && library && !counter; i++) counter = dlsym(library, names[i]);
    dlerror(); // lookups that failed are not the program's
    return counter ? counter : does_not_say;
}
