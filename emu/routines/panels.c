#include "emu/routines/panels.h"

// A member's team has at most one block for each multiprocessor.
static int64_t most_blocks(const struct walk *walk, struct sunzi_view a) {
    return MAX(walk->tuning.rates.multiprocessors / a.members, 1);
}

// That a block holds, with a spare column.
static int64_t most_share_rows(const struct walk *walk, struct sunzi_view a, int64_t width) {
    const int64_t bytes = walk->tuning.rates.sm > SUNZI_OLDEST_SM ? PANEL_SHARED_BYTES : TURING_SHARED_BYTES;
    const int64_t entries = (bytes - PANEL_NOTES_BYTES) / DOUBLE_BYTES / parts_of_view(&a);
    return MIN(entries / (width + 1) - PHASES_OF_ROWS, LONGEST_SHARE) / SHARE_UNIT * SHARE_UNIT;
}

// A share that stays in shared memory is much faster than one that passes through it for each column.
static int64_t panel_width(const struct walk *walk, struct sunzi_view a) {
    int64_t width = WIDEST_PANEL / parts_of_view(&a);
    while (width * parts_of_view(&a) > NARROWEST_PANEL &&
           a.rows > most_blocks(walk, a) * most_share_rows(walk, a, width))
        width /= 2;
    return width;
}

struct panels sunzi_begin_panels(struct walk *walk, struct sunzi_view a) {
    const int64_t width = panel_width(walk, a);
    const int64_t most_shares = MAX(most_blocks(walk, a), howmany(a.rows, most_share_rows(walk, a, width)));
    const int64_t letters = letters_for((int)MIN(most_shares, howmany(a.rows, SHARE_UNIT)));
    const size_t letter_bytes = (size_t)(a.members * 2 * letters) * sizeof(struct letter);
    const size_t roster_bytes = (size_t)(a.members * howmany(MIN(a.rows, a.columns), width)) * sizeof(uint32_t);
    char *memory = sunzi_stack_bytes(walk, letter_bytes + roster_bytes);
    add_clear(walk, (struct clear){(int32_t *)memory, (int64_t)((letter_bytes + roster_bytes) / sizeof(int32_t))});
    return (struct panels){width, (uint32_t *)((uintptr_t)memory + letter_bytes), (struct letter *)memory, letters};
}

struct panel sunzi_panel(const struct walk *walk, const struct panels *panels, struct sunzi_view columns,
                         int64_t first_row) {
    assert(columns.at.row_stride == 1 && columns.columns <= panels->width && first_row % panels->width == 0);
    const int64_t blocks = most_blocks(walk, columns);
    const int64_t even_rows = roundup(howmany(columns.rows, blocks), SHARE_UNIT);
    const int64_t rows = MIN(even_rows, most_share_rows(walk, columns, panels->width));
    const int64_t shares = howmany(columns.rows, rows);
    return (struct panel){.columns = columns,
                          .first_row = (int32_t)first_row,
                          .share_rows = (int32_t)rows,
                          .shares = (int32_t)shares,
                          .blocks = (int32_t)MIN(shares, blocks),
                          .rosters = panels->rosters + first_row / panels->width * columns.members,
                          .letters = panels->letters,
                          .letters_a_column = panels->letters_a_column};
}
