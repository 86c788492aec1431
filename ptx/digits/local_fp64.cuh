// A step of some patches in FP64, for when digits will not do.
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

// A step's numbers, in place of the planes. The padding spreads the four lines that half a warp reads over the banks.
template <int PARTS> struct Doubles {
    static constexpr int LINE = STEP * PARTS + MMA_DOUBLES;
    double at[2][SQUARE / PARTS][LINE];
};

static_assert(sizeof(Doubles<1>) <= sizeof LocalMemory::planes, "the doubles take the place of the planes");

// By the whole block, between two barriers.
template <int PARTS> SHARED_FN void write_doubles(const job &job, LocalMemory &memory, int step) {
    using R = Reader<PARTS, true>;
    Doubles<PARTS> &doubles = *(Doubles<PARTS> *)memory.planes;
    uint64_t bits[2][GROUP] = {};
    UNROLL for (int side = 0; side < 2; side++) Splitter<PARTS>(memory, side).reader(job).load(bits[side], step);
    bool has_huge = false;
    UNROLL for (int side = 0; side < 2; side++) {
        UNROLL for (int i = 0; i < GROUP; i += 2) {
            const bool negates =
                PARTS == 2 && job.side[side].matrix.conjugate && R::position(step, i) < job.rules.depth;
            *(double2 *)&doubles.at[side][R::line_in(0)][group_offset(PARTS, R::lane(), i)] = {
                bits_double(bits[side][i]), negated_if(negates, bits_double(bits[side][i + 1]))};
            has_huge |= could_be_huge(bits[side][i]) | could_be_huge(bits[side][i + 1]);
        }
    }
    if (has_huge) memory.is_huge = true;
}

// Carries each entry's chain of fused multiply-adds on through the step, on the FP64 tensor cores, in the patches that
// are `wanted`. In a complex patch, the fragment's upper rows make the real parts and its lower rows the imaginary
// ones.
template <int PARTS> SHARED_FN void add_chains(Entries<PARTS> (&sums)[PATCHES], const job &job,
                                               const LocalMemory &memory, int step, uint32_t wanted) {
    constexpr int FRAGMENTS = PATCH_FRAGMENTS / PARTS;
    constexpr int LINE = Doubles<PARTS>::LINE;
    constexpr int SECOND =
        PATCH / 2 * LINE; // from a line to that of the fragment's lower rows, or of the next fragment
    const Doubles<PARTS> &doubles = *(const Doubles<PARTS> *)memory.planes;
    const int group = fresh_thread() % WARP_SIZE / 4;
    const int share = fresh_thread() % 4;
    const double *upper = &doubles.at[0][patch_row() / PARTS + group][share];
    const double *lower = PARTS == 1 ? upper + SECOND : upper - share + (share ^ 1);
    const double *columns = &doubles.at[1][patch_column(0) / PARTS + group][share];
    constexpr int NEXT_PATCH = 2 * PATCH / PARTS * LINE;
    double d[PATCHES][FRAGMENTS][MMA_SUMS];
    UNROLL for (int e = 0; e < PATCHES * FRAGMENTS * MMA_SUMS; e++) {
        d[e % PATCHES][e / PATCHES / MMA_SUMS][e / PATCHES % MMA_SUMS] = sums[e % PATCHES].of_fragment(e / PATCHES);
    }
#pragma unroll 4
    for (int at = 0; at < positions_in_step(&job.rules, step) * PARTS; at += MMA_DOUBLES) {
        const double a[2] = {negated_if(share % PARTS, upper[at]), lower[at]};
        UNROLL for (int patch = 0; patch < PATCHES; patch++) {
            if (!(wanted >> patch & 1)) continue;
            UNROLL for (int j = 0; j < FRAGMENTS; j++)
                mma(d[patch][j], a, columns[patch * NEXT_PATCH + j * SECOND + at]);
        }
    }
    UNROLL for (int e = 0; e < PATCHES * FRAGMENTS * MMA_SUMS; e++) {
        sums[e % PATCHES].of_fragment(e / PATCHES) = d[e % PATCHES][e / PATCHES / MMA_SUMS][e / PATCHES % MMA_SUMS];
    }
}

// By the whole block, for the patches that the verdict leaves to FP64.
template <int PARTS> SHARED_FN void add_in_fp64(Entries<PARTS> (&sums)[PATCHES], const job &job, LocalMemory &memory,
                                                int step, uint32_t verdict) {
    const uint32_t wanted = patches_at(verdict, FP64_LEVEL);
    __syncthreads();
    write_doubles<PARTS>(job, memory, step);
    __syncthreads();
    if (!wanted) return;
    if (!adds_singly(&job, memory.task.at, step)) return add_chains(sums, job, memory, step, wanted);
#pragma unroll 1
    for (int patch = 0; patch < PATCHES; patch++, rotate(sums)) {
        if (wanted >> patch & 1) add_singly(sums[0], job, memory.task.at, patch, step);
    }
}
