// Soundings: a few entries of D whose terms are looked at one by one, to foretell which checks would pay. On a card
// with fast FP64 a wasted pass over A and B already loses to native. No bound depends on them.
#ifndef SUNZI_PTX_MATH_SOUNDINGS_H
#define SUNZI_PTX_MATH_SOUNDINGS_H

#include "ptx/math/spikes.h"

// A longer line is sounded only so far, where the diagonal of most matrices lies.
SHARED_FN int sounded_depth(const struct rules *t) { return min_int(t->depth, 1 << 15); }

// An entry's row and column, and another of each to balance them by.
struct sounding {
    int32_t member, line[2], other[2], ceiling[2];
};

// The caller then sets the ceilings.
SHARED_FN struct sounding sounding_at(const struct job *job, int index) {
    enum { FIRST_KEY = 1 << 20, DRAWS = 5 };
    const uint32_t key = FIRST_KEY + DRAWS * index;
    struct sounding s;
    s.member = (int)pick(key, (uint32_t)job->product.batch);
    UNROLL for (int side = 0; side < 2; side++) {
        s.line[side] = (int)pick(key + 1 + side, job->side[side].count);
        s.other[side] = (int)pick(key + 3 + side, job->side[side].count);
        s.ceiling[side] = NO_CEILING;
    }
    return s;
}

SHARED_FN int32_t merge_marks(int mark, int32_t a, int32_t b) { return mark < TERM_COUNT ? max_int(a, b) : a + b; }

SHARED_FN void sound_position(const struct job *job, const struct sounding *s, int position,
                              int32_t marks[DEPTH_MARKS]) {
    int own[2];
    int other[2];
    int masked[2];
    UNROLL for (int side = 0; side < 2; side++) {
        own[side] = element_exponent(job, side, s->member, s->line[side], position);
        other[side] = element_exponent(job, side, s->member, s->other[side], position);
        masked[side] = own[side] < s->ceiling[side] ? own[side] : ZERO_EXPONENT;
    }
    const int shift = (other[1] - other[0]) >> 1;
    const bool balances = min_int(other[0], other[1]) != ZERO_EXPONENT;
    const int32_t here[DEPTH_MARKS] = {own[0],
                                       own[1],
                                       own[0] + own[1],
                                       masked[0],
                                       masked[1],
                                       masked[0] + masked[1],
                                       balances ? own[0] + shift : ZERO_EXPONENT,
                                       balances ? own[1] - shift : ZERO_EXPONENT,
                                       min_int(own[0], own[1]) != ZERO_EXPONENT,
                                       own[0] != masked[0],
                                       own[1] != masked[1]};
    UNROLL for (int mark = 0; mark < DEPTH_MARKS; mark++) marks[mark] = merge_marks(mark, marks[mark], here[mark]);
}

// An entry's fall is the bits by which its greatest term is under the product of its lines' greatest entries.
SHARED_FN struct sounding_totals verdict_of(const int32_t marks[DEPTH_MARKS]) {
    enum { FEW_TERMS = 4, FALL_OF_FEW = 16, STEEP_FALL = 16, GREATEST_FALL = 40 };
    const int spikes = max_int(marks[SPIKES_OF_A], marks[SPIKES_OF_B]);
    struct sounding_totals own = {0, 0, 0, 0};
    if (min_int(marks[TOP_A], marks[TOP_B]) == ZERO_EXPONENT) return own;
    own.count = 1;
    own.spiky = spikes && spikes <= MOST_SPIKES;
    const int fall = marks[TOP_A] + marks[TOP_B] - marks[TOP_TERM];
    const int masked_fall = marks[MASKED_TOP_A] + marks[MASKED_TOP_B] - marks[MASKED_TOP_TERM];
    const int balanced_fall = marks[BALANCED_TOP_A] + marks[BALANCED_TOP_B] - marks[TOP_TERM];
    own.graded = !own.spiky && marks[TERM_COUNT] >= FEW_TERMS && balanced_fall >= -STEEP_FALL && fall >= STEEP_FALL &&
                 2 * balanced_fall <= fall;
    // Where entries have few terms, some in every tile have one small term alone.
    own.fall = own.spiky ? masked_fall : marks[TERM_COUNT] < FEW_TERMS ? FALL_OF_FEW : fall;
    own.fall = min_int(own.fall, GREATEST_FALL);
    return own;
}

SHARED_FN bool seems_spiky(struct sounding_totals s) { return 2 * s.spiky > s.count; }
SHARED_FN bool seems_graded(struct sounding_totals s) { return 4 * s.graded > 3 * s.count; }

// The fall of a tile's worst entry, as lognormal entries have it: 2.4 times the mean, less 4 bits for the other terms.
SHARED_FN int likely_fall(struct sounding_totals s) {
    return s.count ? max_int(12 * s.fall / (5 * s.count) - 4, 0) : 0;
}

#endif
