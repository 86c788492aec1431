// One intercepted call, and the functions that turn its arguments into a request for the engine.
#ifndef SUNZI_SHIM_CALL_H
#define SUNZI_SHIM_CALL_H

#include "emu/engine.h"
#include "policy/reason.h"
#include "shim/common/lapack.h"
#include "shim/loader.h"

struct sunzi_call {
    enum sunzi_entry_id id;
    const struct sunzi_library *library;
    const struct sunzi_arguments *arguments;
    union {
        struct sunzi_product product; // of a grouped batch, the heaviest group's
        struct sunzi_lapack_call lapack;
    };
    struct sunzi_findings findings; // of a spectral routine that the engine has run
    struct sunzi_product *groups;   // null, or those of a grouped batch that have work; the call's owner frees them
    int group_count;
    double other_flops; // of the groups but the heaviest
    enum sunzi_reason reason;
    void *stream;
    int sm_target;
    bool device_scalars;
};

enum sunzi_description {
    SUNZI_FOREIGN,   // not in double precision, and so none of our business
    SUNZI_RULED_OUT, // `reason` says why; only the shape is known
    SUNZI_DESCRIBED, // but for the scalars and the stream
};

// Checks the arguments as the library would and fills in the product or the system. This runs on every call, so it
// leaves the handle alone.
enum sunzi_description sunzi_describe_call(struct sunzi_call *call);

// Adds the scalars and the stream, from the handle. False, with the reason, if the call must be forwarded untouched.
bool sunzi_complete(struct sunzi_call *call);

struct sunzi_shape sunzi_shape_of(const struct sunzi_call *call);

// The result points into `call`.
struct sunzi_request sunzi_request_of(const struct sunzi_call *call);

// Whether the call is a batch of GEMVs on one matrix, described as one GEMM.
static inline bool sunzi_is_merged(const struct sunzi_call *call) {
    return sunzi_entries[call->id].routine == SUNZI_ROUTINE_GEMV && call->product.n > 1;
}

// Runs a merged call as one native GEMM. False, with nothing done, if no GEMM has its strides.
bool sunzi_run_as_gemm(const struct sunzi_call *call);

// Whether the call is in double or double complex precision, and which.
bool sunzi_is_fp64(const struct sunzi_entry *entry, const struct sunzi_arguments *arguments, bool *is_complex);

// Shared by the describers of each style.

enum sunzi_description sunzi_describe_matmul(struct sunzi_call *call);
enum sunzi_description sunzi_describe_groups(struct sunzi_call *call, bool is_complex);
enum sunzi_description sunzi_complete_groups(struct sunzi_call *call);
enum sunzi_description sunzi_describe_solver(struct sunzi_call *call);
enum sunzi_description sunzi_complete_solver(struct sunzi_call *call);

// Writes what a LAPACK routine that Sunzi has computed returns on the host.
void sunzi_finish_solver(const struct sunzi_call *call);

// The sizes and the pointers of one product.
enum sunzi_description sunzi_check_product(struct sunzi_call *call, const struct sunzi_product *product);

static inline enum sunzi_description sunzi_rule_out(struct sunzi_call *call, enum sunzi_reason reason) {
    call->reason = reason;
    return SUNZI_RULED_OUT;
}

#endif
