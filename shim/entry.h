// The entry points of symbols.def, as a table.
#ifndef SUNZI_SHIM_ENTRY_H
#define SUNZI_SHIM_ENTRY_H

#include "policy/routine.h"
#include "shim/common/signatures.h"

enum sunzi_library_id {
#define SUNZI_LIBRARY(name, family) SUNZI_LIBRARY_##name,
#include "shim/libraries.def"
#undef SUNZI_LIBRARY
    SUNZI_LIBRARIES
};

enum sunzi_entry_id {
#define SUNZI_SYMBOL(name, ...) SUNZI_ENTRY_##name,
#include "shim/symbols.def"
#undef SUNZI_SYMBOL
    SUNZI_ENTRIES
};

// A typed entry is told its element by an argument.
enum sunzi_element { SUNZI_ELEMENT_REAL, SUNZI_ELEMENT_COMPLEX, SUNZI_ELEMENT_TYPED, SUNZI_ELEMENT_NONE };

enum sunzi_style {
    SUNZI_STYLE_SINGLE,
    SUNZI_STYLE_STRIDED,        // a batch whose members are evenly spaced
    SUNZI_STYLE_ARRAY,          // a batch with device arrays of pointers
    SUNZI_STYLE_GROUPED,        // several of those, whose sizes are in host arrays of int
    SUNZI_STYLE_GROUPED_64,     // or of int64_t
    SUNZI_STYLE_LEGACY,         // cublas.h: no handle, letters for enums, and scalars by value
    SUNZI_STYLE_LT,             // descriptors
    SUNZI_STYLE_XT,             // matrices on the host or on several cards, so counted but never taken
    SUNZI_STYLE_SOLVER,         // LAPACK in cuSOLVER: a workspace, and `info` on the device
    SUNZI_STYLE_SOLVER_ARRAY,   // a batch of that in cuSOLVER or cuBLAS, with device arrays of pointers
    SUNZI_STYLE_SOLVER_STRIDED, // a batch in cuSOLVER whose members follow each other
    SUNZI_STYLE_JACOBI,         // watched as OPAQUE is, and hands a Jacobi routine's parameters to the library
    SUNZI_STYLE_GET_SWEEPS,     // these two ask those parameters about the last call
    SUNZI_STYLE_GET_RESIDUAL,
    SUNZI_STYLE_OPAQUE,     // runs kernels of its own; only the number of calls is logged
    SUNZI_STYLE_SET_STREAM, // these two change the state of cublas.h
    SUNZI_STYLE_RESET,
};

struct sunzi_entry {
    const char *name;
    enum sunzi_library_id library;
    enum sunzi_routine routine;
    enum sunzi_element element;
    enum sunzi_style style;
    // Calls a function of this entry's signature. The legacy BLAS routines return nothing, so their status is noise.
    int (*invoke)(void *function, const struct sunzi_arguments *arguments);
};

extern const struct sunzi_entry sunzi_entries[SUNZI_ENTRIES];

// Alone among the routines, cuBLAS's batched GETRS has its `info` on the host.
static inline bool sunzi_has_host_info(const struct sunzi_entry *entry) {
    return entry->routine == SUNZI_ROUTINE_GETRS && entry->library == SUNZI_LIBRARY_cublas;
}

static inline bool sunzi_is_jacobi_query(const struct sunzi_entry *entry) {
    return entry->style == SUNZI_STYLE_GET_SWEEPS || entry->style == SUNZI_STYLE_GET_RESIDUAL;
}

// As in "libcublasLt".
extern const char *const sunzi_library_names[SUNZI_LIBRARIES];

#endif
