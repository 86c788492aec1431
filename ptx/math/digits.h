// The arithmetic of the local path, after Ozaki, Ogita, Oishi and Rump's splitting. Within one step of k, each line is
// scaled by its largest entry and written in signed bytes, its digits. Digit i has the weight 2^(-7 - 8 i) of the
// line's scale. The products of digits i and j with the same i + j make a diagonal, and a level is a count of
// diagonals. docs/accuracy.md has the proof.
#ifndef SUNZI_PTX_MATH_DIGITS_H
#define SUNZI_PTX_MATH_DIGITS_H

#include "ptx/math/crt.h"
#include "ptx/math/number.h"

// Levels are even. Shared memory holds the digits of DEEPEST_LEVEL, and those beyond go in layers. The last value
// stands for a step that only FP64 can do.
enum { NO_LEVEL = 0, LOWEST_LEVEL = 4, QUICK_LEVEL = 8, DEEPEST_LEVEL = 12, DEEPEST_IN_LAYERS = 18, FP64_LEVEL = 20 };

// In layers, an entry is its first HEAD_DIGITS digits and the remainder, its foot, which has the same sign. A foot is
// under 2^-47 of the line's scale, and takes a scale that is FOOT_BITS lower.
enum { HEAD_DIGITS = 6, FOOT_BITS = 8 * HEAD_DIGITS - 2 };

enum layer { WHOLE_ENTRY, HEAD, FOOT };

// A step's products in turn: the one of the plain levels, and then three that add up to A B in layers.
enum layering { PLAIN, FOOT_BY_WHOLE, HEAD_BY_FOOT, HEAD_BY_HEAD, LAYERINGS };

SHARED_FN enum layer layer_in(int layering, int side) {
    if (layering == FOOT_BY_WHOLE) return side ? WHOLE_ENTRY : FOOT;
    return side && layering == HEAD_BY_FOOT ? FOOT : HEAD;
}

// The bits by which its two scales are under those of the lines.
SHARED_FN int layering_bits(int layering) {
    return layering == FOOT_BY_WHOLE || layering == HEAD_BY_FOOT ? FOOT_BITS : 0;
}

SHARED_FN bool is_in_layers(int level) { return level > DEEPEST_LEVEL && level < FP64_LEVEL; }

// What a patch of some level takes in one of those products. That of the heads is exact.
SHARED_FN int level_in(int layering, int level) {
    if (layering == PLAIN) return level <= DEEPEST_LEVEL ? level : NO_LEVEL;
    return !is_in_layers(level) ? NO_LEVEL : layering == HEAD_BY_HEAD ? 2 * HEAD_DIGITS : level - HEAD_DIGITS;
}

// The level that well-scaled data takes.
SHARED_FN int usual_level(int precision) { return ceil_div(precision + 7, 16) * 2; }

// For the log: the modulus count that gives about as many bits.
SHARED_FN int moduli_like(int level) { return level ? 2 * level - 2 : 0; }

// At level L a term errs by under 18 * 2^(-8 L) of the two scales. A step of n positions may err by (n - 2.5) u times
// its own |A||B|, and the rest is for rounding. So 8 L must cover the precision, the bits by which that |A||B| is under
// the scales, and this margin: 18 n / (n - 2.5) is under 2^5 from n = 6 on, and under 2^7 from n = 3 on.
enum { SHORTEST_STEP = 3 };

// Equal entries lose the same digits, so their errors add up along a step, even where FP64 itself would make none. At
// FP64's precision a longer step takes a wider margin, which keeps the usual error under native's.
SHARED_FN int margin_bits(int precision, int positions) {
    if (positions < 6) return 7;
    return precision < 53 ? 5 : 5 + (positions > 16) + (positions > 32);
}

// While two scales' exponents add up to no more than this, 2^40 terms cannot overflow.
enum { LARGEST_SCALES = 980 };

// The quick split reads only the upper word of each double, and takes lines whose exponent field is in this range. A
// subnormal number then lies under the last digit.
enum { LEAST_QUICK_FIELD = 64, GREATEST_QUICK_FIELD = 1022 + LARGEST_SCALES / 2 };

