// One call of an eigensolver or an SVD, with all its arrays in one buffer, and the checks of its result.
#ifndef SUNZI_TESTS_PROGRAMS_SPECTRAL_PROBLEM_H
#define SUNZI_TESTS_PROGRAMS_SPECTRAL_PROBLEM_H

#include "shim/entry.h"
#include "tests/programs/buffers.h"

// A matrix, or a batch of them, which starts so many doubles into the buffer.
struct area {
    int64_t first, rows, columns, ld;
};

struct spectral {
    const struct sunzi_entry *entry;
    bool is_complex;
    struct sunzi_arguments x; // with the buffer's addresses on the device, but no handle, workspace or host pointer
    struct buffer memory;     // its host side is the input
    struct area a, b, c;      // B or U, and V or its adjoint; these two have no columns where there is nothing to write
    int64_t values, info;     // where they start
};

// Each is one choice of triangle, job, range, pencil and shape. The first asks for all vectors.
int count_variants(const struct sunzi_entry *entry);
struct spectral make_spectral(const struct sunzi_entry *entry, bool is_complex, int order, int variant);

// In a copy of the buffer.
double *entry_in(const struct spectral *p, double *copy, struct area area, int64_t member, int64_t i, int64_t j);

// The worst of the relative residuals and the losses of orthogonality, given `count` values for each member.
double spectral_error(const struct spectral *p, double *output, int64_t count);

// The first double that changed and should not have, or -1.
int64_t stray_write(const struct spectral *p, const double *output, int64_t count);

#endif
