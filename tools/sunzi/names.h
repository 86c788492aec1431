// Routines and cards, as a user names them on the command line. A wrong name is a usage error that lists the right
// ones.
#ifndef SUNZI_TOOLS_NAMES_H
#define SUNZI_TOOLS_NAMES_H

#include "policy/card.h"
#include "policy/routine.h"
#include "policy/text.h"

enum { MOST_SIZES = 3 };

// A single call of a routine such as "dgemm", with no sizes yet.
struct sunzi_shape routine_named(struct sunzi_span name);

// `sizes` are those of the routine's row in policy/routines.def, in that order.
void set_sizes(struct sunzi_shape *shape, const int64_t sizes[MOST_SIZES]);

// A usage error unless the libraries have such a call of a LAPACK routine. No size may be 0.
void require_lapack_call(const struct sunzi_shape *shape);

// ROUTINE:SIZES or ROUTINE:SIZES/BATCH. A bare d or z is GEMM, and one size stands for all.
struct sunzi_shape shape_named(const char *text);

static inline char type_letter(const struct sunzi_shape *shape) { return shape->is_complex ? 'z' : 'd'; }

// Returns the title under which to show the card.
const char *card_named(struct sunzi_card *card, const struct sunzi_config *config, const char *name);

#endif