// The exponent field of a line whose largest upper_size() is given. Its scale is 2^(field - 1022). Eight signed bytes
// reach 0x7f7f7f7f7f7f7f7f, so a line's entries must stay under 0.996 of its scale.
SHARED_FN int quick_field(uint32_t largest) {
    enum { HEADROOM = 0x2100 }; // takes a mantissa above 1.992 to the next exponent
    return (int)((largest + HEADROOM) >> 20);
}

SHARED_FN bool is_quick(int field) { return field >= LEAST_QUICK_FIELD && field <= GREATEST_QUICK_FIELD; }

// |x| 2^63 / scale, truncated. Its top byte is the entry's magnitude for the quick check.
SHARED_FN uint64_t quick_size(uint64_t bits, int field) {
    return wide_right(bits << 11 | (uint64_t)1 << 63, (uint32_t)(field + 1) - (upper_size(bits) >> 20));
}

// Digit 0 is the top byte.
SHARED_FN uint64_t quick_digits(uint64_t bits, uint64_t size) {
    const uint64_t bias = twice_over(DIGIT_BIAS ^ (uint32_t)((int32_t)(bits >> 32) >> 31));
    return (size + bias) ^ bias;
}

// A line of zeros is exact, so it takes the greatest magnitude, which passes against any other line.
enum { GREATEST_MAGNITUDE = 127 };

// Under the norm bound any two lines pass that the quick split can take, so each of their magnitudes has this bit set.
SHARED_FN uint32_t least_magnitude(bool norm_bound) { return norm_bound; }

// The least sum of magnitudes, in units of 2^-14 of the scales, with which an entry passes at the usual level. A line
// that the quick split cannot take has magnitudes of zero, and so never passes.
SHARED_FN int32_t quick_threshold(int precision, bool norm_bound, int positions) {
    if (positions < SHORTEST_STEP) return INT32_MAX;
    const int bits = 14 + precision + margin_bits(precision, positions) - 8 * usual_level(precision);
    return norm_bound ? 1 : 1 << max_int(bits, 0);
}

// The careful split takes any number. It first keeps only each one's height.
SHARED_FN int32_t normal_height(uint64_t bits) {
    return (int32_t)(upper_size(bits) >> (20 - HEIGHT_BITS)) - 1023 * 128;
}

// The sign and fraction of a number as if it were normal. Its exponent field is void.
SHARED_FN uint64_t with_normal_fraction(uint64_t bits) {
    return (bits & (uint64_t)1 << 63) | unpack(bits).mantissa >> 11;
}

SHARED_FN bool is_finite_height(int32_t height) { return height < NONFINITE_HEIGHT; }

// The exponent of a line's scale, from its greatest height. Lines of zeros and lines that are not finite have those
// two exponents.
SHARED_FN int scale_of(int32_t height) {
    if (height == ZERO_HEIGHT) return ZERO_EXPONENT;
    return is_finite_height(height) ? ((height + 2) >> HEIGHT_BITS) + 1 : NONFINITE_EXPONENT;
}

// A side's profile at a position is the greatest of these over its lines: 0 where some line has its largest entry.
SHARED_FN int local_weight(int32_t height, int32_t greatest) {
    const bool counts = height != ZERO_HEIGHT && is_finite_height(greatest);
    return counts ? (height >> HEIGHT_BITS) - (greatest >> HEIGHT_BITS) : ZERO_EXPONENT;
}

// How far a profile falls at one position, unless the position is dropped.
SHARED_FN int local_fall(int own, int other) { return own == ZERO_EXPONENT || other == ZERO_EXPONENT ? 0 : -own; }

// The side whose profile falls further is made flat, and the other takes the difference. No product of two scales
// grows. Where all of a side's lines have one shape, as decaying ones do, every entry of D then has a term near its
// scales.
SHARED_FN int local_shift(int profile_a, int profile_b, bool flatten_b) {
    if (profile_a == ZERO_EXPONENT || profile_b == ZERO_EXPONENT) return DROPPED;
    return flatten_b ? profile_b : -profile_a;
}

