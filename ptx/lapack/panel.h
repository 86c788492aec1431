// A panel is the few columns that LU or QR factors one by one, in FP64. One multiprocessor of a slow card would take
// far too long, so its rows are dealt out in shares to a team of blocks, which exchange letters after each column.
#ifndef SUNZI_PTX_LAPACK_PANEL_H
#define SUNZI_PTX_LAPACK_PANEL_H

#include "ptx/base/shapes.h"
#include "ptx/lapack/arithmetic.h"

enum {
    WIDEST_PANEL = 64,    // in doubles, so half as many complex columns
    NARROWEST_PANEL = 16, // likewise
    SHARE_UNIT = 64,      // a share is a multiple of so many rows, so the first has all of the panel's diagonal
    PHASES_OF_ROWS = 8,   // threads that share a column, each with every eighth row
    LONGEST_SHARE = 1024,
    PANEL_SHARED_BYTES = 98 * 1024,
    PANEL_NOTES_BYTES = 4 * 1024, // of those, what is not the share
};

// 96 bits for another block. Each half carries the column's tag, so it needs no flag and no fence.
struct __attribute__((aligned(16))) letter {
    uint64_t half[2];
};

struct panel {
    struct sunzi_view columns; // from the diagonal down, with contiguous columns
    int32_t first_row;         // in the whole matrix
    int32_t share_rows, shares;
    int32_t blocks;         // that a member's team is to have
    uint32_t *rosters;      // [member], zero at first
    struct letter *letters; // [member][parity of the column][letters_a_column], zero before the call's first panel
    int64_t letters_a_column;
};

enum { LETTERS_A_ROW = WIDEST_PANEL + 2 }; // with one entry more

// For each share a row and one letter, and two rows for the whole team. With at most 2^22 shares, that fits 32 bits.
SHARED_FN int64_t letters_for(int shares) { return (int64_t)(shares + 2) * (LETTERS_A_ROW + 1); }

// In shared memory. The padding keeps neighbouring columns in different banks.
SHARED_FN int share_stride(int share_rows) { return share_rows + PHASES_OF_ROWS; }

SHARED_FN int panel_steps(const struct panel *p) { return min_int((int)p->columns.rows, (int)p->columns.columns); }

#endif
