// The first pass over A and B: the sums along each line, and the extents of each strip of lines in each slab.
#include "ptx/certify/scan.cuh"

// What a thread has seen of one part in the slab so far.
struct Seen {
    int top = ZERO_EXPONENT;
    int bottom = NONFINITE_EXPONENT;
};

template <int PARTS>
SHARED_FN void write_strip(const job &job, const Reader<PARTS> &reader, int slab, int part, Seen seen) {
    UNROLL for (int mask = 1; mask < Reader<PARTS>::LANES; mask *= 2) {
        seen.top = max(seen.top, __shfl_xor_sync(ALL_LANES, seen.top, mask));
    }
    const bool exists = reader.depth;
    const extent strip = {(int16_t)warp_max(seen.top), (int16_t)warp_min(exists ? seen.top : NONFINITE_EXPONENT),
                          (int16_t)warp_min(exists ? seen.bottom : NONFINITE_EXPONENT)};
    if (leads_warp()) strip_at(&job, reader.side, reader.member, slab, reader.line / strip_lines(PARTS))[part] = strip;
}

template <int PARTS> SHARED_FN void scan(const job &job) {
    using R = Reader<PARTS>;
    if (!begin(job.preamble, SUNZI_STAGE_SCAN)) return;
    if (blockIdx.x == 0) clear_control(*job.control);
    Seen seen[PARTS];
    const auto read = [](const R &reader, number(&x)[GROUP], int step) { reader.read(x, step); };
    const auto see = [&](const R &reader, int step, int part, const number(&x)[GROUP], sums own) {
        if (!job.rules.refines) return;
        seen[part].top = max(seen[part].top, own.top);
        UNROLL for (int i = part; i < GROUP; i += PARTS) seen[part].bottom = min(seen[part].bottom, x[i].exponent);
        if (step % 2 == 0 && (step + 1) * STEP < job.rules.depth) return;
        write_strip(job, reader, step / 2, part, seen[part]);
        seen[part] = {};
    };
    const Portions portions = scan_portions(job);
    for (uint32_t index = blockIdx.x; index < portions.count(); index += gridDim.x)
        scan_portion<PARTS>(job, portions.at(job, index), false, read, see);
}

// Only on Hopper does a third block fit without a spill.
KERNEL(scan_real, THREADS, __CUDA_ARCH__ == 900 ? 3 : 2) { scan<1>(job); }
KERNEL(scan_complex, THREADS, 2) { scan<2>(job); }
