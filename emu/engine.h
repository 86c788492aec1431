// The engine as its callers see it. Every function is thread-safe and prints nothing. None waits for the GPU, but
// for the self-test, and in sunzi_run on an operation that looks at its data.
#ifndef SUNZI_EMU_ENGINE_H
#define SUNZI_EMU_ENGINE_H

#include <stddef.h>

#include "ptx/base/product.h"

// After any status but SUNZI_OK and SUNZI_BROKEN, the caller may still forward the call.
enum sunzi_status {
    SUNZI_OK,
    SUNZI_NO_DRIVER,     // no usable libcuda, device or context, as in the child of a fork
    SUNZI_NO_KERNEL,     // the kernels do not load in this context; sunzi_load_failure() says why
    SUNZI_CAPTURE,       // the stream is being captured, and the graph cannot take the call
    SUNZI_NO_MEMORY,     // not even the smallest parcels fit, or those that do would lose to native FP64
    SUNZI_TOO_LARGE,     // more tiles than the kernels can index
    SUNZI_DRIVER_ERROR,  // a driver call failed
    SUNZI_FAULT,         // a plan failed its own check
    SUNZI_BROKEN,        // a driver call failed after a part of what the call reads was overwritten
    SUNZI_DECLINED,      // the data did not suit, or the result failed its check; the findings say which
    SUNZI_WRONG_KERNELS, // they failed the self-test; sunzi_load_failure() says where
    SUNZI_UNTESTED,      // the self-test has not had the time or the memory to finish, and a later call will try again
};

// A card as the driver describes it. The pointers that the functions below give stay valid for good.
struct sunzi_device { // NOLINT(clang-analyzer-optin.performance.Padding): the order suits initialisers
    int ordinal;
    int sm; // 10 * major + minor
    int multiprocessors, clock_khz, memory_clock_khz, memory_bus_bits;
    int fp32_per_fp64; // the driver's ratio, which ignores FP64 tensor cores
    size_t memory;
    char name[128];
    bool lacks_pools, lacks_virtual_memory; // as some vGPUs do
};

enum { SUNZI_MAX_DEVICES = 64, SUNZI_OLDEST_SM = 75 };

// The card numbered `ordinal`, or null. Initialises the driver, but makes no context.
const struct sunzi_device *sunzi_device_at(int ordinal);

// The card that a cuBLAS call on this thread would run on, or null. Two quick driver calls after the first use.
const struct sunzi_device *sunzi_device_current(void);

// Loads the kernels as a first call would, in the card's primary context, which it makes current and keeps.
enum sunzi_status sunzi_load_kernels(const struct sunzi_device *device);

// Loads them likewise, and runs the self-test whatever the cache says. The cache gets the result. `*last_case` names
// the case at which it stopped, or is null.
enum sunzi_status sunzi_self_test(const struct sunzi_device *device, const char **last_case);

// Why the driver did not load, or most recently the kernels did not load or failed the self-test, as a clause for the
// user. Null if nothing has failed, or if the machine has no driver or no card. The text stays valid for good.
const char *sunzi_load_failure(void);

