// The certify kernel's parallel work, one task of each kind.
#pragma once

#include "ptx/certify/scan.cuh"
#include "ptx/math/needs.h"

// The belts of A and then those of B, over the whole batch.
SHARED_FN int all_belts(const job &job) {
    return (int)job.product.batch * (job.side[0].belt_count + (job.twins ? 0 : job.side[1].belt_count));
}

struct Belt {
    int side, in_batch, member, number;

    __device__ Belt(const job &job, int index) {
        const int on_first = (int)job.product.batch * job.side[0].belt_count;
        side = index >= on_first;
        in_batch = side ? index - on_first : index;
        member = in_batch / job.side[side].belt_count;
        number = in_batch - member * job.side[side].belt_count;
    }
};

// Cosines are not negative, so they order as their bits do.
SHARED_FN belt merge_warp(belt b) {
    return {warp_max(b.norm), warp_max(b.whole), bits_float(warp_min(float_bits(b.cosine))), warp_or(b.flags)};
}

// MERGERS neighbouring threads merge the first `chunks` chunks of a line.
template <int PARTS>
SHARED_FN void merge_chunks(sums (&total)[2], const job &job, Belt at, int row, bool masked_layer, int chunks) {
    total[0] = total[1] = no_sums();
#pragma unroll 4
    for (int chunk = threadIdx.x % MERGERS; chunk < chunks; chunk += MERGERS) {
        const sums *from = sums_at(&job, at.side, masked_layer, chunk, at.member, row);
        UNROLL for (int part = 0; part < PARTS; part++) total[part] = merge_sums(total[part], from[part]);
    }
    UNROLL for (int part = 0; part < PARTS; part++) total[part] = merge_lanes<MERGERS>(total[part]);
}

// After the masked scan, a line that drops its masks goes back to the first scan's sums.
template <int PARTS> SHARED_FN void describe_belt(const job &job, Belt at, int phase) {
    __shared__ belt of_warp[PARTS][WARPS];
    const int row = at.number * TILE + threadIdx.x / MERGERS;
    const bool exists = row < job.side[at.side].count;
    sums total[2];
    merge_chunks<PARTS>(total, job, at, row, phase == DESCRIBE_MASKED, exists ? job.chunks : 0);
    spikes *own =
        exists && phase != DESCRIBE && job.control->found.masked ? spikes_at(&job, at.side, at.member, row) : nullptr;
    masking how = KEEP_MASKS;
    if (phase == DESCRIBE_MASKED) {
        if (own) how = masking_of(&job, own, joint_norm(&job, at.side, at.member, row), total);
        sums first[2];
        merge_chunks<PARTS>(first, job, at, row, false, how == DROP_MASKS ? job.chunks : 0);
        UNROLL for (int part = 0; part < PARTS; part++) total[part] = how == KEEP_MASKS ? total[part] : first[part];
    }
    const bool has_spikes = own && own->count && how != DROP_MASKS;
    const description d = marked(describe_parts(total, PARTS, job.rules.depth), has_spikes);
    __syncwarp();
    if (threadIdx.x % MERGERS == 0) {
        UNROLL for (int reading = 0; reading < (PARTS == 2 ? COMPLEX_READINGS : 1); reading++) {
            *line_at(&job, at.side, at.member, row, reading) = d.line[reading];
        }
        if (own && phase == DESCRIBE_MASKED) finish_spikes(own, how);
    }
    UNROLL for (int kind = 0; kind < PARTS; kind++) {
        const belt merged = merge_warp(d.belt[kind]);
        if (leads_warp()) of_warp[kind][threadIdx.x / WARP_SIZE] = merged;
    }
    __syncthreads();
    if (const int kind = threadIdx.x / WARP_SIZE; kind < PARTS) {
        const belt merged = merge_warp(of_warp[kind][threadIdx.x % WARPS]);
        if (leads_warp()) *belt_of_side(&job, at.side, at.in_batch, kind) = merged;
    }
}

// A thread fetches one double.
SHARED_FN uint32_t probe_tasks(const job &job) { return job.rules.fixed ? 0 : PROBES / THREADS * 2 * job.rules.parts; }

SHARED_FN void fetch_probes(const job &job, uint32_t task) {
    constexpr int TASKS = PROBES / THREADS; // for one part of one side
    fetch_probe(&job, task % TASKS * THREADS + threadIdx.x, task / TASKS % 2, task / TASKS / 2);
}

