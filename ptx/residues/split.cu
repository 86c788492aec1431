// The split of a parcel, unless the certify kernel has done it on a guess that came true.
#define WITH_WINDOWS
#include "ptx/residues/split.cuh"

template <int PARTS, bool PAIRED, bool WIDE> SHARED_FN void split(const job &job, int moduli, Refinement how) {
    const Portions portions = parcel_portions<PARTS>(job, job.parcel.steps);
    for (uint32_t index = blockIdx.x - 1; index < portions.count(); index += gridDim.x - 1)
        split_portion<PARTS, PAIRED, WIDE>(job, portions.at(job, index), moduli, how);
}

template <int PARTS, bool PAIRED> SHARED_FN void split(const job &job, int moduli) {
    const control &c = *job.control;
    if (max(c.limit[0], c.limit[1]) > NARROW_LIMIT)
        split<PARTS, PAIRED, true>(job, moduli, Refinement(job));
    else
        split<PARTS, PAIRED, false>(job, moduli, Refinement(job));
}

KERNEL(split, THREADS, 2) {
    if (!begin(job.preamble, SUNZI_STAGE_SPLIT)) return;
    const int moduli = parcel_moduli(&job);
    if (!moduli) return;
    if (blockIdx.x == 0) return list_units(job, moduli);
    if (job.guessed_moduli && !job.control->counters.guess_failed) return;
    if (!job.product.is_complex) return split<1, false>(job, moduli);
    if (job.control->scheme.paired)
        split<2, true>(job, moduli);
    else
        split<2, false>(job, moduli);
}
