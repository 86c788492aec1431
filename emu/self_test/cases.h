// The self-test's inputs. All of this is pure, and the same for the C model and for the card.
#ifndef SUNZI_EMU_SELF_TEST_CASES_H
#define SUNZI_EMU_SELF_TEST_CASES_H

#include "emu/engine.h"
#include "ptx/base/preamble.h"

enum { CASE_BYTES = 2 << 20, CASE_WORKSPACE_BYTES = 30 << 20 }; // the most, for a case's matrices and for its work

enum content {
    CONTENT_UNIFORM,
    CONTENT_HEAVY_TAILS,
    CONTENT_SPIKY,
    CONTENT_GRADED,      // A falls along k as B rises
    CONTENT_DECAYING,    // away from A's diagonal
    CONTENT_STEEP,       // faster, and on both sides
    CONTENT_NOISY_ZEROS, // every other entry is rounding noise
    CONTENT_CHEQUERED,   // or far smaller still, beyond any digits
    CONTENT_INTEGERS,    // so small that any order of adding is exact
    CONTENT_DEFINITE,
    CONTENT_COVARIANCE, // definite, and close to all ones
    CONTENT_ONES,
};

struct test_case {
    const char *name;
    enum sunzi_operation operation;
    enum content content;
    int rows, columns, depth; // a product's m, n and k, or a system's A
    enum sunzi_method method;
    int precision, max_moduli;      // as in a tuning, but that a precision of 0 stands for FP64's
    enum sunzi_structure structure; // of A, in its lower triangle
    bool acts_large;                // as in a tuning
    bool transposes;                // A and B lie along their rows
    bool gives_way;                 // as a replay does that finds the arena taken
    bool is_only_real, is_complex;
};

// Cases are numbered from 0, and a line of cases.def gives one for each of its types.
int sunzi_case_count(void);
struct test_case sunzi_case(int number);

// For code of `sm`. Nothing else of the card or the settings enters, so all cards after Turing give the same bits.
struct sunzi_tuning sunzi_case_tuning(const struct test_case *c, int sm);

// A case in some memory. It points into itself, so it cannot be copied.
struct posed_case {
    struct sunzi_request request;
    struct sunzi_product product;
    struct sunzi_findings findings;
    struct turn turn;
    char *memory;
    size_t bytes;
};

// Touches no memory, so that may be the card's.
void sunzi_pose_case(struct posed_case *posed, const struct test_case *c, void *memory);

// Writes all of the case's bytes, in host memory.
void sunzi_fill_case(const struct posed_case *posed, const struct test_case *c);

// A digest of the findings and of `results`, a host copy of the case's bytes. All NaNs are alike.
uint64_t sunzi_answer_of(const struct posed_case *posed, const void *results);

// One to one in either argument, so a single wrong word always shows.
static inline uint64_t sunzi_stir(uint64_t digest, uint64_t word) {
    const uint64_t product = (digest ^ word) * 0xd1342543de82ef95U;
    return product ^ product >> 32;
}

// make_answers.c writes these during the build. The digest is of the engine's object code, with the kernels.
extern const uint64_t sunzi_answers[][2]; // for each case: on Turing, and on any later card
extern const uint64_t sunzi_build_digest;

#endif
