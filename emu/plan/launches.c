#include "emu/plan/launches.h"

#include <sys/param.h>

#include "emu/plan/cost.h"
#include "emu/plan/singular.h"
#include "emu/plan/spectra.h"

enum { SECTOR_BYTES = 32 }; // the least that the card reads or writes

static double bytes_of(const struct sunzi_view *x) {
    return (double)x->members * (double)x->rows * (double)x->columns * (double)(sizeof(double) << x->is_complex);
}

static int64_t squares_of(const struct sunzi_view *x) {
    return x->members * howmany(x->rows, MOVED_SIDE) * howmany(x->columns, MOVED_SIDE);
}

// `blocks` of threads each do `terms`, in a chain of `steps`. The busiest multiprocessor sets the time.
static double block_seconds(const struct block_traits *kernel, bool is_complex, int64_t steps, int64_t terms,
                            int64_t blocks, const struct sunzi_tuning *tuning) {
    const double flops = (is_complex ? COMPLEX_FLOPS : REAL_FLOPS) * (double)terms;
    const double rate = MIN(kernel->fp64_share * tuning->rates.fp64 / tuning->rates.multiprocessors, kernel->top_rate);
    const double chain = (double)steps * kernel->seconds_a_step[is_complex];
    const int64_t waves = howmany(blocks, sunzi_multiprocessors(tuning));
    return (double)waves * MAX(flops / rate, chain);
}

static struct action_launch launch_of_copy(const struct copy *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_copy, squares_of(&x->to),
                                  .seconds = sunzi_copy_seconds(2 * bytes_of(&x->to), tuning)};
}

static struct action_launch launch_of_identity(const struct identity *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_identity, squares_of(&x->to),
                                  .seconds = sunzi_copy_seconds(bytes_of(&x->to), tuning)};
}

static struct action_launch launch_of_invert_tau(const struct invert_tau *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_invert_tau, squares_of(&x->tau),
                                  .seconds = sunzi_copy_seconds(2 * bytes_of(&x->tau), tuning)};
}

static struct action_launch launch_of_find_zero(const struct find_zero *x, const struct sunzi_tuning *tuning) {
    const double bytes = (double)(x->triangle.members * x->triangle.rows) * SECTOR_BYTES;
    return (struct action_launch){KERNEL_find_zero, x->triangle.members, .seconds = sunzi_copy_seconds(bytes, tuning)};
}

static struct action_launch launch_of_clear(const struct clear *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_clear, howmany(x->count, THREADS),
                                  .seconds = sunzi_copy_seconds((double)x->count * sizeof *x->words, tuning)};
}

static struct action_launch launch_of_cushioning(const struct cushioning *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_cushioning, x->cushions.members * x->cushions.rows * x->cushions.columns,
                                  .seconds = sunzi_copy_seconds(bytes_of(&x->triangle) / 2, tuning)};
}

static struct action_launch launch_of_probe_product(const struct probe_product *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_probe_product, x->to.members * howmany(x->to.rows, PROBED_ROWS),
                                  .seconds = sunzi_copy_seconds(bytes_of(&x->matrix), tuning)};
}

static struct action_launch launch_of_judge(const struct judge *x, const struct sunzi_tuning *tuning) {
    return (struct action_launch){KERNEL_judge, x->found.members,
                                  .seconds = sunzi_copy_seconds(2 * bytes_of(&x->found), tuning)};
}

// A pivot's row is anywhere, so each of its entries is read and written with a whole sector.
static struct action_launch launch_of_swap(const struct swap *x, const struct sunzi_tuning *tuning) {
    const double steps = x->steps.end - x->steps.first;
    const double entries = steps * swapped_columns(x) * (double)x->rows.members;
    const double bytes = 2 * entries * (SECTOR_BYTES + DOUBLE_BYTES * parts_of_view(&x->rows));
    return (struct action_launch){KERNEL_swap_real + x->rows.is_complex, x->rows.members * swapped_groups(x),
                                  .seconds = MAX(steps * sunzi_timing.swap_seconds, sunzi_copy_seconds(bytes, tuning))};
}

// Each step goes over what is left of the panel, and does `passes` multiply-adds for each entry. Shares that do not
// stay in shared memory are read and written for each.
static struct action_launch launch_of_panel(enum kernel real, const struct block_traits *kernel, const struct panel *p,
                                            int passes, const struct sunzi_tuning *tuning) {
    const struct sunzi_view *a = &p->columns;
    const int64_t steps = panel_steps(p);
    const int64_t row_terms = passes * steps * a->columns / 2;
    const int64_t turns = howmany(p->shares, p->blocks);
    const int64_t blocks = a->members * p->blocks;
    const double waiting = block_seconds(kernel, a->is_complex, steps * turns, 0, blocks, tuning);
    const double computing = block_seconds(kernel, a->is_complex, 0, turns * p->share_rows * row_terms, blocks, tuning);
    const double moving = sunzi_copy_seconds(2 * bytes_of(a) * (double)(turns > 1 ? steps : 1), tuning);
    return (struct action_launch){real + a->is_complex, blocks, (uint64_t)(a->members * a->rows * row_terms),
                                  waiting + computing + moving};
}

static struct action_launch launch_of_lu_panel(const struct lu_panel *x, const struct sunzi_tuning *tuning) {
    return launch_of_panel(KERNEL_lu_real, &sunzi_timing.lu, &x->panel, 1, tuning);
}

static struct action_launch launch_of_qr_panel(const struct qr_panel *x, const struct sunzi_tuning *tuning) {
    return launch_of_panel(KERNEL_qr_real, &sunzi_timing.qr, &x->panel, 2, tuning);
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
    const double computing = block_seconds(&sunzi_timing.substitute, b->is_complex, b->rows,
                                           SUBSTITUTE_COLUMNS * column_terms, blocks, tuning);
    return (struct action_launch){KERNEL_substitute_real + b->is_complex, blocks,
                                  (uint64_t)(column_terms * b->columns * b->members),
                                  MAX(computing, sunzi_copy_seconds(2 * bytes_of(b), tuning))};
}

static struct action_launch launch_of_cholesky_block(const struct cholesky_block *x,
                                                     const struct sunzi_tuning *tuning) {
    const struct sunzi_view *a = &x->block;
    const int64_t terms = a->rows * (a->rows + 1) * (a->rows + 2) / 6;
    return (struct action_launch){
        KERNEL_cholesky_real + a->is_complex, a->members, (uint64_t)(terms * a->members),
        block_seconds(&sunzi_timing.cholesky, a->is_complex, a->rows, terms, a->members, tuning)};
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
