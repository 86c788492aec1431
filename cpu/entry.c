#include "cpu/entry.h"

#define QUOTE(text) #text
#define QUOTED(text) QUOTE(text)
#define PROBE_LOWER CPU_LOWER
#define PROBE_UPPER CPU_UPPER
#define PROBE_WITH_WORK CPU_LOWER
#define AS_SPELLING(SPELLING, prefix, CASE, suffix, API, bits, ...)                                                    \
    static const struct cpu_spelling spelling_##SPELLING = {QUOTED(PROBE_##CASE(prefix, idamax, IDAMAX, suffix)),      \
                                                            QUOTED(PROBE_##CASE(prefix, ilaver, ILAVER, suffix)),      \
                                                            CPU_API_##API, bits};
CPU_SPELLINGS(AS_SPELLING, )
CPU_LAPACKE_SPELLINGS(AS_SPELLING, )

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
