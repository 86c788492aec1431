// Turns the arguments of a LAPACK routine into a request on a system of views. Like blas.h, this is pure and knows no
// library.
#ifndef SUNZI_SHIM_COMMON_LAPACK_H
#define SUNZI_SHIM_COMMON_LAPACK_H

#include "emu/engine.h"
#include "policy/routine.h"
#include "shim/common/signatures.h"

struct sunzi_lapack {
    enum sunzi_routine routine;
    const struct sunzi_arguments *arguments;
    int64_t batch;
    bool is_complex;
    bool indirect;    // the matrices are arrays of pointers
    bool letters;     // the enums are LAPACK's letters, and not cuBLAS's numbers
    bool wide_pivots; // of int64_t
};

struct sunzi_lapack_call {
    struct sunzi_shape shape;
    struct sunzi_system system; // a view that the routine lacks has no members
};

// False if LAPACK would refuse an enum, a size or a leading dimension; the shape is filled in even then. Sizes of 0,
// pointers and the workspace are left to the caller.
bool sunzi_describe_lapack(const struct sunzi_lapack *lapack, struct sunzi_lapack_call *call);

struct sunzi_request sunzi_lapack_request(const struct sunzi_lapack_call *call);

#endif
