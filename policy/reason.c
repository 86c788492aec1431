#include "policy/reason.h"

static const struct {
    const char *word, *advice;
} reasons[SUNZI_REASONS] = {
#define SUNZI_REASON(NAME, word, advice) {word, advice},
#include "policy/reasons.def"
#undef SUNZI_REASON
};

const char *sunzi_reason_word(enum sunzi_reason reason) { return reasons[reason].word; }

const char *sunzi_reason_advice(enum sunzi_reason reason) { return reasons[reason].advice; }

enum sunzi_reason sunzi_reason_named(struct sunzi_span word) {
    enum sunzi_reason reason = 0;
    while (reason < SUNZI_REASONS && !sunzi_is(word, reasons[reason].word)) reason++;
    return reason;
}