// One line each in emu/routines/operations.def. The first three are on products, and the rest on a system.
enum sunzi_operation {
    // The product. D may be the very matrix that a triangular operand multiplies, as in TRMM in place.
    SUNZI_MULTIPLY,
    // SYR2K and HER2K: the product's triangle, plus that of its transpose, which is conjugated if `hermitian`.
    SUNZI_RANK_2K,
    // TRSM. A or B is triangular, and the other is the same matrix as C and D. D becomes the X for which A X, or X B,
    // is alpha C. Beta is unused.
    SUNZI_SOLVE,
    // POTRF. The Hermitian A becomes its factor. After a bad pivot, `info` is its row and the rest is NaN.
    SUNZI_CHOLESKY,
    // POTRS. A is the triangular factor, and B becomes the solution.
    SUNZI_CHOLESKY_SOLVE,
    // POTRI. The triangular factor A becomes that triangle of the inverse. `info` names the first zero on its diagonal.
    SUNZI_CHOLESKY_INVERT,
    // TRTRI. The triangular A becomes its inverse, with the same `info`.
    SUNZI_TRIANGLE_INVERT,
    // GETRF, of an A with contiguous columns. `info` names the first pivot that is zero.
    SUNZI_LU,
    // GETRS. A holds the factors, and B becomes the X for which op(A) X = B.
    SUNZI_LU_SOLVE,
    // GETRI, out of place. B becomes the inverse. `info` names the first zero on U's diagonal.
    SUNZI_LU_INVERT,
    // GEQRF, of an A with contiguous columns.
    SUNZI_QR,
    // ORGQR. A holds as many reflectors as tau has rows, and becomes the first columns of their product Q.
    SUNZI_FORM_Q,
    // ORMQR. A holds the reflectors, and B becomes op(Q) B. For B op(Q), transpose both.
    SUNZI_APPLY_Q,
    // SYGST. The Hermitian A becomes the standard form of its `pencil` with a matrix whose Cholesky factor is B.
    SUNZI_REDUCE_PENCIL,
    // B becomes what the view A stands for, with which it shares no memory.
    SUNZI_COPY,
    // The rest look at their data. They wait for the stream, and give SUNZI_CAPTURE under capture. They write nothing
    // of the caller's until every member's result has passed its check, and then only queue the copies.
    //
    // SYEVD and SYEVDX. A is Hermitian, in either triangle, and not empty. `values` starts with the eigenvalues in
    // `range`, ascending.
    // With `wants_vectors`, A's first columns become their vectors. The rest of both stays, and `info` becomes 0.
    SUNZI_EIGEN,
    // SYGVD and SYGVDX: the same for the `pencil` of A and B. B is stored as A is, and becomes its Cholesky factor.
    SUNZI_EIGEN_PENCIL,
    // GESVD, GESVDJ, GESVDP and GESDD. A = U S V' for a general m x n A, tall or wide, with k = min(m, n) at least 1.
    // `values` becomes S's k entries, descending, `u` and `v` become U and V, and `info` becomes 0. A is only read, and
    // all of it before anything is written, so `u` or `v` may lie in its memory, as with the job 'O'. The findings'
    // `count` is k, and their `residual` is the worse of A v - s u and A' u - s v.
    SUNZI_SVD,
    SUNZI_OPERATIONS
};

static inline bool sunzi_is_on_system(enum sunzi_operation operation) { return operation >= SUNZI_CHOLESKY; }

static inline bool sunzi_looks_at_data(enum sunzi_operation operation) { return operation >= SUNZI_EIGEN; }

// Which eigenvalues are wanted. A batch takes no range by value.
struct sunzi_range {
    enum { SUNZI_ALL_VALUES, SUNZI_BY_INDEX, SUNZI_BY_VALUE } kind;
    int64_t first, count; // by index, from 0 at the lowest
    double above, up_to;  // by value: above < value <= up_to
};

// As LAPACK's `itype` numbers them. The vectors have X' B X = I in the first two, and X' B^-1 X = I in the third.
enum sunzi_pencil { SUNZI_AX_IS_LBX = 1, SUNZI_ABX_IS_LX, SUNZI_BAX_IS_LX };

// From best to worst. The last three come with SUNZI_DECLINED. An SVD also fails its check if the matrix is graded in a
// way that would cost its small values their digits.
enum sunzi_verdict { SUNZI_PASSED, SUNZI_REPAIRED, SUNZI_NOT_FINITE, SUNZI_NOT_DEFINITE, SUNZI_FAILED_CHECK };

// What an operation saw in its data: the worst over a batch.
struct sunzi_findings {
    enum sunzi_verdict verdict;
    int64_t count;                  // of the values in the range
    double residual, orthogonality; // the check's estimates for the worst vector, in u |A|_2 and in u; 0 if none
};

// What a LAPACK routine works on. All of it but `findings` is on the device, and what the routine lacks is zeros.
struct sunzi_system {
    struct sunzi_view a, b;
    struct sunzi_view tau; // a column
    struct sunzi_pivots pivots;
    bool transposes, conjugates; // op
    // One for each member where the routine can fail. Where it cannot, `info_count` of them are set to 0.
    int32_t *info;
    int64_t info_count;

    struct sunzi_view values; // a real column, with as many rows as A, or k for the SVD
    struct sunzi_range range;
    enum sunzi_pencil pencil;
    bool wants_vectors; // of an eigenproblem
    // Singular vectors, as columns, with A's type and members. `u` has m rows and `v` has n. Each has k columns (thin),
    // as many as it has rows (full), or none if it is not wanted. Any strides will do, and `conjugate` holds for what
    // is written. So for a routine that stores V', `v` is the n-row view with `row_stride` = ldvt, `column_stride` = 1
    // and, if complex, `conjugate`.
    struct sunzi_view u, v;
    // Singular values need only be accurate beside the largest, as in GESVDP and GELSD. Otherwise the small ones of a
    // matrix with graded rows or columns keep their digits too, at some cost, or the call is declined.
    bool is_normwise;
    struct sunzi_findings *findings; // null, or filled in by the time that SUNZI_OK or SUNZI_DECLINED is returned
};