SHARED_FN uint32_t extent_tasks(const job &job) {
    return ((uint32_t)all_belts(job) * (uint64_t)slab_count(&job.rules) * job.rules.parts + THREADS - 1) / THREADS;
}

// A thread merges the strips of one belt, in one slab and part.
SHARED_FN void merge_strips(const job &job, uint32_t task) {
    const int parts = job.rules.parts;
    const uint64_t index = (uint64_t)task * THREADS + threadIdx.x;
    const uint32_t a_belt = slab_count(&job.rules) * parts;
    if (index / a_belt >= all_belts(job)) return;
    const Belt at(job, int(index / a_belt));
    const int slab = int(index % a_belt) / parts;
    const int part = int(index % parts);
    const int strips = ceil_div(min(job.side[at.side].count - at.number * TILE, TILE), strip_lines(parts));
    const extent *from = strip_at(&job, at.side, at.member, slab, at.number * (TILE / strip_lines(parts))) + part;
    extent all = no_extent();
#pragma unroll 8
    for (int strip = 0; strip < strips; strip++) all = merge_extents(all, from[strip * parts]);
    extent_at(&job, at.side, at.member, at.number, slab)[part] = all;
}

// Half a warp takes a line, a lane to a sample.
SHARED_FN int find_ceiling(const job &job, int side, int member, int line) {
    static_assert(2 * SAMPLED == WARP_SIZE, "a warp takes two lines");
    const int own = element_exponent(&job, side, member, line, sampled_position(&job.rules, threadIdx.x % SAMPLED));
    const int32_t norm = joint_norm(&job, side, member, line);
    int reaching = 0;
#pragma unroll 1
    for (int lane = 0; lane < SAMPLED; lane++) reaching += __shfl_sync(ALL_LANES, own, lane, SAMPLED) >= own;
    int quartile = reaching >= QUARTILE_RANK ? own : ZERO_EXPONENT;
    UNROLL for (int mask = 1; mask < SAMPLED; mask *= 2) {
        quartile = max(quartile, __shfl_xor_sync(ALL_LANES, quartile, mask));
    }
    return ceiling_of(&job.rules, norm, quartile);
}

constexpr int SOUNDING_SHARES = 6; // of its positions; all the tasks then fit a large card at once

SHARED_FN uint32_t sounding_tasks(const job &job) { return job.rules.sounds ? SOUNDINGS * SOUNDING_SHARES : 0; }

SHARED_FN void sound(const job &job, uint32_t task) {
    sounding s = sounding_at(&job, task % SOUNDINGS);
    const int side = threadIdx.x / SAMPLED % 2;
    const int ceiling = find_ceiling(job, side, s.member, side ? s.line[1] : s.line[0]);
    UNROLL for (int i = 0; i < 2; i++) s.ceiling[i] = __shfl_sync(ALL_LANES, ceiling, i * SAMPLED);
    int32_t marks[DEPTH_MARKS];
    UNROLL for (int mark = 0; mark < DEPTH_MARKS; mark++) marks[mark] = no_mark(mark);
#pragma unroll 2
    for (int at = task / SOUNDINGS * THREADS + threadIdx.x; at < sounded_depth(&job.rules);
         at += SOUNDING_SHARES * THREADS)
        sound_position(&job, &s, at, marks);
    int32_t *all = job.control->marks[task % SOUNDINGS];
    UNROLL for (int mark = 0; mark < DEPTH_MARKS; mark++) {
        const int32_t merged = mark < TERM_COUNT ? warp_max(marks[mark]) : warp_sum(marks[mark]);
        if (!leads_warp()) continue;
        if (mark < TERM_COUNT)
            atomicMax(all + mark, merged);
        else
            atomicAdd(all + mark, merged);
    }
}

SHARED_FN void sum_up_soundings(const job &job) {
    static_assert(SOUNDINGS == WARP_SIZE, "a lane takes a sounding");
    if (!job.rules.sounds || threadIdx.x >= SOUNDINGS) return;
    const sounding_totals own = verdict_of(job.control->marks[threadIdx.x]);
    const sounding_totals total = {warp_sum(own.count), warp_sum(own.fall), warp_sum(own.spiky), warp_sum(own.graded)};
    if (leads_warp()) job.control->found.soundings = total;
}

constexpr int QUAD_TILES = 4;

