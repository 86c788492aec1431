// One LAPACK call on host memory. Everything here is pure.
#ifndef SUNZI_CPU_LAPACK_CALL_H
#define SUNZI_CPU_LAPACK_CALL_H

#include "cpu/call.h"

enum cpu_work_array { CPU_WORK, CPU_RWORK, CPU_IWORK, CPU_WORK_ARRAYS };

struct cpu_work {
    void *array;
    int64_t length;
    bool has_length; // among the parameters
    double least;    // that LAPACK documents
};

// What a routine lacks is zeros. The letters are capitals.
struct cpu_lapack {
    struct sunzi_shape shape;
    int bits;          // of an integer
    bool is_row_major; // as LAPACKE allows
    char uplo, op, diagonal, side, job, job_vt, range;
    int64_t pencil, m, n, k, right_sides;
    int64_t lowest, highest; // IL and IU, with the range I
    double above, up_to;     // VL and VU, with the range V
    double rcond;
    struct cpu_matrix a, b, z, vt; // B is also ORMQR's C, and Z the SVD's U
    char *pivots, *tau, *values;
    char *count;              // M of an eigenproblem, or RANK
    char *support, *failures; // ISUPPZ and IFAIL
    char *info;               // null in LAPACKE, which returns it
    struct cpu_work work[CPU_WORK_ARRAYS];
};

static inline int64_t cpu_get_integer(const struct cpu_lapack *call, const void *integers, int64_t index) {
    return call->bits == 64 ? ((const int64_t *)integers)[index] : ((const int32_t *)integers)[index];
}

static inline void cpu_set_integer(const struct cpu_lapack *call, void *integers, int64_t index, int64_t value) {
    if (call->bits == 64)
        ((int64_t *)integers)[index] = value;
    else
        ((int32_t *)integers)[index] = (int32_t)value;
}

// Fills in the shape's sizes and the least lengths of work. False if LAPACK would refuse anything but those lengths.
bool cpu_describe_lapack(struct cpu_lapack *call);

// A described call of this shape on packed matrices. It has no data.
struct cpu_lapack cpu_plain_lapack(const struct sunzi_shape *shape);

// The call as the decision and the offload take it.
static inline struct cpu_call cpu_call_of_lapack(const struct cpu_lapack *call) {
    const struct sunzi_shape *shape = &call->shape;
    return (struct cpu_call){.routine = shape->routine,
                             .is_complex = shape->is_complex,
                             .m = shape->m,
                             .n = shape->n,
                             .k = shape->k,
                             .vectors = shape->vectors,
                             .lapack = call};
}

#endif
