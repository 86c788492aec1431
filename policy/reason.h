// Why a call took its path.
#ifndef SUNZI_POLICY_REASON_H
#define SUNZI_POLICY_REASON_H

#include "policy/text.h"

enum sunzi_reason {
#define SUNZI_REASON(NAME, word, advice) SUNZI_REASON_##NAME,
#include "policy/reasons.def"
#undef SUNZI_REASON
    SUNZI_REASONS
};

const char *sunzi_reason_word(enum sunzi_reason reason);
const char *sunzi_reason_advice(enum sunzi_reason reason);

// SUNZI_REASONS if no reason has this word.
enum sunzi_reason sunzi_reason_named(struct sunzi_span word);

#endif
