#include "cpu/rates.h"

#include <sys/param.h>

// Bytes a second: of a link that is not known, taken for PCIe 3.0 x16 or 4.0 x8; the most that the copies have been
// seen to keep up with; and of one thread that copies into fresh pages.
static const double USUAL_LINK = 12e9, BEST_LINK = 25e9, LINK_A_THREAD = 3e9;

// A routine that is not listed is as efficient as DGEMM. LAPACK's are guesses for several cores, on the high side, so
// that a doubtful call stays on the CPU. The spectral ones spend most of their time in products with a vector, and
// those that iterate by QR in rotations that the flops leave out.
static const double efficiencies[SUNZI_ROUTINES] = {
#define OF(NAME) [SUNZI_ROUTINE_##NAME]
    // clang-format off
    OF(TRMM) = 0.9,   OF(TRSM) = 0.85,  OF(SYRK) = 0.9,   OF(HERK) = 0.9,   OF(SYR2K) = 0.9, OF(HER2K) = 0.9,
    OF(POTRF) = 0.6,  OF(POTRS) = 0.85, OF(POTRI) = 0.5,  OF(POSV) = 0.7,   OF(TRTRS) = 0.85, OF(TRTRI) = 0.5,
    OF(GETRF) = 0.5,  OF(GETRS) = 0.8,  OF(GETRI) = 0.4,  OF(GESV) = 0.6,
    OF(GEQRF) = 0.3,  OF(ORGQR) = 0.35, OF(UNGQR) = 0.45, OF(ORMQR) = 0.4,  OF(UNMQR) = 0.5,
    OF(GELS) = 0.25,  OF(GELSD) = 0.15, OF(SYGST) = 0.4,  OF(HEGST) = 0.5,
    OF(SYEVD) = 0.2,  OF(HEEVD) = 0.25, OF(SYEVR) = 0.15, OF(HEEVR) = 0.2,  OF(SYEVX) = 0.1, OF(HEEVX) = 0.15,
    OF(SYGVD) = 0.25, OF(HEGVD) = 0.3,  OF(SYGVX) = 0.15, OF(HEGVX) = 0.2,
    OF(SYEV) = 0.1,   OF(HEEV) = 0.15,  OF(SYGV) = 0.15,  OF(HEGV) = 0.2,   OF(GESDD) = 0.15, OF(GESVD) = 0.1,
    // clang-format on
};

double cpu_efficiency(enum sunzi_routine routine) { return efficiencies[routine] > 0 ? efficiencies[routine] : 1; }

// A BLAS that says nothing of threads is taken to have one, as the reference has. Its measured rate is not scaled.
struct cpu_rates cpu_rates_of(const struct sunzi_section *section, const struct cpu_host *host, int blas_threads) {
    const int limit = blas_threads > 0 ? blas_threads : host->thread_limit;
    struct cpu_rates rates = {.cores = MIN(MAX(blas_threads, 1), host->cores),
                              .threads = limit ? MIN(limit, host->own_threads) : host->own_threads};
    const double copying = LINK_A_THREAD * rates.threads;
    rates.cpu = host->core_rate * rates.cores;
    rates.link = MIN(host->bus.link > 0 ? MIN(host->bus.link, BEST_LINK) : USUAL_LINK, copying);
    if (!section) return rates;

    const double measured_cores = section->cpu_cores > 0 ? section->cpu_cores : host->machine_cores;
    if (section->cpu_gflops > 0)
        rates.cpu = section->cpu_gflops * 1e9 * (blas_threads > 0 ? rates.cores / measured_cores : 1);
    // Fewer threads than were measured manage at least their share.
    const double share = rates.threads / MIN(measured_cores, CPU_MOST_THREADS);
    if (section->link_gbs > 0) rates.link = MIN(section->link_gbs * 1e9, MAX(copying, section->link_gbs * 1e9 * share));
    return rates;
}
