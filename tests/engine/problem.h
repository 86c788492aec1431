// Seeded products on host memory, laid out in awkward ways, for the engine's tests.
#ifndef SUNZI_TESTS_ENGINE_PROBLEM_H
#define SUNZI_TESTS_ENGINE_PROBLEM_H

#include "emu/engine.h"

uint64_t next_random(uint64_t *state);
int random_below(uint64_t *state, int below);

// An entry of an operand: `line` is its row in A (side 0) or column in B, and `position` its place along k.
struct spot {
    int side, line, position, depth;
    int part;
    uint64_t *random;
    int parameter; // for a test that sweeps a family of its own
};

struct family {
    const char *name;
    double (*entry)(const struct spot *);
};

extern const struct family FAMILIES[]; // ends with a null name
const struct family *family_named(const char *name);

// Both belts of A make hard tiles. Digits are hopeless for the first, and do for the second. With a parameter, there
// are no imaginary parts.
double hopeless_above_steep(const struct spot *s);

struct recipe { // NOLINT(clang-analyzer-optin.performance.Padding): the order suits initialisers
    const char *family;
    int m, n, k, batch; // a batch of 0 is 1
    bool is_complex;
    bool awkward; // random transposes, conjugates, padding, directions, scalars and bias
    bool twins;   // B is A transposed
    enum sunzi_triangle triangle;
    uint64_t seed;
    // With a structure, side 0 needs m = k and side 1 needs n = k. What is not stored is NaN.
    enum sunzi_structure structure;
    enum sunzi_triangle stored;
    int structured_side;
    // A solve's triangle and a Cholesky's matrix get a dominant diagonal. A solve works in place.
    enum sunzi_operation operation;
    bool in_place; // D is the operand that a triangular one multiplies
};

// All the matrices lie in `memory`, with NaN in every gap, so that one copy moves a problem and one comparison checks
// it.
struct problem {
    struct sunzi_product product;
    double *memory;
    size_t doubles;
    enum sunzi_operation operation;
};

// For a product of the problem's, in `memory` or in a copy. Cholesky's `info` is at the start of that.
struct sunzi_request request_of(const struct problem *problem, const struct sunzi_product *product, void *memory);

struct problem make_problem(struct recipe recipe);
struct problem copy_problem(const struct problem *problem);

// The same product on a copy of the problem's memory.
struct sunzi_product moved_product(const struct problem *problem, const void *memory);

double *entry(const struct sunzi_product *p, const struct sunzi_matrix *x, int member, int row, int column);

// An element of a row of A (side 0) or a column of B, in the first member.
double *element(const struct problem *problem, int side, int line, int position);

// Fills A and B anew.
void refill(const struct problem *problem, double (*make)(const struct spot *), uint64_t seed, int parameter);

// Makes a Cholesky problem's matrix a Matern covariance on points of a line that come in no order. Its rows and columns
// are then scaled alike, over up to so many octaves.
void fill_with_covariance(const struct problem *problem, int octaves);

// Runs the C model in place.
struct sunzi_outcome run_model(struct problem *problem, const struct sunzi_tuning *tuning);

// The default precision, by residues or by another method, on a card with next to no FP64.
struct sunzi_tuning default_tuning(void);
struct sunzi_tuning tuning_by(enum sunzi_method method);

// On a card that leaves its hard tiles to FP64, and gives up early.
struct sunzi_tuning fast_fp64_tuning(void);

#endif
