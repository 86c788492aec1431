#include "cpu/threads.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/param.h>

#include "cpu/shelter.h"

typedef int counter(void); // BLIS's is negative until it has been set

static int does_not_say(void) { return 0; }

// OpenMP's is last, for the libraries that have no function of their own. The library stays loaded, as it does anyway.
static counter *find_counter(const void *function) {
    static const char *const names[] = {
        "flexiblas_get_num_threads",      "openblas_get_num_threads",          "openblas_get_num_threads64_",
        "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_", "MKL_Get_Max_Threads",
        "bli_thread_get_num_threads",     "nvpl_blas_get_max_threads",         "omp_get_max_threads"};
    Dl_info object;
    void *library = dladdr(function, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    counter *found = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names && library && !found; i++) found = dlsym(library, names[i]);
    dlerror(); // lookups that failed are not the program's
    return found ? found : does_not_say;
}

// A thread remembers the last few functions that it called.
static counter *counter_of(const void *function) {
    enum { REMEMBERED = 8 };
    static _Thread_local struct {
        const void *functions[REMEMBERED];
        counter *counters[REMEMBERED];
        unsigned turn;
    } own __attribute__((tls_model("initial-exec")));
    for (int i = 0; i < REMEMBERED; i++)
        if (own.functions[i] == function) return own.counters[i];

    const struct cpu_shelter shelter = cpu_take_shelter();
    counter *found = find_counter(function);
    const unsigned place = own.turn++ % REMEMBERED;
    own.functions[place] = function;
    own.counters[place] = found;
    cpu_leave_shelter(&shelter);
    return found;
}

int cpu_threads_of(const void *function) {
    const int saved_errno = errno;
    const int threads = counter_of(function)();
    errno = saved_errno;
    return MAX(threads, 0);
}
