// The one description of a call, and of what became of it. The host and the kernels read the same structs.
#ifndef SUNZI_PTX_BASE_PRODUCT_H
#define SUNZI_PTX_BASE_PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

enum sunzi_triangle { SUNZI_FULL, SUNZI_LOWER, SUNZI_UPPER };

// What stands in the triangle that a square operand does not store. That triangle's memory is never read.
enum sunzi_structure {
    SUNZI_GENERAL,         // everything is stored
    SUNZI_SYMMETRIC,       // the mirror image
    SUNZI_HERMITIAN,       // its conjugate; the diagonal's imaginary part is zero, whatever is stored
    SUNZI_TRIANGULAR,      // zeros
    SUNZI_UNIT_TRIANGULAR, // zeros; the diagonal is 1, whatever is stored
};

// A view of the caller's memory. Entry (i, j) of batch member t is element
// `offset + t * batch_stride + i * row_stride + j * column_stride` of `data`. An element is a double, or two in a
// complex product. Strides may be zero or negative. ptx/base/view.h reads views, and makes others from them.
struct sunzi_matrix {
    const void *data;
    int64_t row_stride, column_stride, batch_stride;
    int64_t offset;
    bool indirect; // `data` is a device array of one pointer a member, and `batch_stride` is unused
    // The rest is read for A and B only. At most one of the two has a structure.
    bool conjugate;
    uint8_t structure; // an enum sunzi_structure
    uint8_t stored;    // with a structure: SUNZI_LOWER if that is where i >= j, or SUNZI_UPPER
};

// A matrix that knows its size and its type, or a batch of them.
struct sunzi_view {
    struct sunzi_matrix at;
    int64_t rows, columns, members;
    bool is_complex;
};

// LAPACK's record of LU's swaps: for each member, and each of `count` steps, the row that was swapped in, from 1.
struct sunzi_pivots {
    void *rows; // null for no pivoting
    int64_t count;
    bool is_wide; // of int64_t, and not int32_t
};

struct sunzi_scalar {
    double value[2];    // real and imaginary part, used when `device` is null
    const void *device; // read in stream order
    bool is_real;       // one double even in a complex product, as HERK's scalars are
    bool conjugate;
};

enum { SUNZI_CUSHIONED_SIDE = 64 };

// D = alpha A B + beta C + bias for each batch member, where A is m x k and B is k x n. A transpose is a swap of
// strides. For plain GEMM, `d` equals `c`. Every size is at least 1.
struct sunzi_product {
    int64_t m, n, k, batch;
    struct sunzi_matrix a, b, c, d;
    struct sunzi_matrix bias; // absent when `data` is null; a zero stride repeats a vector
    // Absent likewise. A real number for each square of D whose side is SUNZI_CUSHIONED_SIDE. The error of an entry of
    // A B may be measured against its square's, where that is greater than the sum of its own terms' magnitudes.
    struct sunzi_matrix cushions;
    struct sunzi_scalar alpha, beta;
    enum sunzi_triangle triangle; // the part of C that is read and of D that is written, diagonal included
    bool is_complex;
    bool hermitian; // the imaginary part of C's diagonal is ignored, and that of D's is set to zero
};

// How a product is computed.
enum sunzi_method {
    SUNZI_BEST_METHOD, // the faster of the next two, by the cost model
    SUNZI_BY_RESIDUES, // with one scale for each row and column, through the Chinese Remainder Theorem
    SUNZI_BY_DIGITS,   // with scales local to each step of k, in one launch
    SUNZI_IN_FP64,     // by the card's own arithmetic
};

enum sunzi_stage {
    SUNZI_STAGE_SCAN,
    SUNZI_STAGE_CERTIFY,
    SUNZI_STAGE_SPLIT,
    SUNZI_STAGE_MULTIPLY,
    SUNZI_STAGE_RECONSTRUCT,
    SUNZI_STAGE_FP64,
    SUNZI_STAGE_PANEL,
    SUNZI_STAGE_MOVE,
    SUNZI_STAGE_VERIFY,
    // An eigenproblem's, each with the products in it.
    SUNZI_STAGE_BAND,
    SUNZI_STAGE_CHASE,
    SUNZI_STAGE_CONQUER,
    SUNZI_STAGE_BACK,
    SUNZI_STAGE_CHECK,
    SUNZI_STAGES
};

// What the GPU chose for one call, and how long it took. The figures add up over the call's products and, in a graph,
// over its replays.
struct sunzi_outcome {
    uint64_t runs;                       // that have finished
    uint64_t terms, fp64_terms;          // real or complex multiply-adds: all of them, and those done in FP64
    uint64_t local_terms, skipped_terms; // those emulated with local scaling, and those skipped as zero or too small
    int64_t stage_ns[SUNZI_STAGES];
    double error;   // a product's largest sampled error, or a system's residual (docs/log.md); negative if not verified
    int32_t moduli; // the most that any product took; 0 when no tile was emulated
};

// An outcome in host memory, which the host may read while the GPU adds to it.
struct sunzi_slate {
    uint64_t version; // odd while the GPU writes
    struct sunzi_outcome outcome;
};

#endif
