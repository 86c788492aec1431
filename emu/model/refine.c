// The C model's live slabs, soundings, spikes and balancing.
#include "emu/model/job.h"
#include "ptx/math/needs.h"

// As the scan does, this reads whole steps.
static struct extent line_extent(const struct job *job, int side, int member, int line, int slab, int part) {
    const int end = min_int((slab + 1) * SLAB, ceil_div(job->rules.depth, STEP) * STEP);
    struct extent own = no_extent();
    for (int position = slab * SLAB; position < end; position++) {
        const int exponent = model_number(job, side, member, line, position * job->rules.parts + part).exponent;
        own.top = own.least_top = (int16_t)max_int(own.top, exponent);
        own.bottom = (int16_t)min_int(own.bottom, exponent);
    }
    return own;
}

static void find_extents(const struct job *job, int side, int member) {
    for (int line = 0; line < job->side[side].count; line++)
        for (int slab = 0; slab < slab_count(&job->rules); slab++)
            for (int part = 0; part < job->rules.parts; part++) {
                struct extent *all = extent_at(job, side, member, line / TILE, slab) + part;
                *all =
                    merge_extents(line % TILE ? *all : no_extent(), line_extent(job, side, member, line, slab, part));
            }
}

// The masks start as zeros.
void sunzi_model_find_live_slabs(const struct job *job) {
    for (int member = 0; member < job->product.batch; member++)
        for (int side = 0; side < 2; side++) find_extents(job, side, member);
    for (int index = 0; index < job->tile_count; index++) {
        const struct tile tile = tile_at(job, index);
        if (!tile_entries(job, tile)) continue;
        struct floors floors = no_floors();
        for (int slab = 0; slab < slab_count(&job->rules); slab++) floors = raise_floors(job, tile, slab, floors);
        for (int slab = 0; slab < slab_count(&job->rules); slab++) {
            const uint32_t bit = (uint32_t)is_live_slab(job, tile, slab, floors) << slab % 32;
            mask_of_tile(job, tile)[slab / 32] |= bit;
            mask_of_quad(job, tile)[slab / 32] |= bit;
        }
        job->weights[index] =
            (uint8_t)weight_of(&job->rules, live_positions(mask_of_tile(job, tile), tile_positions(job, tile)));
    }
}

static int line_ceiling(const struct job *job, int side, int member, int line) {
    int exponents[SAMPLED];
    for (int i = 0; i < SAMPLED; i++)
        exponents[i] = element_exponent(job, side, member, line, sampled_position(&job->rules, i));
    int quartile = ZERO_EXPONENT;
    for (int i = 0; i < SAMPLED; i++) {
        int reaching = 0;
        for (int j = 0; j < SAMPLED; j++) reaching += exponents[j] >= exponents[i];
        if (reaching >= QUARTILE_RANK) quartile = max_int(quartile, exponents[i]);
    }
    return ceiling_of(&job->rules, joint_norm(job, side, member, line), quartile);
}

void sunzi_model_sound(const struct job *job) {
    struct sounding_totals *total = &job->control->found.soundings;
    for (int index = 0; index < SOUNDINGS; index++) {
        struct sounding sounding = sounding_at(job, index);
        for (int s = 0; s < 2; s++) sounding.ceiling[s] = line_ceiling(job, s, sounding.member, sounding.line[s]);
        int32_t marks[DEPTH_MARKS];
        for (int mark = 0; mark < DEPTH_MARKS; mark++) marks[mark] = no_mark(mark);
        for (int position = 0; position < sounded_depth(&job->rules); position++)
            sound_position(job, &sounding, position, marks);
        const struct sounding_totals own = verdict_of(marks);
        total->count += own.count;
        total->fall += own.fall;
        total->spiky += own.spiky;
        total->graded += own.graded;
    }
}

static void find_spikes(const struct job *job, int side, int member, int line) {
    const int parts = job->rules.parts;
    struct spikes *s = spikes_at(job, side, member, line);
    start_spikes(s, line_ceiling(job, side, member, line));
    for (int position = 0; position < job->rules.depth; position++) {
        if (element_exponent(job, side, member, line, position) < s->ceiling) continue;
        if (s->count < MOST_SPIKES) s->at[s->count] = position;
        s->count++;
        for (int part = 0; part < parts; part++)
            if (is_nan(raw_number(job, side, member, line, position * parts + part)))
                s->first_nan = min_int(s->first_nan, position);
    }
    struct sums masked[2] = {no_sums(), no_sums()};
    for (int part = 0; part < parts; part++) masked[part] = sunzi_model_scan_line(job, side, member, line, part);
    finish_spikes(s, masking_of(job, s, joint_norm(job, side, member, line), masked));
}

void sunzi_model_find_spikes(const struct job *job) {
    for (int side = 0; side < 2; side++)
        for (int member = 0; member < job->product.batch; member++)
            for (int line = 0; line < job->side[side].count; line++) find_spikes(job, side, member, line);
}

bool sunzi_model_balance(const struct job *job) {
    const int parts = job->rules.parts;
    struct spread spread = no_spread();
    for (int member = 0; member < job->product.batch; member++)
        for (int position = 0; position < job->rules.depth; position++) {
            int profile[2] = {ZERO_EXPONENT, ZERO_EXPONENT};
            for (int s = 0; s < 2; s++)
                for (int at = 0; at < job->side[s].count * parts; at++) {
                    const struct number x = model_number(job, s, member, at / parts, position * parts + at % parts);
                    profile[s] =
                        max_int(profile[s], profile_weight(x, model_norm(job, s, member, at / parts, at % parts)));
                }
            job->shifts[member * job->rules.depth + position] = balancing_shift(profile[0], profile[1]);
            spread = widen(spread, profile[0], profile[1]);
        }
    return worth_rebalancing(spread);
}

void sunzi_model_correct(const struct job *job, const struct coefficient *alpha, int member, int row, int column) {
    const struct sunzi_product *p = &job->product;
    const int parts = job->rules.parts;
    const struct spikes *of_row = spikes_at(job, 0, member, row);
    const struct spikes *of_column = spikes_at(job, 1, member, column);
    struct value terms = {0, 0};
    for (int turn = 0; turn < of_row->count + of_column->count; turn++) {
        const bool of_b = turn >= of_row->count;
        const int position = of_b ? of_column->at[turn - of_row->count] : of_row->at[turn];
        const struct value a = read_operand(&p->a, parts, member_of(&p->a, parts, member), row, position);
        const struct value b = read_operand(&p->b, parts, member_of(&p->b, parts, member), position, column);
        bool is_taken = false; // by the row
        for (int slot = 0; slot < of_row->count && of_b; slot++) is_taken |= of_row->at[slot] == position;
        if (!is_taken && is_term(job, row, column, position)) terms = add_product(parts, terms, a, b);
    }
    const struct value entry = read_entry(&p->d, parts, member, row, column);
    if (of_row->count + of_column->count)
        model_write(p, member, row, column, corrected(p, alpha, parts, row == column, entry, terms));
}
