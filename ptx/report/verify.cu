// Verification: the error of a sample of a product's entries.
#include "ptx/base/kernel.cuh"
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

// Runs before C is overwritten. One block for each sample.
KERNEL(sample, THREADS, 1) {
    if (!begin(job.preamble, SUNZI_STAGE_VERIFY)) return;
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
    if (!begin(job.preamble, SUNZI_STAGE_VERIFY)) return;
    __shared__ unsigned long long largest; // doubles that are not negative order as their bits do
    if (threadIdx.x == 0) largest = double_bits(fmax(job.preamble.tally->outcome.error, 0.0));
    __syncthreads();
    atomicMax(&largest, double_bits(sampled_error(job, threadIdx.x)));
    __syncthreads();
    if (threadIdx.x == 0) job.preamble.tally->outcome.error = bits_double(largest);
}
