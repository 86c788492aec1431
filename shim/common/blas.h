// Turns the arguments of a BLAS routine into a product over views. This is pure and knows no library, so the
// `sunzi` command describes its calls with it too.
#ifndef SUNZI_SHIM_COMMON_BLAS_H
#define SUNZI_SHIM_COMMON_BLAS_H

#include "emu/engine.h"
#include "policy/routine.h"
#include "shim/common/signatures.h"

struct sunzi_blas {
    enum sunzi_routine routine;
    const struct sunzi_arguments *arguments;
    int64_t batch;
    bool is_complex;
    bool indirect; // the matrices are arrays of pointers
    bool letters;  // the enums are BLAS's letters, and not cuBLAS's numbers
};

// Fills in a zeroed product, but for the scalars' values. False if an enum, a leading dimension or an increment is not
// valid; the sizes and the type are filled in even then. Negative sizes and null pointers are left to the caller.
bool sunzi_describe_blas(const struct sunzi_blas *blas, struct sunzi_product *product);

enum sunzi_operation sunzi_operation_of(enum sunzi_routine routine);

#endif