// As rebalanced() does to a number.
SHARED_FN int32_t shifted_height(int32_t height, int shift, int side) {
    const int32_t shifted = shift == DROPPED ? ZERO_HEIGHT : height + (side ? -shift : shift) * 128;
    return (height != ZERO_HEIGHT) & is_finite_height(height) ? shifted : height;
}

// |x| / scale times 2^60 in BF16, rounded down, but no nonzero entry goes under 2^-62.
SHARED_FN uint32_t local_magnitude(int32_t height, int scale) {
    if (height == ZERO_HEIGHT || scale == NONFINITE_EXPONENT) return 0;
    return (uint32_t)max_int(height + (127 + 60 - scale) * 128, (127 - 62) * 128);
}

// Whether an entry's terms in a step could take its sum near overflow.
SHARED_FN bool is_huge(float sum, int scales) { return (sum != 0) & (scales > LARGEST_SCALES); }

// Whether a number could make such terms. A step in FP64 may have had no check, and so asks this of all its numbers.
SHARED_FN bool could_be_huge(uint64_t bits) {
    enum { LEAST_FIELD = 1023 + LARGEST_SCALES / 2 };
    return (upper_size(bits) >> 20) - LEAST_FIELD < NONFINITE_FIELD - LEAST_FIELD;
}

// What a step asks of each of its entries.
struct demands {
    int32_t bits;          // if it has no fall
    int32_t cushion;       // the exponent that its error may also be measured against
    int32_t of_norm_bound; // the bits that it needs under that whatever its fall, and otherwise 0
};

SHARED_FN struct demands demands_of(int precision, bool norm_bound, int positions, int cushion) {
    const struct demands demands = {precision + margin_bits(precision, positions), cushion,
                                    norm_bound ? 8 * usual_level(precision) : 0};
    return demands;
}

// The bits that one entry needs, given its sum of magnitudes and the exponents of its scales. It has no branch, since
// each thread asks for 16 entries in each careful step.
SHARED_FN int needed_bits(struct demands demands, int positions, float sum, int scale_a, int scale_b) {
    enum { TOO_MANY = 8 * FP64_LEVEL, DEEPEST_FALL = 100 }; // further down, the floor on magnitudes could count
    const int scales = scale_a + scale_b;
    const int fall = 127 + 120 - (int)(float_bits(sum) >> 23);
    const int by_terms = fall > DEEPEST_FALL ? TOO_MANY : demands.bits + fall;
    const int by_cushion = demands.bits + scales - demands.cushion;
    const int to_be_accurate =
        demands.of_norm_bound ? demands.of_norm_bound : max_int(min_int(by_terms, by_cushion), 1);
    const int to_reach_underflow = scales + 1081; // 18 * 2^-1081 is under the 2^-1075 that a term may lose
    const bool is_beyond = is_huge(sum, scales) | (positions < SHORTEST_STEP);
    const int needed = sum == 0 ? 0 : is_beyond ? TOO_MANY : min_int(to_be_accurate, to_reach_underflow);
    return max_int(scale_a, scale_b) == NONFINITE_EXPONENT ? TOO_MANY : needed;
}

// Layers cost two more additions, which take half of what a step of this length may err by.
enum { SHORTEST_STEP_IN_LAYERS = 7 };

// In layers, a level falls short by the two bits of a foot's scale, by one for its two products that err, and by one
// for those additions.
enum { LAYER_MARGIN_BITS = 4 };

// `most` is the deepest level allowed.
SHARED_FN int level_for(int bits, int positions, int most) {
    if (positions < SHORTEST_STEP_IN_LAYERS) most = min_int(most, DEEPEST_LEVEL);
    if (bits > 8 * DEEPEST_LEVEL) bits += LAYER_MARGIN_BITS;
    const int level = bits <= 0 ? NO_LEVEL : max_int(ceil_div(bits, 16) * 2, LOWEST_LEVEL);
    return level > most ? FP64_LEVEL : level;
}

