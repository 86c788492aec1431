// Spikes: the few entries of a line that dwarf the rest, as a diagonal near the identity does, or that are NaN or Inf.
// They are masked out of the residues, and their terms are added afterwards in FP64. With A = A' + S and B = B' + T,
// A B = A' B' + S B + A' T.
#ifndef SUNZI_PTX_MATH_SPIKES_H
#define SUNZI_PTX_MATH_SPIKES_H

#include "ptx/math/fallback.h"

enum { NO_CEILING = NONFINITE_EXPONENT + 1, NO_NAN = INT32_MAX };

SHARED_FN struct spikes *spikes_at(const struct job *job, int side, int member, int line) {
    return job->side[side].spikes + (int64_t)member * job->side[side].count + line;
}

// Of both parts together.
SHARED_FN int32_t joint_norm(const struct job *job, int side, int member, int line) {
    return line_at(job, side, member, line, reading_of(job->rules.parts == 2, 0))->norm;
}

// With no branch, so that the loads of several can be in flight together.
SHARED_FN int element_exponent(const struct job *job, int side, int member, int line, int position) {
    const struct sunzi_matrix *x = &job->side[side].matrix;
    const int parts = job->rules.parts;
    double *start = member_of(x, parts, member);
    return max_int(exponent_of(double_bits(operand_part(x, parts, start, line, position, 0))),
                   exponent_of(double_bits(operand_part(x, parts, start, line, position, parts - 1))));
}

// A line's ceiling comes from a sample of it: SPIKE_BITS above its upper quartile, which normal data never reaches. If
// that is zero, every entry that is not zero is a spike.
enum { SAMPLED = 16, QUARTILE_RANK = SAMPLED / 4, SPIKE_BITS = 5 };

SHARED_FN int sampled_position(const struct rules *t, int sample) {
    const int gap = t->depth / SAMPLED;
    return sample * gap + (int)pick(sample, gap);
}

// `quartile` is the greatest exponent that QUARTILE_RANK of the samples reach.
SHARED_FN int ceiling_of(const struct rules *t, int32_t norm, int quartile) {
    if (norm == NONFINITE_NORM) return NONFINITE_EXPONENT;
    return norm == ZERO_NORM || norm >> 16 > LARGEST_MASKED_NORM || t->norm_bound ? NO_CEILING : quartile + SPIKE_BITS;
}

SHARED_FN void start_spikes(struct spikes *s, int ceiling) {
    s->ceiling = ceiling;
    s->count = 0;
    s->first_nan = NO_NAN;
}

SHARED_FN bool is_nan(struct number x) { return x.exponent == NONFINITE_EXPONENT && x.mantissa << 1; }

// What a line's masked scan comes to.
enum masking {
    KEEP_MASKS,
    DROP_MASKS, // it has too many spikes, or they are not worth their terms
    MASK_ALL,   // it has too many, but one is NaN, which alone makes every entry of its line of D
};

// `norm` is from the first scan.
SHARED_FN enum masking masking_of(const struct job *job, const struct spikes *s, int32_t norm,
                                  const struct sums masked[2]) {
    enum { WORTHWHILE_FALL = OCTAVE / 4 }; // of the norm
    const struct sums both = job->rules.parts == 2 ? merge_sums(masked[0], masked[1]) : masked[0];
    if (s->count <= MOST_SPIKES)
        return !s->count || describe_line(both, 1).norm <= norm - WORTHWHILE_FALL ? KEEP_MASKS : DROP_MASKS;
    const bool meets_all = !is_triangular(&job->side[0].matrix) && !is_triangular(&job->side[1].matrix);
    return s->first_nan != NO_NAN && meets_all ? MASK_ALL : DROP_MASKS;
}

// The scan finds them in any order.
SHARED_FN void finish_spikes(struct spikes *s, enum masking masking) {
    if (masking != KEEP_MASKS) {
        s->ceiling = masking == MASK_ALL ? ZERO_EXPONENT : NO_CEILING;
        s->count = masking == MASK_ALL;
        s->at[0] = s->first_nan;
    }
    for (int i = 1; i < s->count; i++) {
        const int32_t position = s->at[i];
        int to = i;
        for (; to && s->at[to - 1] > position; to--) s->at[to] = s->at[to - 1];
        s->at[to] = position;
    }
}

// The mark on the belts of a line that has spikes.
SHARED_FN struct description marked(struct description d, bool has_spikes) {
    UNROLL for (int i = 0; i < 2; i++) d.belt[i].flags |= has_spikes ? MASKED : 0;
    return d;
}

// Double number `at` of a line as the residues take it: masked and rebalanced, once the product is.
SHARED_FN struct number number_at(const struct job *job, int side, int member, int line, int at) {
    const struct findings *found = &job->control->found;
    const int position = at >> (job->rules.parts - 1);
    if (found->masked &&
        element_exponent(job, side, member, line, position) >= spikes_at(job, side, member, line)->ceiling)
        return unpack(0);
    const int shift = found->rebalanced ? job->shifts[member * job->rules.depth + position] : 0;
    return rebalanced(raw_number(job, side, member, line, at), shift, side);
}

// The entry of D, once its spikes' terms are in.
SHARED_FN struct value corrected(const struct sunzi_product *p, const struct coefficient *alpha, int parts,
                                 bool on_diagonal, struct value entry, struct value terms) {
    entry = scale_add(alpha, parts, terms, entry);
    if (p->hermitian && on_diagonal) entry.im = 0;
    return entry;
}

#endif
