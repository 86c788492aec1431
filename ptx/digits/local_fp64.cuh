// A step of a patch in FP64, for when digits will not do.
#pragma once

#include "ptx/digits/local_entries.cuh"

template <int PARTS> SHARED_FN void add_singly(Entries<PARTS> &sums, const job &job, square at, int patch, int step) {
    using E = Entries<PARTS>;
    const sunzi_matrix &a = job.side[0].matrix;
    const sunzi_matrix &b = job.side[1].matrix;
    double *a_start = member_of(&a, PARTS, at.member);
    double *b_start = member_of(&b, PARTS, at.member);
#pragma unroll 1
    for (int position = step * STEP; position < min((step + 1) * STEP, job.rules.depth); position++) {
        value x[E::ROWS];
        UNROLL for (int i = 0; i < E::ROWS; i++) {
            x[i] = read_operand(&a, PARTS, a_start, min(E::row(at, i), job.side[0].count - 1), position);
        }
        UNROLL for (int j = 0; j < E::COLUMNS; j++) {
            const int column = min(E::column(at, patch, j), job.side[1].count - 1);
            const value y = read_operand(&b, PARTS, b_start, column, position);
            UNROLL for (int i = 0; i < E::ROWS; i++) {
                if (is_term(&job, E::row(at, i), column, position))
                    sums.at[i][j] = add_product(PARTS, sums.at[i][j], y, x[i]);
            }
        }
    }
}

// A line's entries in a step that does not cross its operand's diagonal, and so is all stored or all mirrored.
template <int PARTS> struct StepOfLine {
    const double *first;
    int64_t stride; // in doubles
    bool conjugate;

    __device__ StepOfLine(const job &job, square at, int side, int line_in_square, int step) {
        const sunzi_matrix &x = job.side[side].matrix;
        const int line = min(at.first[side] + line_in_square, job.side[side].count - 1);
        const int position = step * STEP;
        const bool mirrored = x.structure && !in_triangle(x.stored, at.first[side], position);
        first = entry_of(&x, PARTS, member_of(&x, PARTS, at.member), mirrored ? position : line,
                         mirrored ? line : position);
        stride = (mirrored ? x.row_stride : x.column_stride) * PARTS;
        conjugate = x.conjugate != (mirrored && x.structure == SUNZI_HERMITIAN);
    }

    // Zero unless the position `exists`.
    __device__ double read(int position, int part, bool exists) const {
        const double x = exists ? first[position * stride + part] : 0;
        return negated_if(PARTS == 2 && part && conjugate && exists, x);
    }
};

// Carries each entry's chain of fused multiply-adds on through the step, on the FP64 tensor cores. In a complex patch,
// the fragment's upper rows make the real parts and its lower rows the imaginary ones.
template <int PARTS> SHARED_FN void add_in_fp64(Entries<PARTS> &sums, const job &job, square at, int patch, int step) {
    constexpr int FRAGMENTS = PATCH_FRAGMENTS / PARTS;
    constexpr int POSITIONS = MMA_DOUBLES / PARTS; // of an mma
    constexpr int AT_ONCE = 4;                     // mmas, whose loads go out together
    if (adds_singly(&job, at, step)) return add_singly(sums, job, at, patch, step);
    const int group = fresh_thread() % WARP_SIZE / 4;
    const int share = fresh_thread() % 4;
    const int part = share % PARTS;
    const auto line = [&](int side, int first) {
        return StepOfLine<PARTS>(job, at, side, first / PARTS + group, step);
    };
    constexpr int SECOND = PARTS == 1 ? PATCH / 2 : 0; // a complex patch takes both parts of one line
    const StepOfLine<PARTS> rows[2] = {line(0, patch_row()), line(0, patch_row() + SECOND)};
    const StepOfLine<PARTS> columns[2] = {line(1, patch_column(patch)), line(1, patch_column(patch) + SECOND)};
    const int end = positions_in_step(&job.rules, step);
    double d[FRAGMENTS][MMA_SUMS];
    UNROLL for (int e = 0; e < FRAGMENTS * MMA_SUMS; e++) d[e / MMA_SUMS][e % MMA_SUMS] = sums.of_fragment(e);
#pragma unroll 1
    for (int first = 0; first < end; first += AT_ONCE * POSITIONS) {
        double a[AT_ONCE][2];
        double b[AT_ONCE][FRAGMENTS];
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            const int position = first + i * POSITIONS + share / PARTS;
            a[i][0] = negated_if(part, rows[0].read(position, part, position < end));
            a[i][1] = rows[1].read(position, PARTS - 1 - part, position < end);
            UNROLL for (int j = 0; j < FRAGMENTS; j++) b[i][j] = columns[j].read(position, part, position < end);
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            UNROLL for (int j = 0; j < FRAGMENTS; j++) {
                if (first + i * POSITIONS < end) mma(d[j], a[i], b[i][j]);
            }
        }
    }
    UNROLL for (int e = 0; e < FRAGMENTS * MMA_SUMS; e++) sums.of_fragment(e) = d[e / MMA_SUMS][e % MMA_SUMS];
}
