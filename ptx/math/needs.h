// The certificate applied to a job's tiles, and the decisions between its checks.
#ifndef SUNZI_PTX_MATH_NEEDS_H
#define SUNZI_PTX_MATH_NEEDS_H

#include "ptx/math/soundings.h"

SHARED_FN bool is_lopsided(const struct job *job, int index) {
    const struct tile tile = tile_at(job, index);
    return belt_at(job, tile, 0, false).flags & belt_at(job, tile, 1, false).flags & LOPSIDED;
}

// A probe of the first check is one term of one entry of D.
struct probe {
    int32_t member, position, line[2];
    uint32_t part_keys;
};

SHARED_FN struct probe probe_at(const struct job *job, int index) {
    enum { DRAWS = 5 };
    const uint32_t key = DRAWS * index;
    const struct probe p = {(int)pick(key, (uint32_t)job->product.batch),
                            (int)pick(key + 1, job->rules.depth),
                            {(int)pick(key + 2, job->side[0].count), (int)pick(key + 3, job->side[1].count)},
                            pick(key + 4, 4)};
    return p;
}

SHARED_FN int32_t *probed_at(const struct job *job, int index, int side, int part) {
    const int first = (side * job->rules.parts + part) * PROBES;
    return job->probed + first + index;
}

// This needs nothing of the lines, so it is done while they are being described.
SHARED_FN void fetch_probe(const struct job *job, int index, int side, int part) {
    const struct probe p = probe_at(job, index);
    const int line = side ? p.line[1] : p.line[0];
    *probed_at(job, index, side, part) =
        height_of(number_at(job, side, p.member, line, p.position * job->rules.parts + part));
}

// The two entries that a probe meets, and their lines.
struct probed_term {
    int32_t height[2];
    struct line line[2];
};

SHARED_FN struct probed_term probed_term_at(const struct job *job, const struct scheme *s, int index) {
    const struct probe p = probe_at(job, index);
    struct probed_term term;
    UNROLL for (int side = 0; side < 2; side++) {
        const int part = s->first_part[side] + (int)(p.part_keys >> side & (s->part_count[side] - 1U));
        term.line[side] = *line_at(job, side, p.member, p.line[side], reading_of(s->shares_scale, part));
        term.height[side] = *probed_at(job, index, side, part);
    }
    return term;
}

// -1 if the probe meets a line that is zero or not finite.
SHARED_FN int probe(const struct scheme *s, struct probed_term term) {
    if (!is_regular(term.line[0].norm) || !is_regular(term.line[1].norm)) return -1;
    return probe_value(s, number_of_height(term.height[0]), term.line[0], number_of_height(term.height[1]),
                       term.line[1]);
}

// A tile's need by the first check, and what it could be at best.
struct needs {
    int now, hoped;
};

// Ordinary data is settled at a glance: `worst`, the needs of the worst lines of A and of B, are about what any data's
// would be. Then this is the count for every tile, and otherwise it is 0. A lower cosine is a sign of dead slabs, or of
// a permutation.
SHARED_FN int glance(const struct job *job, const struct overview *o, struct needs worst) {
    const float EVEN_COSINE = 0.6F;
    const struct rules *t = &job->rules;
    if (!has_terms(job)) return 0;
    if (!t->fixed && (t->depth <= 2 || min_float(o->worst[0].cosine, o->worst[1].cosine) < EVEN_COSINE)) return 0;
    const int need = worst.now;
    return need <= min_int(worst.hoped + 1, o->scheme.most) && need * o->scheme.products < t->hard_cost ? need : 0;
}

SHARED_FN struct allowance worst_allowance(const struct rules *t, const struct overview *o, bool hoped) {
    return hoped ? hopeful_allowance(t, &o->scheme, 0)
                 : angle_allowance(t, &o->scheme, o->worst[0], o->worst[1], o->agreement);
}

// The bits under normal data at which the soundings expect the checks still to come to find |A||B|.
SHARED_FN int sounded_fall(const struct job *job) {
    const struct findings *found = &job->control->found;
    const struct sounding_totals s = found->soundings;
    return seems_graded(s) || (seems_spiky(s) && !found->masked) ? 0 : likely_fall(s);
}

