// What the C model decides about a product by residues, for tests that look at more than the result.
#ifndef SUNZI_TESTS_ENGINE_DECISION_H
#define SUNZI_TESTS_ENGINE_DECISION_H

#include "ptx/base/maps.h"
#include "tests/engine/problem.h"

// The job, with its control and tables still zero. They all lie in one block, which the caller frees.
struct job *undecided(const struct sunzi_product *product, const struct sunzi_tuning *tuning);

// Fills them in, and returns the job.
struct job *decided(struct job *job);

#endif
