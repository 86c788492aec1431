// Runs the self-test's cases on the card, on a stream and in a workspace of their own.
#ifndef SUNZI_EMU_SELF_TEST_ON_CARD_H
#define SUNZI_EMU_SELF_TEST_ON_CARD_H

#include "emu/device/context.h"

// Goes on from the case `*number`, and leaves that at the first which has not passed. The context is current, and the
// capture mode relaxed. Gives SUNZI_WRONG_KERNELS for a wrong answer, and SUNZI_UNTESTED if the card has not got
// through by `deadline_ns`. Either way, what is still queued then frees itself.
enum sunzi_status sunzi_run_cases(struct context *context, int64_t deadline_ns, int *number);

#endif
