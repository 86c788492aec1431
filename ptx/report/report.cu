// What a call tells the host when asked: the GPU's choice, each stage's time, and the error of a sample of entries.
#include "ptx/base/kernel.cuh"
#include "ptx/math/needs.h"
#include "ptx/math/wide.h"

struct Entry {
    int member, row, column;
};

SHARED_FN Entry sampled_entry(const sunzi_product &p, int index) {
    const int member = pick(3 * index, p.batch);
    const int i = pick(3 * index + 1, p.m);
    const int j = pick(3 * index + 2, p.n);
    // An entry outside the triangle lies in D's square part, so its mirror image exists.
    return is_written(&p, i, j) ? Entry{member, i, j} : Entry{member, j, i};
}

SHARED_FN double size_of(value x) { return fabs(x.re) + fabs(x.im); }

// The first kernel of a product that has no scan. In FP64 it makes every tile hard.
KERNEL(open, THREADS, 1) {
    begin(job, SUNZI_STAGE_CERTIFY);
    control &c = *job.control;
    clear_control(c);
    if (job.method != SUNZI_IN_FP64) return;
    __syncthreads();
    for (int index = threadIdx.x; index < job.tile_count && job.slate; index += THREADS)
        count_terms(job, FP64_TERMS, terms_of_tile(&job, tile_at(&job, index), true).done);
    if (threadIdx.x) return;
    c.hard_tiles = is_halted(&job) ? 0 : job.tile_count;
    c.fp64_slices = fp64_slices(&job.rules, job.tile_count, false);
}

// Runs before C is overwritten. One block for each sample.
KERNEL(sample, THREADS, 1) {
    begin(job, SUNZI_STAGE_VERIFY);
    const sunzi_product &p = job.product;
    const scalars s = read_scalars(&p);
    const int parts = job.rules.parts;
    const auto [member, row, column] = sampled_entry(p, blockIdx.x);
    wide dot[2] = {};
    double size = 0;
    const span positions = entry_positions(&job, row, column);
    for (int at = positions.first + threadIdx.x; at < positions.end && !s.alpha.is_zero; at += THREADS) {
        const value a = read_operand(&p.a, parts, member_of(&p.a, parts, member), row, at);
        const value b = read_operand(&p.b, parts, member_of(&p.b, parts, member), at, column);
        add_exact_product(dot, parts, a, b);
        size += size_of(a) * size_of(b);
    }
    __shared__ sample shares[THREADS];
    shares[threadIdx.x] = {{dot[0].high, dot[1].high}, {dot[0].low, dot[1].low}, size};
    __syncthreads();
    if (threadIdx.x) return;
    for (int i = 1; i < min(job.rules.depth, THREADS); i++) {
        const sample &other = shares[i];
        dot[0] = wide_sum(dot[0], {other.high.re, other.low.re});
        dot[1] = wide_sum(dot[1], {other.high.im, other.low.im});
        size += other.size;
    }

    const value c = read_c(&p, &s, parts, member, row, column);
    const value bias = p.bias.data ? read_entry(&p.bias, parts, member, row, column) : value{0, 0};
    wide total[2] = {to_wide(bias.re), to_wide(bias.im)};
    add_exact_product(total, parts, s.alpha.value, {dot[0].high, dot[1].high});
    add_exact_product(total, parts, s.alpha.value, {dot[0].low, dot[1].low});
    add_exact_product(total, parts, s.beta.value, c);
    if (p.hermitian && row == column) total[1] = {};
    size = size * size_of(s.alpha.value) + size_of(s.beta.value) * size_of(c) + size_of(bias);
    job.samples[blockIdx.x] = {{total[0].high, total[1].high}, {total[0].low, total[1].low}, size};
}

// Entries that FP64 itself cannot hold are passed over. Underflow may cost 2^-1074 a term.
SHARED_FN double sampled_error(const job &job, int index) {
    const sample want = job.samples[index];
    if (!isfinite(want.size) || !isfinite(size_of(want.high))) return 0;
    const auto [member, row, column] = sampled_entry(job.product, index);
    const value got = read_entry(&job.product.d, job.rules.parts, member, row, column);
    const double error = fmax(fabs(got.re - want.high.re - want.low.re), fabs(got.im - want.high.im - want.low.im));
    return isnan(got.re) || isnan(got.im) ? INFINITY
                                          : error / (want.size * 0x1p-53 + (job.rules.depth + 1) * 0x1p-1074);
}

// Runs once D is written.
KERNEL(verify, SAMPLES, 1) {
    begin(job, SUNZI_STAGE_VERIFY);
    __shared__ unsigned long long largest; // doubles that are not negative order as their bits do
    if (threadIdx.x == 0) largest = double_bits(fmax(job.control->outcome.error, 0.0));
    __syncthreads();
    if (!is_halted(&job)) atomicMax(&largest, double_bits(sampled_error(job, threadIdx.x)));
    __syncthreads();
    if (threadIdx.x == 0) job.control->outcome.error = bits_double(largest);
}

// Adds this run to the earlier ones, which a graph's call may have. Replays of one node never overlap.
KERNEL(report, 1, 1) {
    begin(job, SUNZI_STAGE_VERIFY);
    const sunzi_outcome &run = job.control->outcome;
    const sunzi_slate before = *job.slate;
    sunzi_outcome total = before.outcome;
    total.error = total.runs++ ? fmax(total.error, run.error) : run.error;
    total.terms += run.terms;
    total.fp64_terms += run.fp64_terms;
    total.local_terms += run.local_terms;
    total.skipped_terms += run.skipped_terms;
    total.moduli = max(total.moduli, run.moduli);
    UNROLL for (int stage = 0; stage < SUNZI_STAGES; stage++) total.stage_ns[stage] += run.stage_ns[stage];
    volatile uint64_t &version = job.slate->version;
    version = before.version | 1;
    __threadfence_system();
    job.slate->outcome = total;
    __threadfence_system();
    version = (before.version | 1) + 1;
}
