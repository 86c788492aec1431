// The C model's split, multiply and reconstruct, and its FP64 tiles.
#include <stdlib.h>

#include "emu/model/job.h"
#include "emu/plan/route.h"
#include "ptx/math/crt.h"
#include "ptx/math/needs.h"
#include "ptx/math/residue.h"
#include "ptx/math/squares.h"
#include "ptx/math/wide.h"

static int shift_of(const struct job *job, int side, int member, int line, int part) {
    return split_shift(job->control->limit[side], model_norm(job, side, member, line, part));
}

// Planes here are [line][plane][position].
static uint8_t *residues_of(const struct job *job, int side, int line, int plane) {
    return job->side[side].planes + ((size_t)line * job->rules.operand_planes + plane) * job->rules.depth;
}

static struct digits digits_at(const struct job *job, int side, int member, int line, int position, int part) {
    const struct scheme *scheme = &job->control->scheme;
    const int reading = reading_of(scheme->shares_scale, part);
    const int at = position * job->rules.parts + part;
    const struct dither dither =
        dither_of(*line_at(job, side, member, line, reading), is_dithered(scheme, job->control->limit[side]));
    const int shift = shift_of(job, side, member, line, part);
    return to_digits(model_number(job, side, member, line, at), shift, dither_fraction(dither, at), true);
}

// `d` has both parts of an element if they are paired, and otherwise one.
static uint8_t residue_of(const struct digits *d, bool paired, int component, int n) {
    int32_t folded[2] = {0};
    for (int part = 0; part <= paired; part++) {
        const uint32_t *weights = WINDOWS[paired][n][d[part].offset].weights[part];
        folded[part] = fold_digits(d[part], weights[0], weights[1]);
    }
    return (uint8_t)plane_residue(folded, 1 + paired, component, &MODULI[paired][n]);
}

static void split_line(const struct job *job, int side, int member, int line) {
    const struct scheme *scheme = &job->control->scheme;
    const int moduli = job->control->moduli;
    for (int position = 0; position < job->rules.depth; position++) {
        struct digits d[2] = {0};
        for (int component = 0; component < scheme->part_count[side]; component++)
            d[component] = digits_at(job, side, member, line, position, scheme->first_part[side] + component);
        for (int component = 0; component < scheme->part_count[side]; component++)
            for (int n = 0; n < moduli; n++)
                residues_of(job, side, line, component * moduli + n)[position] =
                    residue_of(scheme->paired ? d : d + component, scheme->paired, component, n);
    }
}

static uint32_t multiply(const struct job *job, int member, int row, int column, int product, int n) {
    const struct scheme *scheme = &job->control->scheme;
    const struct modulus *p = &MODULI[scheme->paired][n];
    const uint8_t *a = residues_of(job, 0, row, operand_plane(job, scheme, job->control->moduli, 0, product, n));
    const uint8_t *b = residues_of(job, 1, column, operand_plane(job, scheme, job->control->moduli, 1, product, n));
    const uint32_t *mask = quad_mask(job, (struct tile){member, {row / TILE, column / TILE}});
    uint32_t total = 0;
    for (struct span run = model_run(job, mask, 0); run.first < run.end; run = model_run(job, mask, run.end))
        for (int first = run.first; first < run.end; first += LONGEST_SUM) {
            uint32_t sum = 0;
            for (int l = first, end = min_int(first + LONGEST_SUM, run.end); l < end; l++) sum += a[l] * b[l];
            total = add_residues(total, sum_residue(sum, p), p->value);
        }
    return total;
}

static struct value paired_entry(const struct job *job, int member, int row, int column) {
    const struct basis *basis = &BASES[1][job->control->moduli];
    const struct weights *weights = WEIGHTS[1][job->control->moduli];
    uint32_t sums[2][MOST_LIMBS] = {0};
    const int moduli = job->control->moduli;
    for (int plane = 0; plane < 2 * moduli; plane++) {
        const uint32_t residue = multiply(job, member, row, column, plane / moduli, plane % moduli);
        for (int part = 0; part < 2; part++) crt_add(sums[part], basis->limbs, residue, weights[part].of_plane[plane]);
    }
    const int exponent = -shift_of(job, 0, member, row, 0) - shift_of(job, 1, member, column, 0);
    return (struct value){crt_finish(sums[0], basis, exponent), crt_finish(sums[1], basis, exponent)};
}

