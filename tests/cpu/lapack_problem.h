// A LAPACK call whose arguments all lie in one block of memory, so that a twin is a copy of that.
#ifndef SUNZI_TESTS_CPU_LAPACK_PROBLEM_H
#define SUNZI_TESTS_CPU_LAPACK_PROBLEM_H

#include "cpu/entry.h"
#include "cpu/lapack/routines.h"

struct lapack_problem {
    const struct cpu_entry *entry;
    int bits;
    int64_t order, ld; // of every matrix, which has room for `order` columns
    size_t bytes;
    char *memory;
    bool is_row_major;
};

// Square, with two right-hand sides and all vectors. A and B are definite in either triangle, with distinct
// eigenvalues. Integers of 32 bits have rubbish after them.
struct lapack_problem make_lapack_problem(const struct cpu_entry *entry, int bits, int64_t order);
struct lapack_problem twin_of(const struct lapack_problem *problem);

bool has_parameter(const struct lapack_problem *problem, int parameter);
void *argument(const struct lapack_problem *problem, enum cpu_parameter parameter);
int64_t integer_at(const struct lapack_problem *problem, enum cpu_parameter parameter, int64_t index);
void set_integer(const struct lapack_problem *problem, enum cpu_parameter parameter, int64_t index, int64_t value);
double *matrix_entry(const struct lapack_problem *problem, enum cpu_parameter matrix, int64_t row, int64_t column);

// The lengths of the strings are rubbish too, as NumPy's are. What LAPACKE returns is put in INFO.
void call_lapack(void *function, const struct lapack_problem *problem);

// Null if the results are the reference's, but for rounding, the phases of vectors and what LAPACK leaves open, and
// nothing else has changed. Otherwise what differs.
const char *lapack_difference(const struct lapack_problem *ours, const struct lapack_problem *reference);

#endif
