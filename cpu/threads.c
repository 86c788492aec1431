#include "cpu/threads.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/param.h>

#include "cpu/shelter.h"

typedef int counter(void); // BLIS's is negative until it has been set

static int does_not_say(void) { return 0; }

// OpenMP's is last, for the libraries that have no function of their own.
static counter *find_counter(const void *function) {
    static const char *const names[] = {
        "lbt_get_num_threads",         "flexiblas_get_num_threads",      "openblas_get_num_threads",
        "openblas_get_num_threads64_", "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_",
        "MKL_Get_Max_Threads",         "bli_thread_get_num_threads",     "nvpl_blas_get_max_threads",
        "omp_get_max_threads"};
    const struct cpu_shelter shelter = cpu_take_shelter();
    const struct sunzi_object library = sunzi_object_at(function);
    counter *found = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names && !found; i++)
        found = sunzi_object_symbol(&library, names[i], NULL);
    dlerror(); // lookups that failed are not the program's
    cpu_leave_shelter(&shelter);
    return found ? found : does_not_say;
}

int cpu_threads_of(const struct cpu_blas *blas) {
    counter *count = blas->thread_counter ? *blas->thread_counter : NULL;
    if (!count) {
        count = find_counter(blas->function);
        if (blas->thread_counter) *blas->thread_counter = count;
    }
    const int saved_errno = errno;
    const int threads = count();
    errno = saved_errno;
    return MAX(threads, 0);
}
