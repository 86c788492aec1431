// What the library would do with a call, for the commands that predict and measure.
#ifndef SUNZI_TOOLS_PREDICTION_H
#define SUNZI_TOOLS_PREDICTION_H

#include "policy/decide.h"
#include "shim/common/blas.h"
#include "shim/common/bridge.h"
#include "shim/common/lapack.h"

// Whether every size is from 1 to INT32_MAX, and they agree as the routine needs. The functions below expect that.
bool is_a_call(const struct sunzi_shape *shape);

// The routine on packed column-major matrices, with no data yet, no transpose, and lower triangles. Each stride is the
// size of that matrix, and so 0 for one that the routine lacks. A square operand is on the left, unless only n is k.
struct sunzi_arguments packed_arguments(const struct sunzi_shape *shape);

// Of packed arguments. A BLAS routine's has alpha 1 and beta 0, and points to `product`, which is filled in.
struct sunzi_request request_of(const struct sunzi_shape *shape, const struct sunzi_arguments *arguments,
                                struct sunzi_product *product);

// Of a BLAS routine's packed arguments, at addresses that must not be read.
struct sunzi_product packed_product(const struct sunzi_shape *shape);

// What the library would do with one call on well-scaled data.
struct prediction {
    bool emulate;
    enum sunzi_reason reason;
    int moduli;
    enum sunzi_method method;          // SUNZI_BEST_METHOD for TRSM and LAPACK, whose products each take their own
    double native_time, emulated_time; // predicted seconds; the second is 0 if the engine would refuse
    double forwarded_time;             // the native routine's, when Sunzi takes the cuBLAS calls within it
    size_t workspace;                  // bytes, or 0 if the engine would refuse
};

struct prediction predict_call(const struct sunzi_card *card, const struct sunzi_shape *shape);

// Prints the method as a field, with a space before it, unless the call has several.
void print_method(const struct prediction *prediction);

// The least that the stages of a GEMM call must do: INT8 operations for `multiply`, bytes moved for the others.
struct stage_work {
    double scan, split, multiply, reconstruct;
};

struct stage_work stage_work_of(const struct sunzi_shape *shape, int moduli);

// The card's ratio and rates, on one line of stdout.
void print_rates(const struct sunzi_card *card);

#endif
