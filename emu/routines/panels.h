// How LU and QR cut their columns into panels, and each panel's rows into shares.
#ifndef SUNZI_EMU_ROUTINES_PANELS_H
#define SUNZI_EMU_ROUTINES_PANELS_H

#include "emu/routines/routines.h"

// What the panels of one factorisation have in common.
struct panels {
    int64_t width;
    uint32_t *rosters; // [panel][member]
    struct letter *letters;
    int64_t letters_a_column;
};

// For the matrix `a`. It takes memory from the walk's stack, and adds the action that clears it.
struct panels sunzi_begin_panels(struct walk *walk, struct sunzi_view a);

// `columns` start on the diagonal, at a multiple of the width.
struct panel sunzi_panel(const struct walk *walk, const struct panels *panels, struct sunzi_view columns,
                         int64_t first_row);

// QR of `a`, which starts on the diagonal at `first_row` of the panels' matrix, and goes down to its last row.
void sunzi_factor_qr(struct walk *walk, const struct panels *panels, struct sunzi_view a, struct sunzi_view tau,
                     int64_t first_row);

#endif
