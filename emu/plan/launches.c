#include "emu/plan/launches.h"

#include <sys/param.h>

#include "emu/plan/cost.h"

static double bytes_of(const struct sunzi_view *x) {
    return (double)x->members * (double)x->rows * (double)x->columns * (double)(sizeof(double) << x->is_complex);
}

static int64_t squares_of(const struct sunzi_view *x) {
    return x->members * howmany(x->rows, MOVED_SIDE) * howmany(x->columns, MOVED_SIDE);
}

// `blocks` of threads each do `terms`, in a chain of one step for each of the view's rows. The busiest multiprocessor
// sets the time.
static double block_seconds(const struct block_traits *kernel, const struct sunzi_view *x, int64_t terms,
                            int64_t blocks, const struct sunzi_tuning *tuning) {
    const double flops = (x->is_complex ? COMPLEX_FLOPS : REAL_FLOPS) * (double)terms;
    const double rate = MIN(kernel->fp64_share * tuning->rates.fp64 / tuning->rates.multiprocessors, kernel->top_rate);
    const double chain = (double)x->rows * kernel->seconds_a_row[x->is_complex];
    const int64_t waves = howmany(blocks, sunzi_multiprocessors(tuning));
    return (double)waves * MAX(flops / rate, chain);
}

static struct action_launch launch_of_copy(const struct copy *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_copy, squares_of(&x->to),
                                  .seconds = sunzi_copy_seconds(2 * bytes_of(&x->to), tuning)};
}

// It mostly has nothing to do.
static struct action_launch launch_of_spoil(const struct spoil *x, const struct sunzi_tuning *tuning) {
    (void)tuning;
    return (struct action_launch){KERNEL_spoil, squares_of(&x->factor), .seconds = 0};
}

// A block works for all its columns, whether they exist or not.
static struct action_launch launch_of_substitution(const struct substitution *x, const struct sunzi_tuning *tuning) {
    const struct sunzi_view *b = &x->sides;
    const int64_t blocks = b->members * howmany(b->columns, SUBSTITUTE_COLUMNS);
    const int64_t column_terms = b->rows * (b->rows + 1) / 2;
    const double computing =
        block_seconds(&sunzi_timing.substitute, b, SUBSTITUTE_COLUMNS * column_terms, blocks, tuning);
    return (struct action_launch){KERNEL_substitute_real + b->is_complex, blocks,
                                  (uint64_t)(column_terms * b->columns * b->members),
                                  MAX(computing, sunzi_copy_seconds(2 * bytes_of(b), tuning))};
}

static struct action_launch launch_of_cholesky_block(const struct cholesky_block *x,
                                                     const struct sunzi_tuning *tuning) {
    const struct sunzi_view *a = &x->block;
    const int64_t terms = a->rows * (a->rows + 1) * (a->rows + 2) / 6;
    return (struct action_launch){KERNEL_cholesky_real + a->is_complex, a->members, (uint64_t)(terms * a->members),
                                  block_seconds(&sunzi_timing.cholesky, a, terms, a->members, tuning)};
}

struct action_launch sunzi_launch_of(const struct action *action, const struct sunzi_tuning *tuning) {
    struct action_launch launch = {0};
    switch (action->kind) {
#define ACTION(name)                                                                                                   \
    case ACTION_##name:                                                                                                \
        launch = launch_of_##name(&action->arguments.name, tuning);                                                    \
        break;
#include "emu/routines/actions.def"
    }
    launch.seconds += sunzi_timing.launch_seconds;
    return launch;
}