// The places by which an entry's mantissa moves down, as a byte. With the last value nothing is left of it.
SHARED_FN uint32_t drop_of(int32_t height, int scale) {
    enum { ALL = 255 };
    return height == ZERO_HEIGHT ? ALL : (uint32_t)min_int(scale - (height >> HEIGHT_BITS), ALL);
}

// Twelve digits of an entry, with digit 0 at the top of words[2]. The exponent of `x` is not used.
SHARED_FN void careful_digits(uint32_t words[3], struct number x, uint32_t drop) {
    const uint32_t rest = (uint32_t)wide_right(x.mantissa, drop - 32) | (uint32_t)wide_left(x.mantissa, 32 - drop);
    const uint32_t bias = digit_bias(x.negative);
    const uint64_t low = (uint64_t)rest + bias;
    const uint64_t high = wide_right(x.mantissa, drop) + twice_over(bias) + (low >> 32);
    words[0] = (uint32_t)low ^ bias;
    words[1] = (uint32_t)high ^ bias;
    words[2] = (uint32_t)(high >> 32) ^ bias;
}

// Likewise of one of its layers.
SHARED_FN void layer_digits(uint32_t words[3], struct number x, uint32_t drop, int layer) {
    enum { HEAD_END = 64 - 8 * HEAD_DIGITS }; // the lowest bit that a head has of a mantissa with no drop
    const uint64_t of_head = wide_left(UINT64_MAX, HEAD_END + drop);
    if (layer == HEAD) x.mantissa &= of_head;
    if (layer == FOOT) {
        x.mantissa = (x.mantissa & ~of_head) << max_int(FOOT_BITS - (int)drop, 0);
        drop = (uint32_t)max_int((int)drop - FOOT_BITS, 0);
    }
    careful_digits(words, x, drop);
}

// Diagonals are summed four at a time, from the deepest up, into a number of four words. Diagonal t is at most
// (t + 1) 2^20, so up to diagonal 7 a pair of them fits 32 bits. Each function gives the carry into the next group's
// last diagonal, or into its second last pair.
SHARED_FN int32_t add_deep_diagonals(uint32_t *word, const int32_t d[4]) {
    const int64_t sum = d[3] + (int64_t)d[2] * (1 << 8) + (int64_t)d[1] * (1 << 16) + (int64_t)d[0] * (1 << 24);
    *word = (uint32_t)sum;
    return (int32_t)(sum >> 32);
}

SHARED_FN int32_t add_middle_diagonals(int32_t *lowest_pair, const int32_t d[4]) {
    *lowest_pair = d[3] + d[2] * 256;
    return d[1] + d[0] * 256 + (*lowest_pair >> 16);
}

SHARED_FN void add_top_diagonals(uint32_t words[4], const int32_t d[4], int32_t carry, int32_t lowest_pair,
                                 uint32_t deep) {
    const int64_t upper =
        (int64_t)((uint64_t)(uint32_t)(d[1] + d[0] * 256) << 32) + (int64_t)(d[3] + d[2] * 256) * 65536 + carry;
    words[0] = deep << 16;
    words[1] = shift_in((uint32_t)lowest_pair, deep, 16);
    words[2] = (uint32_t)upper;
    words[3] = (uint32_t)((uint64_t)upper >> 32);
}

// Whether the sum has not cancelled, and is well within the normal range.
SHARED_FN bool is_plain(const uint32_t words[4], int scales) {
    return !is_all_sign_bits(words[3]) && scales >= -LARGEST_SCALES;
}

// The exponent of the words' second highest bit. Diagonal 1 has the weight 2^-22, and lies 30 bits under that.
SHARED_FN int words_exponent(int scales) { return scales - 22 + 30; }

SHARED_FN double round_plain_diagonals(const uint32_t words[4], int scales) {
    return bits_double(round_plain_words(words[3], words[2], words[1], words_exponent(scales)));
}

SHARED_FN double round_diagonals(uint32_t words[4], int scales) {
    if (is_plain(words, scales)) return round_plain_diagonals(words, scales);
    return bits_double(round_words(words, 4, words_exponent(scales)));
}

#endif