// With alpha = 0, the kernel for hard tiles only scales C. The sounded `fall` may spare a check, so it is trusted only
// where a wrong guess costs little: with fast FP64, or on a cushion.
SHARED_FN struct needs first_needs(const struct job *job, const struct overview *o, struct tile tile, int fall) {
    const struct rules *t = &job->rules;
    const struct scheme *s = &o->scheme;
    struct needs needs = {NEED_NOTHING, NEED_NOTHING};
    if (!tile_entries(job, tile)) return needs;
    needs.now = needs.hoped = NEED_FP64;
    if (!has_terms(job)) return needs;
    const struct belt a = belt_at(job, tile, 0, s->shares_scale);
    const struct belt b = belt_at(job, tile, 1, s->shares_scale);
    needs.now = tile_need(t, s, o->grids, a, b, angle_allowance(t, s, a, b, o->agreement));
    const int cushioned = job->product.cushions.data
                              ? tile_need(t, s, o->grids, a, b, cushion_allowance(t, s, a, b, tile_cushion(job, tile)))
                              : NEED_FP64;
    needs.now = min_int(needs.now, cushioned);
    const int hoped_fall = t->gives_up || cushioned < NEED_MORE ? fall : 0;
    needs.hoped = min_int(needs.now, tile_need(t, s, o->grids, a, b, hopeful_allowance(t, s, hoped_fall)));
    return needs;
}

// What follows a count of the first check. Only the first count may ask for masks or for balancing.
SHARED_FN struct findings next_findings(const struct job *job, const struct overview *o, bool is_cheapest) {
    const struct rules *t = &job->rules;
    struct findings found = job->control->found;
    const bool is_first = !found.masked && !found.rebalanced;
    if (is_first) {
        enum { MILD_FALL = 8 };
        const struct sounding_totals heard = found.soundings;
        const bool nonfinite = o->worst[0].norm == NONFINITE_NORM || o->worst[1].norm == NONFINITE_NORM;
        const bool may_help = !is_cheapest && (t->gives_up ? seems_spiky(heard) : !t->sounds || heard.spiky);
        found.masked = found.skips && !falls_back_wide(t) && (nonfinite || may_help);
        found.wants_balance =
            !job->twins && (t->gives_up ? seems_graded(heard) : !t->sounds || likely_fall(heard) > MILD_FALL);
    }
    // A spike meets the other operand as it was given, so balancing must not hide a norm that could overflow with it.
    if (!is_first && !found.rebalanced && max_int(o->worst[0].norm, o->worst[1].norm) >> 16 > LARGEST_MASKED_NORM)
        found.wants_balance = false;
    found.settled = is_cheapest && !(is_first && found.masked);
    return found;
}

// Whether the first count waits for the live slabs and the soundings.
SHARED_FN bool looks_closer(const struct job *job) { return job->rules.refines && has_terms(job); }

// Whether a complex product's hard tiles are done as a real product's, from the overview at first sight. Zero times Inf
// would make an imaginary part NaN.
SHARED_FN bool is_real_at_heart(const struct rules *t, const struct overview *o) {
    const struct scheme *s = &o->scheme;
    const bool is_finite = max_int(o->worst[0].norm, o->worst[1].norm) != NONFINITE_NORM;
    return t->may_be_real && s->products == 1 && !s->first_part[0] && !s->first_part[1] && is_finite;
}

// A tile's need once the second check has run. `s` may be the far scheme, for which the first check says nothing.
SHARED_FN int second_need(const struct job *job, const struct scheme *s, const struct grid *grids, int index) {
    const int first = job->needs[index];
    if (first == NEED_NOTHING || first == NEED_FP64) return first;
    const struct tile tile = tile_at(job, index);
    const struct belt a = belt_at(job, tile, 0, s->shares_scale);
    const struct belt b = belt_at(job, tile, 1, s->shares_scale);
    const int second = tile_need(&job->rules, s, grids, a, b, product_allowance(&job->rules, s, job->least[index]));
    return s->paired == s->shares_scale ? min_int(first, second) : second;
}

SHARED_FN bool may_go_far(const struct job *job, const struct scheme *s) {
    return s->paired && job->rules.refines && job->rules.precision <= 53;
}

// The second check makes one sum for each product. Paired, these are the terms of the real part and of the imaginary
// one, and each has two segments: A's real part against one of B's, and then its imaginary part against the other.
SHARED_FN int magnitude_segments(const struct scheme *s) { return s->paired ? 2 : 1; }

SHARED_FN int magnitude_plane(const struct scheme *s, int side, int product, int segment) {
    return s->paired ? segment ^ (side ? product : 0) : component_of(s, side, product);
}

// For the log: the multiply-adds of a tile by residues or in FP64. The local path counts its own.
struct tile_terms {
    uint64_t done, skipped;
};

SHARED_FN struct tile_terms terms_of_tile(const struct job *job, struct tile tile, bool hard) {
    const struct span all = tile_positions(job, tile);
    const uint32_t *mask = !hard ? quad_mask(job, tile) : falls_back_wide(&job->rules) ? NULL : tile_mask(job, tile);
    const uint64_t entries = (uint64_t)tile_entries(job, tile);
    const int live = live_positions(mask, all);
    const struct tile_terms terms = {entries * (uint32_t)live, entries * (uint32_t)(all.end - all.first - live)};
    return terms;
}

#endif