// All that one call asks for.
struct sunzi_request {
    enum sunzi_operation operation;
    const struct sunzi_product *products;
    int count; // of those: 0 with a system, and more than 1 for the groups of a grouped batch
    struct sunzi_system system;
};

static inline struct sunzi_request sunzi_one_product(const struct sunzi_product *product) {
    return (struct sunzi_request){.operation = SUNZI_MULTIPLY, .products = product, .count = 1};
}

// A card as the cost model sees it.
struct sunzi_rates {
    int sm, multiprocessors;
    double fp64, int8, bandwidth; // sustained operations or bytes a second; `int8` is that of the card's best kernel
};

struct sunzi_tuning {
    // The result's bits depend on these, and on the card's rates, which choose the method.
    int precision; // bits to certify, 16 to 80
    int moduli;    // a fixed count from 2 to 48, or 0 to certify
    // The modulus count at which a large real product takes as long on this card as in FP64. It bounds the count that
    // the GPU may choose, and prices a tile in FP64 against more moduli for all.
    int break_even;
    int max_moduli;           // a further bound on that count, or 0 for the one that suits the product's size
    bool norm_bound;          // bound an entry's error by the norms of its row and column, and not by its own terms
    bool acts_large;          // for tests: take the kernels that pay only on large products, wherever they can run
    enum sunzi_method method; // SUNZI_BY_DIGITS holds only where the local path may be used

    struct sunzi_rates rates;
    size_t workspace;    // most bytes of device memory, for all of the process's calls on the card together
    bool auto_workspace; // take the least that keeps nearly all the speed, and only a share of what is free
    // If the parcels that fit the memory to be had would take longer than this, refuse. 0 never refuses.
    double native_seconds;
    int sm_target;           // the multiprocessors to fill, or 0 for all
    bool mma_only;           // use the mma.sync kernel on Hopper too
    bool verify;             // fill in the outcome's `error`
    bool verify_if_captured; // do so in any call that joins a graph, since captures of the same calls must have the
                             // same nodes
    bool needs_self_test;    // refuse the call unless the kernels have passed it
};

// Up to this break-even count, FP64 is about as fast as the local path, and needs no check.
enum { SUNZI_FAST_FP64_BREAK_EVEN = 100 };

static inline bool sunzi_has_fast_fp64(int break_even) { return break_even <= SUNZI_FAST_FP64_BREAK_EVEN; }

// Fixed counts and higher precisions are the residues' alone, and Turing has no room for the planes of digits.
static inline bool sunzi_may_use_digits(const struct sunzi_tuning *tuning) {
    return !tuning->moduli && tuning->precision <= 53 && tuning->rates.sm > SUNZI_OLDEST_SM;
}

// The next four are pure functions: they need no GPU, and read no matrix. They are in the `planning` library.

// The modulus count that well-scaled dense data takes. A complex product runs two INT8 products for each.
int sunzi_usual_moduli(bool is_complex, int precision, int fixed_moduli);

// The INT8 operations a second of the multiply kernel that the tuning selects.
double sunzi_int8_rate(const struct sunzi_tuning *tuning);

// SUNZI_BEST_METHOD if the product is too large for any.
enum sunzi_method sunzi_method_of(const struct sunzi_product *product, const struct sunzi_tuning *tuning);

// What sunzi_run would take on well-scaled data, with the card to itself.
struct sunzi_forecast {
    enum sunzi_status status; // the rest holds only with SUNZI_OK
    double seconds;
    size_t bytes, least_bytes; // of workspace: what it would ask for, and the least that it can do with
    size_t scratch_bytes;      // the part of those that holds temporaries
    int64_t launches;          // of its products, at the most
};

struct sunzi_forecast sunzi_predict(const struct sunzi_request *request, const struct sunzi_tuning *tuning);

// Host memory in which the GPU reports on a call. It outlives the context.
struct sunzi_ticket;

// Queues the request on `stream`, a CUstream of the current context, or adds it to the graph that the stream is being
// captured into. If `ticket` is not null and the status is SUNZI_OK, `*ticket` is the call's.
enum sunzi_status sunzi_run(const struct sunzi_request *request, const struct sunzi_tuning *tuning, void *stream,
                            struct sunzi_ticket **ticket);

struct sunzi_progress {
    struct sunzi_outcome outcome; // of the runs so far
    bool captured;                // the call is in a graph, and runs once for each replay
    bool final;                   // no run will be added: the call has run, or the last copy of its graph is gone
};

// Makes no driver call, so it is safe at exit.
struct sunzi_progress sunzi_ticket_read(const struct sunzi_ticket *ticket);

// Hands a final ticket back for reuse.
void sunzi_ticket_release(struct sunzi_ticket *ticket);

#endif
