// The C model's scan and certificate.
#include "emu/model.h"
#include "emu/model/job.h"
#include "ptx/math/needs.h"

static struct sums merge_pairwise(struct sums *s, int count) {
    for (int gap = 1; gap < count; gap *= 2)
        for (int i = 0; i < count; i += 2 * gap) s[i] = merge_sums(s[i], s[i + gap]);
    return s[0];
}

// In the kernels' order: within a chunk each lane's steps and then the lanes, and likewise the chunks of each merger.
struct sums sunzi_model_scan_line(const struct job *job, int side, int member, int line, int part) {
    const int parts = job->rules.parts;
    const int steps = ceil_div(job->rules.depth, STEP);
    struct sums of_merger[MERGERS], of_lane[8];
    for (int i = 0; i < MERGERS; i++) of_merger[i] = no_sums();
    for (int chunk = 0; chunk < job->chunks; chunk++) {
        for (int lane = 0; lane < 8; lane++) of_lane[lane] = no_sums();
        for (int step = chunk * job->chunk_steps; step < min_int((chunk + 1) * job->chunk_steps, steps); step++)
            for (int lane = 0; lane < 4 * parts; lane++) {
                struct number x[GROUP];
                for (int i = 0; i < GROUP; i++)
                    x[i] = model_number(job, side, member, line, step * STEP * parts + group_offset(parts, lane, i));
                of_lane[lane] = merge_sums(of_lane[lane], sum_group(x, parts, part));
            }
        of_merger[chunk % MERGERS] = merge_sums(of_merger[chunk % MERGERS], merge_pairwise(of_lane, 4 * parts));
    }
    return merge_pairwise(of_merger, MERGERS);
}

static void scan(const struct job *job, int s) {
    const struct side *side = &job->side[s];
    const int parts = job->rules.parts;
    for (int member = 0; member < job->product.batch; member++)
        for (int row = 0; row < side->count; row++) {
            struct sums sums[2] = {no_sums(), no_sums()};
            for (int part = 0; part < parts; part++) sums[part] = sunzi_model_scan_line(job, s, member, row, part);
            const bool has_spikes = job->control->found.masked && spikes_at(job, s, member, row)->count;
            const struct description d = marked(describe_parts(sums, parts, job->rules.depth), has_spikes);
            for (int reading = 0; reading < readings_of(&job->rules); reading++)
                *line_at(job, s, member, row, reading) = d.line[reading];
            for (int paired = 0; paired < parts; paired++) {
                struct belt *belt = belt_of_side(job, s, member * side->belt_count + row / TILE, paired);
                *belt = row % TILE ? merge_belts(*belt, d.belt[paired]) : d.belt[paired];
            }
        }
}

static struct belt worst_belt(const struct job *job, int side, bool paired) {
    struct belt all = *belt_of_side(job, side, 0, paired);
    for (int at = 1; at < job->product.batch * job->side[side].belt_count; at++)
        all = merge_belts(all, *belt_of_side(job, side, at, paired));
    return all;
}

static struct scheme scheme_of(const struct job *job) {
    const uint32_t flags[2] = {worst_belt(job, 0, false).flags, worst_belt(job, 1, false).flags};
    int lopsided = 0;
    for (int index = 0; index < job->tile_count; index++) lopsided += is_lopsided(job, index);
    return choose_scheme(&job->rules, flags, lopsided, job->tile_count);
}

static float agreement(const struct job *job, const struct scheme *scheme) {
    int sum = 0;
    int valid = 0;
    for (int index = 0; index < PROBES && !job->rules.fixed; index++) {
        for (int i = 0; i < 2 * job->rules.parts; i++) fetch_probe(job, index, i % 2, i / 2);
        const int found = probe(scheme, probed_term_at(job, scheme, index));
        sum += max_int(found, 0);
        valid += found >= 0;
    }
    return agreement_of(sum, valid);
}

static void make_grids(struct grid *grids, const struct job *job, const struct scheme *scheme) {
    for (int n = FEWEST_MODULI; n <= scheme->most; n++)
        grids[n] = make_grid(&job->rules, scheme, n, job->control->whole);
}

static void take_overview(const struct job *job, struct overview *o) {
    for (int s = 0; s < 2; s++) scan(job, s);
    job->control->scheme = o->scheme = scheme_of(job);
    for (int s = 0; s < 2; s++) {
        o->worst[s] = worst_belt(job, s, o->scheme.shares_scale);
        job->control->whole[s] = o->worst[s].whole;
    }
    make_grids(o->grids, job, &o->scheme);
    o->agreement = agreement(job, &o->scheme);
}

static void count(struct census *census, const struct job *job, int index, int need) {
    census->tiles[need]++;
    census->weight[need] += need == NEED_NOTHING ? 0 : tile_weight(job, index, tile_at(job, index));
}

static void settle(const struct job *job, const struct grid *grids, int moduli) {
    job->control->moduli = moduli;
    memcpy(job->control->limit, grids[moduli].limit, sizeof job->control->limit);
}

// The first check. True if it settles the product.
static bool count_needs(const struct job *job, const struct overview *o) {
    struct census needed = {0};
    struct census hoped = {0};
    for (int index = 0; index < job->tile_count; index++) {
        const struct needs needs = first_needs(job, o, tile_at(job, index), sounded_fall(job));
        job->needs[index] = (uint8_t)needs.now;
        count(&needed, job, index, needs.now);
        count(&hoped, job, index, needs.hoped);
    }
    const struct choice now = choose_moduli(&job->rules, &o->scheme, &needed);
    const struct choice at_best = choose_moduli(&job->rules, &o->scheme, &hoped);
    job->control->found = next_findings(job, o, is_settled(&job->rules, &o->scheme, now, at_best));
    settle(job, o->grids, now.moduli);
    return job->control->found.settled;
}

