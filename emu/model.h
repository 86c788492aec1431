// The C model: the engine's arithmetic on host memory, in plain loops. It defines the bits that the kernels give.
#ifndef SUNZI_EMU_MODEL_H
#define SUNZI_EMU_MODEL_H

#include "emu/engine.h"

// Carries out the request, all of whose pointers are host pointers, and fills in `outcome` but for its times. It
// checks a system's residual if the tuning says so, but samples no product.
enum sunzi_status sunzi_model(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                              struct sunzi_outcome *outcome);

// The model's one freedom. Tensor cores round the sums of magnitudes in their own way, and a test may stand in for that
// by setting this factor on them. It is otherwise 1.
extern double sunzi_model_skew;

#endif