SHARED_FN uint32_t live_tasks(const job &job) { return ceil_div(quad_count(&job), WARPS / QUAD_TILES); }

// A warp makes a tile's mask, a lane to a slab. The first of a quad's four then joins theirs.
SHARED_FN void find_live_slabs(const job &job, uint32_t task) {
    constexpr int WORDS_AT_ONCE = 4;
    const int quad = task * (WARPS / QUAD_TILES) + threadIdx.x / WARP_SIZE / QUAD_TILES;
    const int down = quads_along(&job, 0);
    const int across = quads_along(&job, 1);
    const tile corner = {quad / down / across, {quad % down * 2, quad / down % across * 2}};
    const auto tile_in_quad = [&](int i) {
        return tile{corner.member, {corner.belt[0] + i % 2, corner.belt[1] + i / 2}};
    };
    const auto exists = [&](tile t) { return quad < quad_count(&job) && tile_entries(&job, t); };
    const int slabs = slab_count(&job.rules);
    const int lane = threadIdx.x % WARP_SIZE;
    if (const tile t = tile_in_quad(threadIdx.x / WARP_SIZE % QUAD_TILES); exists(t)) {
        floors own = no_floors();
#pragma unroll 4
        for (int slab = lane; slab < slabs; slab += WARP_SIZE) own = raise_floors(&job, t, slab, own);
        UNROLL for (int32_t &exponent : own.exponent) exponent = warp_max(exponent);
        // Several words at once, so that their loads go out together.
        for (int first = 0; first < mask_words(&job.rules); first += WORDS_AT_ONCE) {
            bool live[WORDS_AT_ONCE];
            UNROLL for (int i = 0; i < WORDS_AT_ONCE; i++) {
                const int slab = (first + i) * WARP_SIZE + lane;
                live[i] = is_live_slab(&job, t, min(slab, slabs - 1), own) & (slab < slabs);
            }
            UNROLL for (int i = 0; i < WORDS_AT_ONCE; i++) {
                const uint32_t word = __ballot_sync(ALL_LANES, live[i]);
                if (leads_warp() && first + i < mask_words(&job.rules)) mask_of_tile(&job, t)[first + i] = word;
            }
        }
        if (leads_warp()) {
            const int live = live_positions(mask_of_tile(&job, t), tile_positions(&job, t));
            job.weights[tile_index(&job, t.member, t.belt[0], t.belt[1])] = weight_of(&job.rules, live);
        }
    }
    __syncthreads();
    for (int word = threadIdx.x % (QUAD_TILES * WARP_SIZE); word < mask_words(&job.rules) && quad < quad_count(&job);
         word += QUAD_TILES * WARP_SIZE) {
        uint32_t any = 0;
        UNROLL for (int i = 0; i < QUAD_TILES; i++) {
            any |= exists(tile_in_quad(i)) ? mask_of_tile(&job, tile_in_quad(i))[word] : 0;
        }
        mask_of_quad(&job, corner)[word] = any;
    }
}

constexpr int CEILING_SHARES = 4; // of a belt

SHARED_FN void set_ceilings(const job &job, uint32_t task) {
    constexpr int LINES = TILE / CEILING_SHARES;
    const Belt at(job, task / CEILING_SHARES);
    const int count = job.side[at.side].count;
#pragma unroll 1
    for (int i = threadIdx.x / SAMPLED; i < LINES; i += THREADS / SAMPLED) {
        const int row = at.number * TILE + task % CEILING_SHARES * LINES + i;
        const int ceiling = find_ceiling(job, at.side, at.member, min(row, count - 1));
        if (threadIdx.x % SAMPLED == 0 && row < count) start_spikes(spikes_at(&job, at.side, at.member, row), ceiling);
    }
}

// Notes the spikes among a thread's numbers. Once it has seen the list overflow, only its first NaN is of use.
template <int PARTS> struct Collector {
    using R = Reader<PARTS>;
    bool overflows = false;
    bool saw_nan = false;

    __device__ void collect(const job &job, const R &reader, const number (&x)[GROUP], int step, int ceiling) {
        uint32_t found = 0;
        uint32_t nans = 0;
        UNROLL for (int i = 0; i < GROUP; i += PARTS) found |= R::is_spike(x + i, ceiling) << i;
        if (!found) return;
        spikes *own = spikes_at(&job, reader.side, reader.member, reader.line);
        UNROLL for (int i = 0; i < GROUP; i++) nans |= is_nan(x[i]) << i;
        if (nans && !saw_nan) atomicMin(&own->first_nan, R::position(step, trailing_zeros(nans)));
        saw_nan |= nans != 0;
        if (overflows) return;
        int slot = atomicAdd(&own->count, set_bits(found));
        overflows = slot + set_bits(found) > MOST_SPIKES;
        for (; found && !overflows; found &= found - 1) own->at[slot++] = R::position(step, trailing_zeros(found));
    }
};