static int worst_need(const struct job *job, const struct overview *o, bool hoped) {
    const struct rules *t = &job->rules;
    return tile_need(t, &o->scheme, o->grids, o->worst[0], o->worst[1], worst_allowance(t, o, hoped));
}

static bool settles_at_a_glance(const struct job *job, const struct overview *o) {
    const int for_all = glance(job, o, (struct needs){worst_need(job, o, false), worst_need(job, o, true)});
    for (int index = 0; index < job->tile_count; index++)
        job->needs[index] = (uint8_t)(tile_entries(job, tile_at(job, index)) ? for_all : NEED_NOTHING);
    settle(job, o->grids, for_all);
    return for_all;
}

static bool first_check(const struct job *job, struct overview *o) {
    struct findings *found = &job->control->found;
    take_overview(job, o);
    if (settles_at_a_glance(job, o)) return true;
    found->skips = looks_closer(job);
    found->is_real = found->skips && is_real_at_heart(&job->rules, o);
    if (found->skips && job->rules.sounds) sunzi_model_sound(job);
    if (found->skips) sunzi_model_find_live_slabs(job);
    if (count_needs(job, o)) return true;
    if (found->masked) {
        sunzi_model_find_spikes(job);
        take_overview(job, o);
        if (count_needs(job, o)) return true;
    }
    found->rebalanced = found->wants_balance && sunzi_model_balance(job);
    if (!found->rebalanced) return false;
    take_overview(job, o);
    return count_needs(job, o);
}

// As [line][component][position].
static float *write_magnitudes(const struct job *job, int s, int member, float *to) {
    const struct scheme *scheme = &job->control->scheme;
    const int parts = job->rules.parts;
    for (int row = 0; row < job->side[s].count; row++)
        for (int part = (uint8_t)scheme->first_part[s]; part < scheme->first_part[s] + scheme->part_count[s]; part++)
            for (int position = 0; position < job->rules.depth; position++) {
                const struct number x = model_number(job, s, member, row, position * parts + part);
                *to++ = bits_float(magnitude(x, model_norm(job, s, member, row, part)) << 16);
            }
    return to;
}

// `a` and `b` are a line's magnitudes.
static double magnitude_sum(const struct job *job, const float *a, const float *b, int product, const uint32_t *mask) {
    const struct scheme *scheme = &job->control->scheme;
    const size_t depth = job->rules.depth;
    double sum = 0;
    for (int segment = 0; segment < magnitude_segments(scheme); segment++) {
        const float *x = a + magnitude_plane(scheme, 0, product, segment) * depth;
        const float *y = b + magnitude_plane(scheme, 1, product, segment) * depth;
        for (struct span run = model_run(job, mask, 0); run.first < run.end; run = model_run(job, mask, run.end))
            for (int l = run.first; l < run.end; l++) sum += (double)x[l] * y[l];
    }
    return sum * sunzi_model_skew;
}

// Tensor cores round these sums in a way of their own, so a tile that lies on a threshold may need one modulus more or
// less on the GPU than here. Either count is certified.
static void multiply_magnitudes(struct job *job, int member, float *a) {
    const struct scheme *scheme = &job->control->scheme;
    const size_t depth = job->rules.depth;
    float *b = write_magnitudes(job, 0, member, a);
    write_magnitudes(job, 1, member, b);
    for (int j = 0; j < job->side[1].count; j++)
        for (int i = 0; i < job->side[0].count; i++) {
            float *least = &job->least[tile_index(job, member, i / TILE, j / TILE)];
            const uint32_t *mask = quad_mask(job, (struct tile){member, {i / TILE, j / TILE}});
            for (int product = 0; product < scheme->products; product++) {
                const double sum = magnitude_sum(job, a + depth * i * scheme->part_count[0],
                                                 b + depth * j * scheme->part_count[1], product, mask);
                if (sum > 0 && sum < *least) *least = (float)sum;
            }
        }
}

static struct choice second_choice(const struct job *job, const struct overview *o) {
    struct census needed = {0};
    for (int index = 0; index < job->tile_count; index++)
        count(&needed, job, index, second_need(job, &o->scheme, o->grids, index));
    return choose_moduli(&job->rules, &o->scheme, &needed);
}

void sunzi_model_choose(struct job *job, float *scratch) {
    struct overview o = {0};
    if (first_check(job, &o)) return;
    for (int index = 0; index < job->tile_count; index++) job->least[index] = INFINITY;
    for (int member = 0; member < job->product.batch; member++) multiply_magnitudes(job, member, scratch);
    if (may_go_far(job, &o.scheme)) {
        struct overview far = {.scheme = far_scheme(&job->rules)};
        make_grids(far.grids, job, &far.scheme);
        if (second_choice(job, &far).price < second_choice(job, &o).price) o = far;
    }
    settle(job, o.grids, second_choice(job, &o).moduli);
    job->control->scheme = o.scheme;
    for (int index = 0; index < job->tile_count; index++)
        job->needs[index] = (uint8_t)second_need(job, &o.scheme, o.grids, index);
}
