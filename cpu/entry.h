// The symbols of symbols.def, as a table.
#ifndef SUNZI_CPU_ENTRY_H
#define SUNZI_CPU_ENTRY_H

#include "policy/routine.h"

enum cpu_entry_id {
#define CPU_SYMBOL(symbol, ...) CPU_ENTRY_##symbol,
#include "cpu/symbols.def"
#undef CPU_SYMBOL
    CPU_ENTRIES,
    CPU_BLAS_ENTRIES = CPU_ENTRY_dpotrf_ // LAPACK's come last
};

enum cpu_api { CPU_API_FORTRAN, CPU_API_CBLAS, CPU_API_BARE, CPU_API_LAPACKE, CPU_API_LAPACKE_WORK };

struct cpu_spelling {
    const char *idamax, *ilaver; // those routines, spelled this way
    enum cpu_api api;
    int bits; // of an integer, or 0 if the library must be asked
};

struct cpu_entry {
    const char *name;
    enum sunzi_routine routine;
    bool is_complex;
    const struct cpu_spelling *spelling;
};

extern const struct cpu_entry cpu_entries[CPU_ENTRIES];

static inline bool cpu_is_lapacke(const struct cpu_entry *entry) { return entry->spelling->api >= CPU_API_LAPACKE; }

// The GEMM of the same type and spelling.
const struct cpu_entry *cpu_gemm_beside(const struct cpu_entry *entry);

#endif
