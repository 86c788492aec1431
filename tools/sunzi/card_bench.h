// `sunzi bench --card`: a standard set of products and solvers, as a report in Markdown.
#ifndef SUNZI_TOOLS_CARD_BENCH_H
#define SUNZI_TOOLS_CARD_BENCH_H

#include "policy/card.h"

// The card must be open. Progress goes to stderr, and the report to stdout. False if a call could not be measured.
bool bench_card(const struct sunzi_card *card, const char *name);

#endif