template <int PARTS> SHARED_FN void scan_again(const job &job, Portion portion, bool finds_spikes) {
    using R = Reader<PARTS>;
    const Refinement how(job);
    const int ceiling = R(job, portion.side, portion.member, R::line_in(portion.group)).ceiling(job, how);
    Collector<PARTS> collector;
    const auto read = [&](const R &reader, number(&x)[GROUP], int step) {
        reader.read(x, step);
        if (finds_spikes) collector.collect(job, reader, x, step, ceiling);
        reader.refine(job, x, step, ceiling, how);
    };
    scan_portion<PARTS>(job, portion, finds_spikes, read, [](auto &&...) {});
}

constexpr int PROFILE_LINES = 512; // that a block reads between two rounds of atomics

SHARED_FN Portions profile_portions(const job &job) {
    return {{line_groups(job, 0, PROFILE_LINES), line_groups(job, 1, PROFILE_LINES)},
            (uint32_t)ceil_div(job.rules.depth, STEP),
            (uint32_t)job.product.batch};
}

SHARED_FN int position_count(const job &job) { return (int)job.product.batch * job.rules.depth; }
SHARED_FN uint32_t position_tasks(const job &job) { return ceil_div(position_count(job), THREADS); }

SHARED_FN void clear_profiles(const job &job, uint32_t task) {
    if (const int at = task * THREADS + threadIdx.x; at < position_count(job))
        job.side[0].profile[at] = job.side[1].profile[at] = ZERO_EXPONENT;
}

template <int PARTS> SHARED_FN void take_profile(const job &job, Portion portion) {
    using R = Reader<PARTS>;
    const bool shares_scale = job.control->scheme.shares_scale;
    const Refinement how(job);
    const auto [s, member, group, step] = portion;
    const side &side = job.side[s];
    int largest[GROUP / PARTS];
    UNROLL for (int &weight : largest) weight = ZERO_EXPONENT;
    const int end = min((group + 1) * PROFILE_LINES, side.count);
    for (int line = group * PROFILE_LINES + R::line_in(0); line < end; line += R::LINES) {
        int32_t norm[PARTS];
        UNROLL for (int part = 0; part < PARTS; part++) {
            norm[part] = line_at(&job, s, member, line, reading_of(shares_scale, part))->norm;
        }
        number x[GROUP];
        const R reader(job, s, member, line);
        reader.read(x, step);
        const int ceiling = reader.ceiling(job, how);
        UNROLL for (int i = 0; i < GROUP && how.masked; i += PARTS) R::mask(x + i, ceiling);
        UNROLL for (int i = 0; i < GROUP; i++) {
            largest[i / PARTS] = max(largest[i / PARTS], profile_weight(x[i], norm[i % PARTS]));
        }
    }
    UNROLL for (int i = 0; i < GROUP / PARTS; i++) {
        UNROLL for (int mask = R::LANES; mask < WARP_SIZE; mask *= 2) {
            largest[i] = max(largest[i], __shfl_xor_sync(ALL_LANES, largest[i], mask));
        }
        if (threadIdx.x % WARP_SIZE < R::LANES && largest[i] != ZERO_EXPONENT)
            atomicMax(side.profile + member * job.rules.depth + R::position(step, i * PARTS), largest[i]);
    }
}

SHARED_FN void set_shifts(const job &job, uint32_t task) {
    spread own = no_spread();
    if (const int at = task * THREADS + threadIdx.x; at < position_count(job)) {
        job.shifts[at] = balancing_shift(job.side[0].profile[at], job.side[1].profile[at]);
        own = widen(own, job.side[0].profile[at], job.side[1].profile[at]);
    }
    own = {warp_min(own.least), warp_max(own.greatest)};
    if (!leads_warp()) return;
    atomicMin(&job.control->spread.least, own.least);
    atomicMax(&job.control->spread.greatest, own.greatest);
}
