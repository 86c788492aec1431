#include "cpu/entry.h"

#define QUOTE(text) #text
#define QUOTED(text) QUOTE(text)
#define AS_SPELLING(SPELLING, prefix, CASE, suffix, API, bits, ...)                                                    \
    static const struct cpu_spelling spelling_##SPELLING = {QUOTED(CPU_##CASE(prefix, idamax, IDAMAX, suffix)),        \
                                                            QUOTED(CPU_##CASE(prefix, ilaver, ILAVER, suffix)),        \
                                                            CPU_API_##API, bits};
CPU_SPELLINGS(AS_SPELLING, )
CPU_INNER_SPELLINGS(AS_SPELLING, )

const struct cpu_entry cpu_entries[CPU_ENTRIES] = {
#define CPU_SYMBOL(symbol, ROUTINE, is_complex, SPELLING)                                                              \
    {#symbol, SUNZI_ROUTINE_##ROUTINE, is_complex, &spelling_##SPELLING},
#include "cpu/symbols.def"
#undef CPU_SYMBOL
};

const struct cpu_entry *cpu_gemm_beside(const struct cpu_entry *entry) {
    const struct cpu_entry *gemm = cpu_entries;
    while (gemm->routine != SUNZI_ROUTINE_GEMM || gemm->is_complex != entry->is_complex ||
           gemm->spelling != entry->spelling)
        gemm++;
    return gemm;
}
