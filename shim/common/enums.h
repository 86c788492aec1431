// The enums of BLAS and LAPACK, which come as cuBLAS's numbers or as letters.
#ifndef SUNZI_SHIM_COMMON_ENUMS_H
#define SUNZI_SHIM_COMMON_ENUMS_H

#include "ptx/base/product.h"

// cuBLAS's numbers, which are also the places of the letters in the strings below.
enum { OP_N, OP_T, OP_C };
enum { LOWER, UPPER };
enum { LEFT, RIGHT };
enum { NON_UNIT, UNIT };
enum { NOT_VALID = -1 };
// cuSOLVER's, likewise. Its ranges are numbered from FIRST_RANGE.
enum { NO_VECTORS, WITH_VECTORS };
enum { RANGE_ALL, RANGE_BY_INDEX, RANGE_BY_VALUE, FIRST_RANGE = 1001 };
// GESVD's jobs, which are letters in every library.
enum { JOB_NONE, JOB_ALL, JOB_THIN, JOB_OVERWRITE };

static inline int decode(bool is_letter, int64_t value, const char *letters) {
    for (int i = 0; letters[i]; i++)
        if (is_letter ? value == letters[i] || value == letters[i] - 'A' + 'a' : value == i) return i;
    return NOT_VALID;
}

static inline int decode_op(bool is_letter, int64_t value) { return decode(is_letter, value, "NTC"); }
static inline int decode_side(bool is_letter, int64_t value) { return decode(is_letter, value, "LR"); }
static inline int decode_diagonal(bool is_letter, int64_t value) { return decode(is_letter, value, "NU"); }
static inline int decode_vectors(bool is_letter, int64_t value) { return decode(is_letter, value, "NV"); }
static inline int decode_job(int64_t letter) { return decode(true, letter, "NASO"); }

static inline int decode_range(bool is_letter, int64_t value) {
    return decode(is_letter, is_letter ? value : value - FIRST_RANGE, "AIV");
}

// SUNZI_FULL if the value is not valid.
static inline enum sunzi_triangle decode_triangle(bool is_letter, int64_t value) {
    const int uplo = decode(is_letter, value, "LU");
    if (uplo == NOT_VALID) return SUNZI_FULL;
    return uplo == LOWER ? SUNZI_LOWER : SUNZI_UPPER;
}

#endif
