// Plans and forecasts, remembered by the shapes that they were made for. A factorisation has hundreds of products, and
// a search for one's plan takes longer than its kernels do. What is remembered is never stale, since planning is pure.
#ifndef SUNZI_EMU_PLAN_MEMO_H
#define SUNZI_EMU_PLAN_MEMO_H

#include "emu/engine.h"

enum { MOST_KEY_WORDS = 40 };

// All that a value depends on.
struct key {
    int length;
    uint64_t words[MOST_KEY_WORDS];
};

enum memo_kind { MEMO_PLAN, MEMO_FORECAST };

struct key sunzi_key_of(enum memo_kind kind, const struct sunzi_tuning *tuning);
void sunzi_key_add(struct key *key, uint64_t word);
void sunzi_key_add_system(struct key *key, const struct sunzi_system *system);
void sunzi_key_add_product(struct key *key, const struct sunzi_product *product);

// Neither waits for another thread: the first then finds nothing, and the second keeps nothing.
bool sunzi_recall(const struct key *key, void *value, size_t bytes);
void sunzi_remember(const struct key *key, const void *value, size_t bytes);

#endif
