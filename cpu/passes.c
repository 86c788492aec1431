#include "cpu/passes.h"

#include <sys/param.h>

enum {
    GRANULES_A_SIDE = 8,
    FEWEST_LARGE_SHIPMENTS = 8, // with fewer, too little would overlap, so shipments have half the side
};

static int64_t divided_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static int64_t granule_of(const struct cpu_limits *limits) { return limits->shipment_side / GRANULES_A_SIDE; }

// The size of equal portions of about `most`.
static int64_t portion_of(int64_t size, int64_t most, int64_t granule) {
    const int64_t portion = divided_up(size, divided_up(size, most));
    return MIN(divided_up(portion, granule) * granule, size);
}

// Beside a square operand, a shipment is a strip that spans it and has half a side of lines. At this order such a strip
// is as large as a complex square shipment.
static int64_t largest_order(const struct cpu_call *call, const struct cpu_limits *limits) {
    return (call->is_complex ? 2 : 4) * limits->shipment_side;
}

static void shape_shipments(struct cpu_pass *pass, const struct cpu_limits *limits) {
    const struct cpu_call *call = &pass->call;
    const int64_t full = limits->shipment_side;
    const bool is_large = (double)call->m * (double)call->n >= (double)(FEWEST_LARGE_SHIPMENTS * full * full);
    const int64_t side = is_large ? full : full / 2;
    int64_t rows = side;
    int64_t columns = side;
    if (cpu_has_side(call)) {
        const int64_t lines = MAX(full / 2, side * side / call->k);
        rows = call->side == 'L' ? call->m : lines;
        columns = call->side == 'L' ? lines : call->n;
    } else if (!cpu_is_update(call)) { // a thin C has long shipments
        rows = side * side / MIN(call->n, side);
        columns = side * side / MIN(call->m, side);
    }
    pass->rows = portion_of(call->m, rows, granule_of(limits));
    pass->columns = portion_of(call->n, columns, granule_of(limits));
    pass->down = divided_up(call->m, pass->rows);
    pass->across = divided_up(call->n, pass->columns);
}

// In doubles, since a call that is only being explained may have any size.
static bool fits(struct cpu_pass *pass, const struct cpu_limits *limits) {
    const struct cpu_call *call = &pass->call;
    if (cpu_has_side(call) && call->k > largest_order(call, limits)) return false;
    const struct cpu_block a = cpu_block_a(call);
    const struct cpu_block b = cpu_block_b(call);
    const bool has_b = !cpu_is_in_place(call) && cpu_form(call) != SUNZI_FORM_RANK_K;
    const double elements = (double)a.height * (double)a.width + has_b * (double)b.height * (double)b.width;
    if (elements * (double)a.element_bytes > (double)limits->card_bytes) return false;

    shape_shipments(pass, limits);
    pass->slots = (int)MIN(cpu_shipment_count(pass), CPU_SHIPMENT_SLOTS);
    pass->most_blocks = pass->down + pass->across;
    pass->shipment_bytes = cpu_aligned((size_t)(pass->rows * pass->columns) * a.element_bytes);
    pass->operand_bytes = cpu_aligned((size_t)elements * a.element_bytes) + (size_t)pass->most_blocks * CPU_ALIGNMENT;
    return cpu_card_bytes(pass) <= limits->card_bytes;
}

// Cutting k sends C twice and adds a rounding, so it comes last.
static enum cpu_cut choose_cut(const struct cpu_call *call, const struct cpu_limits *limits) {
    if (cpu_has_side(call)) {
        const int64_t lines = call->side == 'L' ? call->n : call->m;
        if (call->k > largest_order(call, limits) || call->k >= lines) return CPU_CUT_DIAGONAL;
        return call->side == 'L' ? CPU_CUT_COLUMNS : CPU_CUT_ROWS;
    }
    if (call->k / 2 >= MAX(call->m, call->n)) return CPU_CUT_DEPTH;
    if (cpu_is_update(call)) return CPU_CUT_DIAGONAL;
    return call->m > call->n ? CPU_CUT_ROWS : CPU_CUT_COLUMNS;
}

