// Kinds of matrix that trouble a fixed-point product.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/engine/problem.h"

// Knuth's MMIX generator, with its weak low bits folded under the high ones.
uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t x = (*state ^ *state >> 29) * 0xd1342543de82ef95U;
    return x ^ x >> 32;
}

int random_below(uint64_t *state, int below) { return (int)(next_random(state) % (uint64_t)below); }

static double uniform(const struct spot *s) { return (double)((next_random(s->random) >> 11) + 1) * 0x1p-53; }
static double sign(const struct spot *s) { return random_below(s->random, 2) ? 1 : -1; }

static double normal(const struct spot *s) {
    const double radius = sqrt(-2 * log(uniform(s)));
    return radius * cos(2 * M_PI * uniform(s));
}

// From -span to span, and the same whenever the key is.
static int exponent_for(int key, int span) {
    uint64_t state = (uint64_t)key;
    return random_below(&state, 2 * span + 1) - span;
}

static int opposed(const struct spot *s, int exponent) { return s->side ? -exponent : exponent; }
static int row_of(const struct spot *s) { return s->side ? s->position : s->line; }
static int column_of(const struct spot *s) { return s->side ? s->line : s->position; }
static double integer(const struct spot *s) { return random_below(s->random, 201) - 100; }

static double spread(const struct spot *s, double sigma) {
    const double scale = exp(sigma * normal(s));
    return scale * sign(s);
}

static double level(const struct spot *s) {
    const double size = 1 + uniform(s);
    return size * sign(s);
}

static double heavy_tails(const struct spot *s) { return spread(s, 2); }
static double wild_tails(const struct spot *s) { return spread(s, 6); }
static double constant(const struct spot *s) { return s->side ? 0.1 : 1.0 / 3; }
static double scaled_lines(const struct spot *s) { return ldexp(normal(s), exponent_for(2 * s->line + s->side, 450)); }
static double graded(const struct spot *s) { return ldexp(normal(s), opposed(s, exponent_for(s->position, 200))); }
static double graded_twice(const struct spot *s) { return ldexp(graded(s), exponent_for(2 * s->line + s->side, 200)); }
static double graded_gaps(const struct spot *s) { return s->position % 5 == s->side ? 0 : graded(s); }
static double triangular(const struct spot *s) { return row_of(s) >= column_of(s) ? normal(s) : 0; }
static double decaying(const struct spot *s) { return normal(s) * exp(-abs(s->line - s->position) / 2.0); }
static double sparse(const struct spot *s) { return random_below(s->random, 30) ? 0 : normal(s); }
static double identity(const struct spot *s) { return s->side ? spread(s, 3) : s->line == s->position; }
static double zero_lines(const struct spot *s) { return s->line % 3 ? normal(s) : 0; }
static double spike(const struct spot *s) { return s->position == s->line + s->side ? 1e12 : normal(s); }
static double subnormal(const struct spot *s) { return ldexp(normal(s), s->side ? 950 : -1050); }
static double underflowing(const struct spot *s) { return ldexp(normal(s), -520 - s->line); }
static double near_overflow(const struct spot *s) {
    return s->side ? ldexp(normal(s), -900) : level(s) * (DBL_MAX / 2);
}
static double overflowing(const struct spot *s) { return ldexp(normal(s), s->line == 3 ? 512 : 500); }
static double alternating(const struct spot *s) { return level(s) / (s->position % 2 == s->side ? 8 : 1); }

// Few values, which round alike. A's lines sum to about zero and B has one sign, so FP64 itself is at its best.
static double centred_flags(const struct spot *s) { return s->side ? uniform(s) : (uniform(s) < 0.3) - 0.3; }
static double some_flags(const struct spot *s) { return s->line == 5 || s->side ? centred_flags(s) : normal(s); }
static double cosines(const struct spot *s) {
    return cos(2 * M_PI * (s->line * 10 * s->position % s->depth) / s->depth);
}

// Entries that share their low bits, which are the mean's.
static double centred_floats(const struct spot *s) {
    return s->side ? uniform(s) : (float)normal(s) - 0.0003 * exponent_for(s->line, 100);
}

// One part far smaller than the other, or absent.
static double complex_step(const struct spot *s) { return normal(s) * (!s->part ? 1 : s->side ? 0 : 1e-20); }
static double lopsided(const struct spot *s) { return normal(s) * (!s->part ? 1 : s->side ? 1e-30 : 1e-12); }
static double a_bit_lopsided(const struct spot *s) { return normal(s) * (s->part ? 0.003 : 1); }
static double one_lopsided(const struct spot *s) { return normal(s) * (s->part && s->side ? 1e-25 : 1); }
static double mixed_lopsided(const struct spot *s) { return normal(s) * (s->part == s->line % 2 ? 1e-18 : 1); }
static double real_only(const struct spot *s) { return s->part ? 0 : normal(s); }
static double imaginary_a(const struct spot *s) { return s->side || s->part ? normal(s) : 0; }