static struct value apart_entry(const struct job *job, int member, int row, int column) {
    const struct scheme *scheme = &job->control->scheme;
    const struct basis *basis = &BASES[0][job->control->moduli];
    const struct weights *weights = WEIGHTS[0][job->control->moduli];
    struct value entry = {0, 0};
    for (int product = 0; product < scheme->products; product++) {
        uint32_t sum[MOST_LIMBS] = {0};
        for (int n = 0; n < job->control->moduli; n++)
            crt_add(sum, basis->limbs, multiply(job, member, row, column, product, n), weights->of_plane[n]);
        const int of_a = part_of_component(scheme, 0, product);
        const int of_b = part_of_component(scheme, 1, product);
        const double x =
            crt_finish(sum, basis, -shift_of(job, 0, member, row, of_a) - shift_of(job, 1, member, column, of_b));
        entry = job->product.is_complex ? add_part_product(&job->product, entry, of_a, of_b, x) : (struct value){x, 0};
    }
    return entry;
}

// One chain of fused multiply-adds into part `to`, with a product of zeros before it, and more after it to fill a
// check.
static double add_segment(const struct job *job, int member, int row, int column, int to, int segment, struct span own,
                          double sum) {
    const int parts = job->rules.parts;
    const struct sunzi_matrix x = segment_view(job, 0, segment);
    const struct sunzi_matrix y = segment_view(job, 1, segment);
    sum += 0.0;
    for (int at = own.first; at < own.first + ceil_div(own.end - own.first, FP64_STEP) * FP64_STEP; at++) {
        const int from = at % parts;
        const struct value zero = {0, 0};
        const struct value a = at < own.end ? read_entry(&x, parts, member, row, at / parts) : zero;
        const struct value b = at < own.end ? read_entry(&y, parts, member, column, at / parts) : zero;
        const bool negated = is_negated(x.conjugate, y.conjugate, from, to);
        sum = fma(from ? a.im : a.re, negated_if(negated, from != to ? b.im : b.re), sum);
    }
    return sum;
}

// The slices of k add up in order.
static struct value fp64_entry(const struct job *job, struct tile tile, int row, int column) {
    const int slices = job->control->fp64_slices;
    double total[2] = {-0.0, -0.0};
    for (int to = 0; to < job->rules.parts; to++)
        for (int slice = 0; slice < slices; slice++) {
            double sum = 0;
            for (int segment = 0; segment < SEGMENTS; segment++) {
                const struct span own = segment_span(job, tile, segment, slice, slices);
                for (struct span run = live_doubles(job, tile, own); run.first < run.end;
                     run = live_doubles(job, tile, span_of(run.end, own.end)))
                    sum = add_segment(job, tile.member, row, column, to, segment, run, sum);
            }
            total[to] += sum;
        }
    return add_diagonal_terms(job, job->rules.parts, tile, row, column, (struct value){total[0], total[1]});
}

static bool is_hard(const struct job *job, struct tile tile) {
    return job->needs[tile_index(job, tile.member, tile.belt[0], tile.belt[1])] > job->control->moduli;
}

static void compute_entry(const struct job *job, const struct scalars *s, int member, int row, int column) {
    const struct sunzi_product *p = &job->product;
    const struct tile tile = {member, {row / TILE, column / TILE}};
    if (!is_hard(job, tile)) {
        model_finish(p, s, member, row, column,
                     (job->control->scheme.paired ? paired_entry : apart_entry)(job, member, row, column));
        if (job->control->found.masked) sunzi_model_correct(job, &s->alpha, member, row, column);
    } else if (falls_back_wide(&job->rules)) {
        model_finish(p, s, member, row, column, wide_entry(job, job->rules.parts, member, row, column));
    }
}

static void compute_member(const struct job *job, int member) {
    const struct sunzi_product *p = &job->product;
    const struct scalars scalars = read_scalars(p);
    for (int side = 0; side < 2 && job->control->moduli; side++)
        for (int line = 0; line < job->side[side].count; line++) split_line(job, side, member, line);
    for (int j = 0; j < p->n; j++)
        for (int i = 0; i < p->m; i++)
            if (is_written(p, i, j)) compute_entry(job, &scalars, member, i, j);
}

static void count_tile(const struct job *job, struct tile tile, struct sunzi_outcome *outcome) {
    const struct tile_terms terms = terms_of_tile(job, tile, is_hard(job, tile));
    model_count(outcome, is_hard(job, tile) ? FP64_TERMS : RESIDUE_TERMS, terms.done);
    model_count(outcome, SKIPPED_TERMS, terms.skipped);
}

static void list_hard_tiles(const struct job *job, struct sunzi_outcome *outcome) {
    for (int index = 0; index < job->tile_count; index++) {
        const struct tile tile = tile_at(job, index);
        if (job->needs[index] == NEED_NOTHING) continue;
        if (is_hard(job, tile)) job->hard_list[job->control->hard_tiles++] = index;
        if (!is_hard(job, tile) || falls_back_wide(&job->rules)) count_tile(job, tile, outcome);
    }
}

