// Prints constants.h, the tables that tables.h describes. Runs at build time.
#include <stdio.h>
#include <stdlib.h>

#include "ptx/math/tables.h"

struct big {
    uint32_t limb[MOST_LIMBS]; // 16 bits each
};

struct family {
    int count, value[MOST_MODULI], root[MOST_MODULI];
};

static struct big times(struct big x, uint32_t factor) {
    uint32_t carry = 0;
    for (int i = 0; i < MOST_LIMBS; i++) {
        carry += x.limb[i] * factor;
        x.limb[i] = carry & 0xffff;
        carry >>= 16;
    }
    return x;
}

static struct big shifted(struct big x, int by) {
    while (by--) x = times(x, 2);
    return x;
}

static double approximate(struct big x) {
    double sum = 0;
    for (int i = MOST_LIMBS - 1; i >= 0; i--) sum = sum * 65536 + x.limb[i];
    return sum;
}

static int gcd(int a, int b) {
    while (b) {
        int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static int inverse(int x, int p) {
    int y = 1;
    while (x * y % p != 1) y++;
    return y;
}

static int root_of_minus_one(int p) {
    for (int s = 1; s < p; s++)
        if (s * s % p == p - 1) return s;
    return 0;
}

// The largest pairwise coprime numbers from 256 down. Complex products divide by 2, so theirs are odd.
static struct family choose(bool is_complex) {
    struct family f = {0};
    for (int p = 256; f.count < most_moduli(is_complex); p--) {
        bool usable = !is_complex || (p % 2 && root_of_minus_one(p));
        for (int i = 0; i < f.count; i++) usable = usable && gcd(p, f.value[i]) == 1;
        if (!usable) continue;
        f.root[f.count] = is_complex ? root_of_minus_one(p) : 0;
        f.value[f.count++] = p;
    }
    return f;
}

static struct big product_without(const struct family *f, int count, int left_out) {
    struct big x = {{1}};
    for (int i = 0; i < count; i++) x = times(x, i == left_out ? 1 : f->value[i]);
    return x;
}

// Signed bytes congruent to `factor` times 256^(offset + j).
static void print_weights(int p, int factor, int offset) {
    uint64_t bytes = 0;
    for (int j = 0, power = factor % p; j < offset + 8; j++, power = power * 256 % p)
        bytes = bytes >> 8 | (uint64_t)(uint8_t)(2 * power < p ? power : power - p) << 56;
    printf("{%#x, %#x}, ", (uint32_t)bytes, (uint32_t)(bytes >> 32));
}

static void print_window(const struct family *f, int index, int offset) {
    printf("{{");
    print_weights(f->value[index], 1, offset);
    print_weights(f->value[index], f->root[index], offset);
    printf("}}");
}

static void print_moduli(const struct family *f) {
    for (int i = 0; i < f->count; i++) {
        const int p = f->value[i];
        const float nearest = 1 / (float)p;
        const float reciprocal = (double)nearest * p < 1 ? nextafterf(nearest, 1) : nearest;
        printf("{%d, %d, %aF, %d, ", p, p, reciprocal, ceil_div(LARGEST_FOLDED, p) * p);
        print_window(f, i, 0);
        printf(", ");
        print_weights(p, p - f->root[i], 0);
        puts("},");
    }
}

static void print_windows(const struct family *f) {
    for (int i = 0; i < f->count; i++) {
        puts("{");
        for (int offset = 0; offset < MOST_OFFSETS; offset++) print_window(f, i, offset), puts(",");
        puts("},");
    }
}

static int scale_below(double x) { return (ilogb(x) - 1) * OCTAVE + (int)ldexp(x, 16 - ilogb(x)); }

static void print_ranges(const struct family *f) {
    for (int count = 0; count <= f->count; count++) {
        double product = approximate(product_without(f, count, -1)) / 2 * (255.0 / 256);
        printf("{%d, %d},\n", scale_below(product), scale_below(sqrt(product)));
    }
}

// The number that is 1 / divisor modulo a plane's modulus and 0 modulo the others. The real part of a complex product
// is (u + v) / 2 and the imaginary part (u - v) / (2 root), so the weights take those divisions and that sign on.
static struct big weight(const struct family *f, int count, int plane, int part) {
    const bool paired = f->root[0];
    if (!count || (part && !paired)) return (struct big){{0}};
    const int index = plane % count;
    const int p = f->value[index];
    const int root = plane < count ? f->root[index] : p - f->root[index];
    int rest = !paired ? 1 : part ? 2 * root % p : 2;
    for (int i = 0; i < count; i++) rest = i == index ? rest : rest * f->value[i] % p;
    return times(product_without(f, count, index), inverse(rest, p));
}

static void print_limbs(struct big x) {
    printf("{");
    for (int i = 0; i < MOST_LIMBS; i++) printf("%#x, ", x.limb[i]);
    puts("},");
}

// Its class and its shift.
static struct basis basis_for(const struct family *f, int count) {
    const int bits = ilogb(approximate(product_without(f, count, -1))) + 1;
#define IF_IT_HOLDS(LIMBS, MOST)                                                                                       \
    if (bits <= 16 * (LIMBS) && count <= (MOST))                                                                       \
        return (struct basis){.limbs = (LIMBS), .most_moduli = (MOST), .shift = 16 * (LIMBS)-bits};
    LIMB_CLASSES(IF_IT_HOLDS)
    abort();
}

static void print_bases(const struct family *f) {
    for (int count = 0; count <= f->count; count++) {
        const struct basis b = basis_for(f, count);
        const struct big product = shifted(product_without(f, count, -1), b.shift);
        const long reciprocal = lround(ldexp(0x1p46, 16 * (b.limbs - 1)) / approximate(product));
        printf("{%d, %d, %d, %#lx,\n", b.limbs, b.most_moduli, b.shift, reciprocal);
        print_limbs(product);
        puts("},");
    }
}

static void print_crt_weights(const struct family *f) {
    for (int count = 0; count <= f->count; count++) {
        const int shift = basis_for(f, count).shift;
        const int planes = max_int(f->root[0] ? 2 * count : count, 1); // C has no empty initialiser
        puts("{");
        for (int part = 0; part < 2; part++) {
            puts("{{");
            for (int plane = 0; plane < planes; plane++) print_limbs(shifted(weight(f, count, plane, part), shift));
            puts("}},");
        }
        puts("},");
    }
}

static void print_table(const char *declaration, void (*print)(const struct family *)) {
    printf("%s = {\n", declaration);
    for (int kind = 0; kind < 2; kind++) {
        struct family f = choose(kind);
        puts("{");
        print(&f);
        puts("},");
    }
    puts("};");
}

// nvcc keeps a table in every image that declares it, so a kernel must ask for a large one.
static void print_large_table(const char *name, const char *declaration, void (*print)(const struct family *)) {
    printf("#if !defined __CUDACC__ || defined WITH_%s\n", name);
    print_table(declaration, print);
    puts("#endif");
}

int main(void) {
    puts("#pragma once\n#include \"ptx/math/tables.h\"");
    print_table("SMALL_TABLE struct modulus MODULI[2][MOST_MODULI]", print_moduli);
    print_table("SMALL_TABLE struct range RANGES[2][MOST_MODULI + 1]", print_ranges);
    print_table("SMALL_TABLE struct basis BASES[2][MOST_MODULI + 1]", print_bases);
    print_large_table("WEIGHTS", "LARGE_TABLE struct weights WEIGHTS[2][MOST_MODULI + 1][2]", print_crt_weights);
    print_large_table("WINDOWS", "LARGE_TABLE struct window WINDOWS[2][MOST_MODULI][MOST_OFFSETS]", print_windows);
    return fflush(stdout) != 0;
}
