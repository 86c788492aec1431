// Seeded systems on host memory, for the tests of the LAPACK routines.
#ifndef SUNZI_TESTS_ENGINE_SYSTEMS_H
#define SUNZI_TESTS_ENGINE_SYSTEMS_H

#include "emu/engine.h"

enum content {
    NORMAL,
    SMOOTH, // a Gaussian kernel, whose entries decay from the diagonal
    GRADED_ROWS,
    GRADED_COLUMNS,
    LOW_RANK, // every column repeats one of the first few
    TIES,     // entries of 1 and -1
    ZEROS,
    ZERO_COLUMN, // this and the next two are NORMAL but for a flaw in the middle
    ONE_NAN,
    ONE_INFINITY,
    CONTENTS
};

enum pivoting { NARROW_PIVOTS, WIDE_PIVOTS, NO_PIVOTS };

struct shape {
    enum sunzi_operation operation;
    int m, n;  // of A; an n of 0 is m
    int k;     // the columns of B, or FORM_Q's reflectors
    int batch; // 0 is 1
    enum content content;
    enum pivoting pivoting;
    bool is_complex;
    bool indirect;
    bool upper, unit;            // of a triangle
    bool transposes, conjugates; // op
    bool on_the_right;           // B is stored transposed
    bool only_odd_members;       // have the content, and the others are NORMAL
    double scale;                // of A; 0 is 1
};

// Everything lies in `memory`: first info and pivots, then the arrays of pointers, then the matrices, with NaN in every
// gap. Where A stands for factors, they are made up, and well conditioned if the content is NORMAL.
struct system {
    struct shape shape; // with its defaults filled in
    struct sunzi_request request;
    double *memory;
    size_t first_pointer, first_entry, doubles; // indices into `memory`
};

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#define FOR_EACH_OPERATION(operation)                                                                                  \
    for (enum sunzi_operation operation = SUNZI_CHOLESKY; (operation) <= SUNZI_APPLY_Q; (operation)++)

// With `k` columns of B only if the operation has a B, and with a reflector for each of FORM_Q's columns.
struct shape shape_for(enum sunzi_operation operation, struct shape shape);

struct system make_system(struct shape shape);

// With no memory, as if that began at address 0.
struct system outline_system(struct shape shape);

// The matrix that the operation writes.
struct sunzi_view result_of(const struct system *x);

// A copy whose pointers are right once its memory is at `address`, or where it is if that is null.
struct system copy_system(const struct system *system, void *address);

double *entry_at(const struct sunzi_view *x, int member, int row, int column);

// Runs the C model in place.
struct sunzi_outcome model_system(const struct system *system, const struct sunzi_tuning *tuning);

// The text lasts until the next call.
const char *shape_text(const struct shape *shape);

// Counts the words of `got` that differ from the system's, and prints the first few. All NaNs are alike.
size_t system_differences(const struct system *want, const double *got);

#endif
