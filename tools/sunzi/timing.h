// Seconds a call, once the card has settled at its power limit. Putting an overwritten input back is not counted.
#ifndef SUNZI_TOOLS_TIMING_H
#define SUNZI_TOOLS_TIMING_H

#include "tools/sunzi/operands.h"

double time_native(const struct operands *operands);
double time_copy(size_t bytes);

// With the outcome of the last timed call and, if `tuning->verify`, the error of one more. Returns null, or why the
// engine refused.
const char *time_emulated(const struct operands *operands, const struct sunzi_tuning *tuning, double *seconds,
                          struct sunzi_outcome *outcome);

// One shape, natively and through the engine, on the same data.
struct measurement {
    double native, emulated;
    struct sunzi_outcome outcome; // with its error
    struct prediction prediction;
};

// Returns null, or why the shape could not be measured.
const char *measure(const struct sunzi_card *card, const struct sunzi_shape *shape, struct measurement *measurement);

#endif
