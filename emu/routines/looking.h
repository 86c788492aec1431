// For routines whose actions depend on their data. Such a routine walks some actions, looks at a few numbers that they
// left on the card, and decides how to go on. The launcher, the C model and the forecast all run that same code:
//
// - Where there is data, a look waits for the actions so far.
// - A forecast has none. Its looks change nothing, so the routine first sets the numbers to those of the usual path.
// - The walk that measures the temporaries has none either, and must be led down the path that takes the most.
//
// Until it commits, the routine writes only to temporaries. So whatever stops it, the call can still be forwarded.
#ifndef SUNZI_EMU_ROUTINES_LOOKING_H
#define SUNZI_EMU_ROUTINES_LOOKING_H

#include "emu/routines/routines.h"

static inline bool sunzi_has_data(const struct walk *walk) { return walk->visit_look && !walk->stopped; }
static inline bool sunzi_is_measuring(const struct walk *walk) { return !walk->visit_action; }

// Copies `bytes` from the walk's memory to the host's, if it has data.
static inline void sunzi_look(struct walk *walk, void *to, const void *from, size_t bytes) {
    if (sunzi_has_data(walk)) walk->visit_look(walk, to, from, bytes);
}

// Records a verdict. One that is worse than a repair ends the walk, with SUNZI_DECLINED.
static inline void sunzi_find(struct walk *walk, enum sunzi_verdict verdict) {
    if (!sunzi_has_data(walk)) return;
    walk->findings.verdict = MAX(walk->findings.verdict, verdict);
    walk->stopped = verdict > SUNZI_REPAIRED;
}

// The actions from here on write the caller's memory.
static inline void sunzi_commit(struct walk *walk) { walk->committed = !walk->stopped; }

// Temporaries as large as the matrix may use up the workspace's budget, and the products of another path are not
// planned ahead. So this keeps room for products, beside the temporaries of a routine on `a`.
static inline void sunzi_keep_room(struct walk *walk, struct sunzi_view a) {
    enum { LEAST_ROOM = 16 << 20, MOST_ROOM = 256 << 20 };
    const int64_t half = a.rows * a.columns * parts_of_view(&a) * DOUBLE_BYTES / 2;
    walk->room = MAX(walk->room, (size_t)MIN(MAX(half, LEAST_ROOM), MOST_ROOM));
}

// Zeros on the walk's stack.
static inline void *sunzi_stack_zeros(struct walk *walk, size_t bytes) {
    int32_t *words = sunzi_stack_bytes(walk, bytes);
    add_clear(walk, (struct clear){words, (int64_t)(bytes / sizeof *words)});
    return words;
}

#endif
