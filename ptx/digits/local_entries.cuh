// How the local kernel's threads hold the entries of a patch.
#pragma once

#include "ptx/digits/local_split.cuh"

// A thread's entries of one patch.
template <int PARTS> struct Entries {
    static constexpr int ROWS = 2 / PARTS;
    static constexpr int COLUMNS = 4 / PARTS;
    value at[ROWS][COLUMNS];

    static __device__ int row(square s, int i) {
        return s.first[0] + patch_row() / PARTS + fresh_thread() % WARP_SIZE / 4 + 8 * i;
    }

    static __device__ int column(square s, int patch, int j) {
        return s.first[1] + patch_column(patch) / PARTS + fresh_thread() % 4 * 2 + j / 2 * 8 + j % 2;
    }

    // Adds sum number e of the fragments, which in a complex product is that of one part of A and one of B.
    __device__ void add(const sunzi_product &p, int e, double x) {
        if constexpr (PARTS == 1)
            at[e % 4 / 2][e / 4 * 2 + e % 2].re = add_doubles(at[e % 4 / 2][e / 4 * 2 + e % 2].re, x);
        else
            at[0][e % 2] = add_part_product(&p, at[0][e % 2], e % 4 / 2, e / 4, x);
    }

    // Sum number e of the FP64 fragments.
    __device__ double &of_fragment(int e) {
        if constexpr (PARTS == 1)
            return at[e % 4 / 2][e / 4 * 2 + e % 2].re;
        else
            return e / 2 ? at[0][e % 2].im : at[0][e % 2].re;
    }

    // The entries as a row of doubles.
    static constexpr int DOUBLES = ROWS * COLUMNS * PARTS;

    __device__ double &operator[](int i) {
        value &entry = at[i / PARTS / COLUMNS][i / PARTS % COLUMNS];
        return i % PARTS ? entry.im : entry.re;
    }
};

// The two patches take turns in the first place, since registers cannot be indexed.
template <int PARTS> SHARED_FN void rotate(Entries<PARTS> (&sums)[PATCHES]) {
    const Entries<PARTS> first = sums[0];
    sums[0] = sums[1];
    sums[1] = first;
}