// Lopsided entries in lines that are not.
static double checkered(const struct spot *s) { return normal(s) * (s->part == s->position % 2 ? 1e-15 : 1); }

// A Green's function's argument: a real matrix, plus i eta on the diagonal.
static double shifted_real(const struct spot *s) { return !s->part ? normal(s) : s->line == s->position ? 1e-9 : 0; }

static double nonfinite(const struct spot *s) {
    if (s->line % 200 > 2 || s->position != s->line % s->depth) return normal(s);
    return s->line % 200 == 0 ? NAN : s->line % 200 == 1 ? INFINITY : -INFINITY;
}

static double near_identity(const struct spot *s) { return (s->line == s->position && !s->part) + 1e-9 * normal(s); }
static double stencil(const struct spot *s) { return normal(s) * (abs(s->line - s->position) <= 2 ? 1 : 1e-12); }

static double periodic(const struct spot *s) {
    const int distance = abs(s->line - s->position) % s->depth;
    return normal(s) * exp(-2.0 * (distance < s->depth - distance ? distance : s->depth - distance));
}

// On a lattice 64 sites wide.
static double lattice(const struct spot *s) {
    const int rows_apart = s->line / 64 - s->position / 64;
    return normal(s) * exp(-1.5 * hypot(rows_apart, s->line % 64 - s->position % 64));
}

static double block_sparse(const struct spot *s) {
    return (s->line / 256 + s->position / 128) % 3 == 1 ? 0 : normal(s);
}

// Among them a line that is all NaN, and one that is all Inf.
static double scattered_nans(const struct spot *s) {
    if (s->line == 7 || (s->line == 300 && !s->side)) return s->line == 7 ? NAN : INFINITY;
    const int draw = random_below(s->random, 20 * s->depth);
    return draw > 2 ? normal(s) : draw == 0 ? NAN : draw == 1 ? INFINITY : -INFINITY;
}

// The next two follow Demmel et al., "How to grade the accuracy of the BLAS". Each line is large only where its partner
// is zero, so the product rests on the small entries.
static double complementary(const struct spot *s) {
    const int third = (s->position + s->line) % 3;
    return third == 2 ? ldexp(normal(s), -40) : third == s->side ? normal(s) : 0;
}

// Every line is a rotation of one graded vector, so no scaling along k helps, and the diagonal needs all of the span.
static double rotated(const struct spot *s) {
    return ldexp(1 + uniform(s), opposed(s, (s->position + s->line) % s->depth * 120 / s->depth - 60));
}

static double place_of(int index) { return exponent_for(index, 1000) / 2000.0; }

// As in a molecule with symmetry, an entry between two of four classes is rounding noise.
static double zero_by_symmetry(const struct spot *s) {
    const bool is_allowed = (exponent_for(s->line, 1000) - exponent_for(s->position, 1000)) % 4 == 0;
    return normal(s) * (is_allowed ? 1 : 1e-17);
}

// Points on a line, in no order.
static double unsorted_kernel(const struct spot *s) {
    return exp(-120 * fabs(place_of(s->line) - place_of(s->position)));
}

double hopeless_above_steep(const struct spot *s) {
    enum { BELT = 128 };
    if (s->part && s->parameter) return 0;
    if (s->side || s->line < BELT) return ldexp(level(s), s->position % 2 == s->line % 2 ? -200 : 0);
    return ldexp(level(s), s->position % 2 ? -200 : 0);
}

// clang-format off
#define FAMILY(name) {#name, name}
const struct family FAMILIES[] = {
    FAMILY(normal), FAMILY(uniform), FAMILY(integer), FAMILY(constant), FAMILY(heavy_tails), FAMILY(wild_tails),
    FAMILY(scaled_lines), FAMILY(graded), FAMILY(graded_twice), FAMILY(graded_gaps), FAMILY(triangular),
    FAMILY(decaying), FAMILY(sparse), FAMILY(identity), FAMILY(zero_lines), FAMILY(spike), FAMILY(subnormal),
    FAMILY(underflowing), FAMILY(near_overflow), FAMILY(overflowing), FAMILY(alternating), FAMILY(nonfinite),
    FAMILY(complementary), FAMILY(rotated), FAMILY(centred_flags), FAMILY(some_flags), FAMILY(cosines),
    FAMILY(centred_floats), FAMILY(complex_step), FAMILY(lopsided), FAMILY(a_bit_lopsided), FAMILY(one_lopsided),
    FAMILY(mixed_lopsided), FAMILY(real_only), FAMILY(imaginary_a), FAMILY(checkered), FAMILY(shifted_real),
    FAMILY(near_identity), FAMILY(stencil), FAMILY(periodic), FAMILY(block_sparse), FAMILY(scattered_nans),
    FAMILY(lattice), FAMILY(zero_by_symmetry), FAMILY(unsorted_kernel),
    {NULL, NULL}};
// clang-format on

const struct family *family_named(const char *name) {
    for (const struct family *family = FAMILIES; family->name; family++)
        if (!strcmp(family->name, name)) return family;
    abort();
}
