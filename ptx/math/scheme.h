// The rules of a product as the host sets them, and the scheme by which the GPU then turns it into INT8 products.
#ifndef SUNZI_PTX_MATH_SCHEME_H
#define SUNZI_PTX_MATH_SCHEME_H

#include "ptx/math/scan.h"

struct rules {
    int32_t depth; // k
    int32_t parts; // doubles in an element
    int32_t precision;
    int32_t most, most_apart;               // moduli; the second is for a complex product whose parts go apart
    int32_t operand_planes, residue_planes; // that the workspace has room for
    int32_t hard_cost;                      // of a hard tile, in INT8 products of a tile
    int32_t pass_price;      // of splitting and reconstructing a tile for one product: see ptx/math/choice.h
    int32_t deepest_level;   // of the local path, or 0 if it may not be used
    int32_t multiprocessors; // of the whole card
    int32_t long_slots;      // the most tasks that the local path cuts a long k into
    float usual_error;       // the rms to stay under, in units of u |A||B|
    bool fixed;              // use `most` moduli and certify nothing
    bool norm_bound;         // certify against the norms of an entry's lines, not against its terms
    bool one_chain;          // FP64 tiles may not cut k into slices
    bool hard_by_digits;     // hard tiles take the local path, and not the FP64 kernel
    bool refines;            // slabs may be skipped, and spikes masked
    bool sounds;             // the product is large enough that soundings may spare it a pass
    bool triages;            // those that seem hopeless there take the FP64 kernel after all
    bool may_be_real;        // the real local kernel is queued too, for a complex product with no imaginary parts
    bool gives_up;           // FP64 is fast, so a check runs only if soundings say that it would pay
};

// Whether hard tiles need more than FP64.
SHARED_FN bool falls_back_wide(const struct rules *t) { return !t->fixed && t->precision > 53; }

// Refining costs an entry up to two more roundings, which a shorter sum cannot spare.
enum { SHORTEST_REFINED_DEPTH = 64 };

// A complex product is either paired or apart. Paired, a line's two parts share a scale, and a modulus takes two
// products. Apart, each part is a real line, and a modulus takes one real product for each pair of parts that are not
// zero throughout. A real product is apart, with one part a side.
struct scheme {
    bool paired;
    bool shares_scale;                   // between a line's two parts
    int8_t first_part[2], part_count[2]; // of A and of B
    int32_t products;                    // a modulus
    int32_t length;                      // of a line, in doubles
    int32_t most;                        // moduli
};

SHARED_FN struct scheme usual_scheme(const struct rules *t) {
    const bool paired = t->parts == 2;
    const int8_t parts = (int8_t)t->parts;
    const struct scheme s = {paired, paired, {0, 0}, {parts, parts}, parts, t->depth * parts, t->most};
    return s;
}

SHARED_FN struct scheme within_room(const struct rules *t, struct scheme s) {
    s.most = min_int(s.most, t->operand_planes / max_int(s.part_count[0], s.part_count[1]));
    s.most = max_int(min_int(s.most, min_int(t->residue_planes, t->hard_cost - 1) / s.products), FEWEST_MODULI);
    return s;
}

// There are only 22 moduli for pairs. Apart on the same scales, a complex product reaches as far as a real one.
SHARED_FN struct scheme far_scheme(const struct rules *t) {
    const struct scheme s = {false, true, {0, 0}, {2, 2}, 4, 2 * t->depth, t->most_apart};
    return within_room(t, s);
}

// `flags` are those of all the belts of A, and of B.
SHARED_FN struct scheme apart_scheme(const struct rules *t, const uint32_t flags[2]) {
    struct scheme s = {false, false, {0, 0}, {1, 1}, 1, t->depth, t->most_apart};
    UNROLL for (int side = 0; side < 2; side++) {
        const uint32_t present = flags[side] & (HAS_REAL_PART | HAS_IMAGINARY_PART);
        s.first_part[side] = (int8_t)(present == HAS_IMAGINARY_PART);
        s.part_count[side] = (int8_t)(present == (HAS_REAL_PART | HAS_IMAGINARY_PART) ? 2 : 1);
        s.products *= s.part_count[side];
    }
    return within_room(t, s);
}

// What the scan's tables call a line: one part of it, or both together.
enum { BOTH_PARTS = 2, COMPLEX_READINGS = 3 };

SHARED_FN int reading_of(bool shares_scale, int part) { return shares_scale ? BOTH_PARTS : part; }

// Apart, the part of a side that product number `product` takes, counted from the side's first.
SHARED_FN int component_of(const struct scheme *s, int side, int product) {
    return (side ? product >> (s->part_count[0] - 1) : product) & (s->part_count[side] - 1);
}

SHARED_FN int part_of_component(const struct scheme *s, int side, int product) {
    return (side ? s->first_part[1] : s->first_part[0]) + component_of(s, side, product);
}

#endif