static void compute_in_fp64(const struct job *job, struct sunzi_outcome *outcome) {
    const struct scalars scalars = read_scalars(&job->product);
    const uint32_t *list = hard_list_for(job, TO_FP64);
    const int tiles = (int)hard_count(job, TO_FP64);
    bool may_overflow = false;
    for (int at = 0; at < tiles; at++) may_overflow |= job->needs[list[at]] == NEED_FP64;
    job->control->fp64_slices = fp64_slices(&job->rules, tiles, may_overflow);
    for (int at = 0; at < tiles; at++) {
        const struct tile tile = tile_at(job, list[at]);
        count_tile(job, tile, outcome);
        for (int entry = 0; entry < TILE * TILE; entry++) {
            const int row = tile.belt[0] * TILE + entry % TILE;
            const int column = tile.belt[1] * TILE + entry / TILE;
            if (is_written(&job->product, row, column))
                model_finish(&job->product, &scalars, tile.member, row, column, fp64_entry(job, tile, row, column));
        }
    }
}

static enum sunzi_status compute(struct job *job, float *scratch, struct sunzi_outcome *outcome) {
    if (job->method == SUNZI_IN_FP64)
        memset(job->needs, NEED_MORE, job->tile_count);
    else
        sunzi_model_choose(job, scratch);
    outcome->moduli = max_int(outcome->moduli, job->control->moduli);
    list_hard_tiles(job, outcome);
    for (int member = 0; member < job->product.batch; member++) compute_member(job, member);
    if (falls_back_wide(&job->rules)) return SUNZI_OK;
    if (job->rules.triages && sunzi_model_triage(job) != SUNZI_OK) return SUNZI_NO_MEMORY;
    if (job->rules.triages || !job->rules.hard_by_digits) compute_in_fp64(job, outcome);
    if (job->control->found.is_real) drop_imaginary_parts(job);
    return job->rules.hard_by_digits ? sunzi_model_local(job, outcome) : SUNZI_OK;
}

enum { ARRAYS = 18 };

struct arrays {
    void *at[ARRAYS];
    int count;
    bool short_of_memory;
};

static void *array(struct arrays *arrays, size_t count, size_t size) {
    void *made = calloc(count, size);
    arrays->short_of_memory |= !made;
    return arrays->at[arrays->count++] = made;
}

enum sunzi_status sunzi_model_product(const struct sunzi_product *product, const struct sunzi_tuning *tuning,
                                      struct sunzi_outcome *outcome) {
    struct job job;
    if (!sunzi_route(&job, product, tuning)) return SUNZI_TOO_LARGE;
    if (job.method == SUNZI_BY_DIGITS) return sunzi_model_local(&job, outcome);
    struct control control = {0};
    struct arrays arrays = {0};
    const size_t batch = product->batch;
    const size_t depth = product->k;
    job.control = &control;
    for (struct side *side = job.side; side < job.side + 2; side++) {
        side->lines = array(&arrays, batch * side->belt_count * TILE * COMPLEX_READINGS, sizeof *side->lines);
        side->belts = array(&arrays, batch * side->belt_count * 2, sizeof *side->belts);
        side->planes = array(&arrays, depth * side->count, job.rules.operand_planes);
        side->extents = array(&arrays, batch * side->belt_count * slab_count(&job.rules) * 2, sizeof *side->extents);
        side->spikes = array(&arrays, batch * side->count, sizeof *side->spikes);
    }
    job.probed = array(&arrays, PROBES, 4 * sizeof *job.probed);
    job.weights = array(&arrays, job.tile_count, sizeof *job.weights);
    job.live = array(&arrays, (size_t)(job.tile_count + quad_count(&job)) * mask_words(&job.rules), sizeof *job.live);
    job.hard_list = array(&arrays, hard_list_length(&job), sizeof *job.hard_list);
    job.shifts = array(&arrays, batch * depth, sizeof *job.shifts);
    job.needs = array(&arrays, job.tile_count, sizeof *job.needs);
    job.least = array(&arrays, job.tile_count, sizeof *job.least);
    float *scratch = array(&arrays, depth * job.rules.parts * (product->m + product->n), sizeof *scratch);
    const enum sunzi_status status = arrays.short_of_memory ? SUNZI_NO_MEMORY : compute(&job, scratch, outcome);
    while (arrays.count) free(arrays.at[--arrays.count]);
    return status;
}