int cpu_plan(const struct cpu_call *call, const struct cpu_limits *limits, struct cpu_pass *pass,
             struct cpu_call parts[CPU_MOST_PARTS]) {
    struct cpu_limits own = *limits;
    if (call->m == 1 && call->n == 1 && call->k == 1) own.card_bytes = SIZE_MAX;
    *pass = (struct cpu_pass){.call = *call};
    return fits(pass, &own) ? 0 : cpu_halve(call, choose_cut(call, limits), granule_of(limits), parts);
}

// NOLINTNEXTLINE(misc-no-recursion)
bool cpu_walk_passes(const struct cpu_call *call, const struct cpu_limits *limits,
                     bool (*visit)(void *context, const struct cpu_pass *pass), void *context) {
    struct cpu_pass pass;
    struct cpu_call parts[CPU_MOST_PARTS];
    const int count = cpu_plan(call, limits, &pass, parts);
    for (int i = 0; i < count; i++)
        if (!cpu_walk_passes(&parts[i], limits, visit, context)) return false;
    return count || visit(context, &pass);
}

int64_t cpu_shipment_count(const struct cpu_pass *pass) {
    return cpu_is_update(&pass->call) ? pass->down * (pass->down + 1) / 2 : pass->down * pass->across;
}

static struct cpu_range nth_portion(int64_t index, int64_t portion, int64_t size) {
    return (struct cpu_range){index * portion, MIN(portion, size - index * portion)};
}

struct cpu_shipment cpu_shipment_at(const struct cpu_pass *pass, int64_t down, int64_t across) {
    struct cpu_shipment shipment;
    shipment.count = cpu_rectangle(&pass->call, nth_portion(down, pass->rows, pass->call.m),
                                   nth_portion(across, pass->columns, pass->call.n), shipment.summands);
    return shipment;
}

// The finished shipments form a growing square, so that the most can be done with the belts that have been sent so far.
bool cpu_walk_shipments(const struct cpu_pass *pass, bool (*visit)(void *context, const struct cpu_shipment *shipment),
                        void *context) {
    const bool is_update = cpu_is_update(&pass->call);
    for (int64_t shell = 0; shell < MAX(pass->down, pass->across); shell++) {
        const int64_t in_row = shell < pass->down ? MIN(shell, pass->across) : 0;
        const int64_t in_column = shell < pass->across ? MIN(shell + 1, pass->down) : 0;
        for (int64_t i = 0; i < in_row + in_column; i++) {
            const int64_t down = i < in_row ? shell : i - in_row;
            const int64_t across = i < in_row ? i : shell;
            if (is_update && (pass->call.uplo == 'L' ? down < across : down > across)) continue;
            const struct cpu_shipment shipment = cpu_shipment_at(pass, down, across);
            if (!visit(context, &shipment)) return false;
        }
    }
    return true;
}

struct rest {
    int64_t to_skip;
    void (*run)(void *context, const struct cpu_call *call);
    void *context;
};

static bool finish_shipment(void *context, const struct cpu_shipment *shipment) {
    struct rest *rest = context;
    for (int i = 0; i < shipment->count && !rest->to_skip; i++) rest->run(rest->context, &shipment->summands[i]);
    if (rest->to_skip) rest->to_skip--;
    return true;
}

static bool finish_pass(void *context, const struct cpu_pass *pass) {
    struct rest *rest = context;
    if (rest->to_skip) return cpu_walk_shipments(pass, finish_shipment, rest);
    rest->run(rest->context, &pass->call);
    return true;
}

void cpu_finish(const struct cpu_call *call, const struct cpu_limits *limits, int64_t done,
                void (*run)(void *context, const struct cpu_call *call), void *context) {
    cpu_walk_passes(call, limits, finish_pass, &(struct rest){done, run, context});
}
