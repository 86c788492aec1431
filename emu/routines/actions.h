// A request as a list of actions. The list depends on the request's sizes and layout, and on the card, so the cost
// model, the launcher and the C model all walk the same one.
#ifndef SUNZI_EMU_ROUTINES_ACTIONS_H
#define SUNZI_EMU_ROUTINES_ACTIONS_H

#include "emu/engine.h"
#include "ptx/eigen/checks.h"
#include "ptx/eigen/divide.h"
#include "ptx/eigen/singular.h"
#include "ptx/eigen/weave.h"
#include "ptx/lapack/block.h"
#include "ptx/lapack/lu.h"
#include "ptx/lapack/moves.h"
#include "ptx/lapack/probes.h"
#include "ptx/lapack/qr.h"

enum action_kind {
#define ACTION(name) ACTION_##name,
#include "emu/routines/actions.def"
};

struct action {
    enum action_kind kind;
    union {
#define ACTION(name) struct name name;
#include "emu/routines/actions.def"
    } arguments;
};

// Every array in the workspace starts at a multiple of this.
enum { ALIGNMENT = 256 };

static inline size_t sunzi_aligned(size_t bytes) { return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

// A visitor embeds this as its first member. Without the two functions, a walk only measures its temporaries.
struct walk {
    void (*visit_product)(struct walk *walk, const struct sunzi_product *product);
    void (*visit_action)(struct walk *walk, const struct action *action);
    struct sunzi_tuning tuning; // for the products from here on
    uintptr_t scratch;          // the bottom of the stack of temporaries
    size_t stacked, peak;       // its bytes now, and at the most
    bool stopped;               // set by the visitor to hear no more
    enum sunzi_stage stage;     // from SUNZI_STAGE_BAND on, it gets the time of every kernel

    // For the routines that look at their data, as emu/routines/looking.h describes.
    void (*visit_look)(struct walk *walk, void *to, const void *from, size_t bytes); // null if there is none
    size_t room; // the least bytes that products are to have
    struct sunzi_findings findings;
    bool committed;
    bool is_checking; // the actions from here on only check the result
    double *error;    // the outcome's, if the call has one
};

#define ACTION(name)                                                                                                   \
    static inline void add_##name(struct walk *walk, struct name arguments) {                                          \
        if (walk->visit_action && !walk->stopped)                                                                      \
            walk->visit_action(walk, &(struct action){ACTION_##name, .arguments.name = arguments});                    \
    }
#include "emu/routines/actions.def"

static inline void add_product_as_it_is(struct walk *walk, const struct sunzi_product *product) {
    if (walk->visit_product && !walk->stopped) walk->visit_product(walk, product);
}

#endif
