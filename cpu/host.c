#include "cpu/host.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "policy/text.h"

// Slurm's comes last: mpirun within a job hands its own to every rank.
static int local_rank(void) {
    static const char *const variables[] = {
        "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
        "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        "SLURM_LOCALID"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *text = getenv(variables[i]);
        double rank;
        if (text && sunzi_parse_number(sunzi_trim(sunzi_span(text)), &rank) && rank <= INT_MAX) return (int)rank;
    }
    return 0;
}

// The variable may be a list, whose first number is for the outermost level.
static int thread_limit(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    return text ? (int)MIN(MAX(strtol(text, NULL, 10), 0), INT_MAX) : 0;
}

// A thread that OpenMP has bound sees only its own place.
static bool threads_are_bound(void) {
    return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") || getenv("KMP_AFFINITY");
}

// Two multiply-add units of the widest vectors, at what a core sustains while all are busy.
static double core_rate(void) {
#if defined(__x86_64__)
    static const double AVX512_RATE = 64e9, FMA_RATE = 40e9, AVX_RATE = 20e9, SSE_RATE = 10e9;
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f")) return AVX512_RATE;
    if (__builtin_cpu_supports("fma")) return FMA_RATE;
    return __builtin_cpu_supports("avx") ? AVX_RATE : SSE_RATE;
#else
    static const double NEOVERSE_RATE = 40e9; // four units of 128 bits, or two of 256
    return NEOVERSE_RATE;
#endif
}

// A core goes by the number of its first thread.
static int core_of(int cpu) {
    char folder[sizeof "/sys/devices/system/cpu/cpu-2147483648/topology"];
    snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/topology", cpu);
    return (int)cpu_number_in(folder, "thread_siblings_list", cpu);
}

void cpu_read_host(struct cpu_host *host) {
    cpu_set_t allowed;
    cpu_set_t own_cores = {0};
    cpu_set_t all_cores = {0};
    const int online = (int)MIN(sysconf(_SC_NPROCESSORS_ONLN), CPU_SETSIZE);
    if (sched_getaffinity(0, sizeof allowed, &allowed)) memset(&allowed, 0, sizeof allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (cpu >= online && !CPU_ISSET(cpu, &allowed)) continue;
        const int core = core_of(cpu);
        CPU_SET(core, &all_cores);
        if (CPU_ISSET(cpu, &allowed)) CPU_SET(core, &own_cores);
    }
    const int own = CPU_COUNT(&allowed); // 0 on a machine of over CPU_SETSIZE
    host->machine_cores = MAX(CPU_COUNT(&all_cores), 1);
    host->cores = own && !threads_are_bound() ? CPU_COUNT(&own_cores) : host->machine_cores;
    host->core_rate = core_rate();
    host->own_threads = own ? MIN(own, CPU_MOST_THREADS) : CPU_MOST_THREADS;
    host->thread_limit = thread_limit();
    host->local_rank = local_rank();
    cpu_read_bus(&host->bus, "/proc/driver/nvidia/gpus", "/sys/bus/pci/devices");
}
