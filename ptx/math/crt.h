// From residues to a double: the exact integer by the Chinese Remainder Theorem, then one rounding.
#ifndef SUNZI_PTX_MATH_CRT_H
#define SUNZI_PTX_MATH_CRT_H

#include "ptx/math/tables.h"

// Adds a residue times its weight. All the moduli add up to under 2^13, even those of both paired products, so a limb
// stays under 2^29. The kernels do this in ptx/residues/combine.cuh.
SHARED_FN void crt_add(uint32_t *sum, int limbs, uint32_t residue, const uint16_t *weight) {
    for (int i = 0; i < limbs; i++) sum[i] += residue * weight[i];
}

// Takes the multiple of P off a sum that leaves X, with |X| < 0.499 P, limb by limb from the lowest.
struct reduction {
    uint32_t quotient;
    int32_t below; // the last limb, with its carry
};

// The two top limbs give sum / P to within 2^-14, so rounding finds that multiple.
SHARED_FN struct reduction start_reduction(uint32_t second_limb, uint32_t top_limb, const struct basis *basis) {
    const uint32_t top = top_limb + (second_limb >> 16);
    const struct reduction r = {(uint32_t)(((uint64_t)top * basis->reciprocal + ((uint64_t)1 << 45)) >> 32) >> 14, 0};
    return r;
}

// The words become X 2^shift in two's complement, with the top limb at the top of the last.
SHARED_FN void reduce_limb(uint32_t *words, struct reduction *r, int i, uint32_t sum, int limbs,
                           const struct basis *basis) {
    const int32_t limb = (int32_t)(sum - r->quotient * basis->product[i]) + (r->below >> 16);
    if ((limbs - i) % 2) words[i / 2] = join_halves((uint32_t)r->below, (uint32_t)limb);
    r->below = limb;
}

// The bits of the double nearest to size * 2^(exponent - 62), for a size in [2^62, 2^63] whose last bit is sticky.
SHARED_FN uint64_t round_to_double(uint64_t size, int exponent) {
    int field = exponent + 1022; // the size's top bit adds the missing 1, and rounding up may add another
    if ((unsigned)field > 2045) {
        if (field > 0) return (uint64_t)0x7ff << 52;
        if (field < -62) return 0;
        size = size >> -field | (size << (64 + field) != 0);
        field = 0;
    }
    return ((uint64_t)field << 52) + ((size + 0x1ff + (size >> 10 & 1)) >> 10);
}

// Of a top word, this is rare unless the terms cancel.
SHARED_FN bool is_all_sign_bits(uint32_t word) { return word + 1 <= 1; }

// The bits of the double nearest to a number in two's complement, whose second highest bit has the weight 2^exponent.
// Overwrites the words.
SHARED_FN uint64_t round_words(uint32_t *words, int count, int exponent) {
    const int top = count - 1;
    if (is_all_sign_bits(words[top])) {
        uint32_t any = 0;
        UNROLL for (int i = 0; i <= top; i++) any |= words[i];
        if (!any) return 0;
        do {
            UNROLL for (int i = top; i >= 0; i--) words[i] = shift_in(words[i], i ? words[i - 1] : 0, 31);
            exponent -= 31;
        } while (is_all_sign_bits(words[top]));
    }
    const int spare = spare_sign_bits((int32_t)words[top]);
    const uint32_t third = top >= 2 ? words[top - 2] : 0;
    uint32_t sticky = third << spare;
    UNROLL for (int i = 0; i < top - 2; i++) sticky |= words[i];
    // A sticky last bit rounds to odd, which commutes with negation.
    const uint32_t high = shift_in(words[top], words[top - 1], spare);
    const uint32_t negative = high & 0x80000000U;
    const uint64_t value = (uint64_t)high << 32 | shift_in(words[top - 1], third, spare) | (sticky != 0);
    return round_to_double(negative ? -value : value, exponent - spare) | (uint64_t)negative << 32;
}

// Shorter than round_words(), for a number that has not cancelled and is within the normal range. A negative one is
// complemented, not negated, and bits past the 63rd are not looked at. So it errs by up to (1 + 2^-9) u, but only if
// those bits are all zero can it miss the nearest double. A value that a double can hold still comes out exactly.
SHARED_FN uint64_t round_plain_words(uint32_t first, uint32_t second, uint32_t third, int exponent) {
    const uint32_t sign = (uint32_t)((int32_t)first >> 31);
    const int spare = spare_sign_bits((int32_t)first);
    const uint32_t high = shift_in(first, second, spare) ^ sign;
    const uint32_t low = shift_in(second, third, spare) ^ sign;
    const uint64_t mantissa = (((uint64_t)high << 32 | low) + 0x200) >> 10; // its top bit adds 1 to the field
    const uint32_t field = (uint32_t)(exponent - spare + 1022);
    const uint32_t upper = ((uint32_t)(mantissa >> 32) + (field << 20)) | (sign & 0x80000000U);
    return (uint64_t)upper << 32 | (uint32_t)mantissa;
}

// Whether round_plain_words() gives the nearest double.
SHARED_FN bool rounds_plainly(const uint32_t *words, int count, int exponent) {
    enum { MOST_SPARE_BITS = 30 };
    const int top = count - 1;
    if (count < 3) return false;
    uint32_t rest = words[top - 2] << spare_sign_bits((int32_t)words[top]);
    UNROLL for (int i = 0; i < top - 2; i++) rest |= words[i];
    const bool is_normal = (uint32_t)(exponent + 1022 - MOST_SPARE_BITS) <= 2045 - MOST_SPARE_BITS;
    return !is_all_sign_bits(words[top]) & (rest != 0) & is_normal;
}

// The exponent of the second highest bit of the reduced words, when X is to be scaled by 2^exponent.
SHARED_FN int crt_exponent(int limbs, const struct basis *basis, int exponent) {
    return exponent + 16 * limbs - 2 - basis->shift;
}

// The double nearest to 2^exponent X. The kernels take the plain way for several entries at once.
SHARED_FN double crt_finish(const uint32_t *sum, const struct basis *basis, int exponent) {
    uint32_t words[MOST_LIMBS / 2] = {0};
    struct reduction r = start_reduction(sum[basis->limbs - 2], sum[basis->limbs - 1], basis);
    for (int i = 0; i < basis->limbs; i++) reduce_limb(words, &r, i, sum[i], basis->limbs, basis);
    const int count = (basis->limbs + 1) / 2;
    exponent = crt_exponent(basis->limbs, basis, exponent);
    if (!rounds_plainly(words, count, exponent)) return bits_double(round_words(words, count, exponent));
    return bits_double(round_plain_words(words[count - 1], words[count - 2], words[count - 3], exponent));
}

#endif
