// A problem for one LAPACK entry point. All that a call reads or writes lies in one buffer, so a copy of that is a
// snapshot.
#ifndef SUNZI_TESTS_PROGRAMS_SOLVER_PROBLEM_H
#define SUNZI_TESTS_PROGRAMS_SOLVER_PROBLEM_H

#include "shim/entry.h"
#include "tests/programs/buffers.h"

// Together, the variants have each triangle, diagonal, side and op, and tall, wide and square matrices.
enum { VARIANTS = 4 };

// The members of a matrix. `first` and `stride` count doubles.
struct region {
    int64_t first, stride, rows, columns, ld;
};

struct problem {
    const struct sunzi_entry *entry;
    enum sunzi_routine routine;   // the entry's, with ORGQR and ORMQR for their complex namesakes
    enum sunzi_routine factoring; // whose factors it makes or uses; none for TRTRI
    bool is_complex;
    struct sunzi_arguments x; // all but the handle and the workspace
    int64_t steps;            // the number of pivots or reflectors
    struct region a, b, tau;  // `b` is the B or the C, and has no columns if there is neither
    int64_t pivots, info;     // their first doubles
    struct buffer memory, pointers;
};

struct snapshots {
    double *given;  // before A was factored
    double *input;  // before the call
    double *output; // after it
};

// The host's copy of the memory is the given one. Without pivoting, an LU gets a dominant diagonal.
struct problem make_problem(const struct sunzi_entry *entry, bool is_complex, int order, int variant, bool pivoting);
void free_problem(struct problem *p);

static inline double *place_in(const struct problem *p, double *snapshot, const struct region *region, int64_t member,
                               int64_t i, int64_t j) {
    return snapshot + region->first + member * region->stride + ((i + j * region->ld) << p->is_complex);
}

static inline int32_t *info_in(const struct problem *p, double *snapshot) { return (int32_t *)(snapshot + p->info); }

// Whether the routine has an `info` for each member. The others have one, which is 0.
bool can_fail(const struct problem *p);

// The matrix that the routine writes.
const struct region *result_of(const struct problem *p);

// The first double that the call changed but must not, or -1.
int64_t first_stray_write(const struct problem *p, const struct snapshots *s);

// A member's residual over the norms that bound it. It is infinite after a pivot that partial pivoting cannot give.
double residual_of(const struct problem *p, const struct snapshots *s, int64_t member);

#endif
