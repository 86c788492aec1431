#include "cpu/lapack/arguments.h"

#include "cpu/lapack/routines.h"

static const int64_t QUERY = -1; // in either width

static const size_t offsets[P_PARAMETERS] = {
#define AT(field) offsetof(struct cpu_lapack, field)
    // clang-format off
    [P_UPLO] = AT(uplo), [P_TRANS] = AT(op), [P_DIAG] = AT(diagonal), [P_SIDE] = AT(side),
    [P_JOB] = AT(job), [P_JOBVT] = AT(job_vt), [P_RANGE] = AT(range), [P_ITYPE] = AT(pencil),
    [P_M] = AT(m), [P_N] = AT(n), [P_K] = AT(k), [P_NRHS] = AT(right_sides),
    [P_IL] = AT(lowest), [P_IU] = AT(highest), [P_VL] = AT(above), [P_VU] = AT(up_to), [P_RCOND] = AT(rcond),
    [P_A] = AT(a.data), [P_LDA] = AT(a.ld), [P_B] = AT(b.data), [P_LDB] = AT(b.ld),
    [P_Z] = AT(z.data), [P_LDZ] = AT(z.ld), [P_VT] = AT(vt.data), [P_LDVT] = AT(vt.ld),
    [P_IPIV] = AT(pivots), [P_TAU] = AT(tau), [P_W] = AT(values), [P_COUNT] = AT(count),
    [P_ISUPPZ] = AT(support), [P_IFAIL] = AT(failures), [P_INFO] = AT(info),
    [P_WORK] = AT(work[CPU_WORK].array), [P_LWORK] = AT(work[CPU_WORK].length),
    [P_RWORK] = AT(work[CPU_RWORK].array), [P_LRWORK] = AT(work[CPU_RWORK].length),
    [P_IWORK] = AT(work[CPU_IWORK].array), [P_LIWORK] = AT(work[CPU_IWORK].length),
    // clang-format on
};

static bool is_length(int parameter) { return parameter >= P_LWORK && parameter <= P_LIWORK; }

static bool is_real_work(int parameter) { return parameter == P_RWORK || parameter == P_LRWORK; }
static bool is_double(int parameter) { return (parameter >= P_VL && parameter <= P_RCOND) || parameter == P_ABSTOL; }

// LAPACKE's GESVD has SUPERB in the place of WORK. Neither says anything after a success.
static bool is_passed(const struct cpu_entry *entry, int parameter) {
    if (is_real_work(parameter) && !entry->is_complex) return false;
    if (parameter == P_INFO) return !cpu_is_lapacke(entry);
    if (entry->spelling->api != CPU_API_LAPACKE) return true;
    if (parameter == P_WORK) return entry->routine == SUNZI_ROUTINE_GESVD;
    return !is_length(parameter) && parameter != P_RWORK && parameter != P_IWORK;
}

static bool takes_word(const struct cpu_entry *entry, int parameter) {
    return is_passed(entry, parameter) && !(cpu_is_lapacke(entry) && is_double(parameter));
}

// What LAPACK does not reference may be any address. RANGE comes before its bounds.
static bool is_referenced(const struct cpu_lapack *call, int parameter) {
    if (parameter == P_IL || parameter == P_IU) return call->range == 'I';
    if (parameter == P_VL || parameter == P_VU) return call->range == 'V';
    return parameter != P_ABSTOL;
}

static char capital(char letter) {
    if (!letter) return '?';
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

static bool decode(struct cpu_lapack *call, int parameter, char *address) {
    void *field = (char *)call + offsets[parameter];
    if (!address) return parameter >= P_Z;
    if (parameter < P_ITYPE)
        *(char *)field = capital(*address);
    else if (parameter < P_VL)
        *(int64_t *)field = cpu_get_integer(call, address, 0);
    else
        memcpy(field, parameter < P_A ? (void *)address : (void *)&address, sizeof(uint64_t));
    if (is_length(parameter)) call->work[parameter - P_LWORK].has_length = true;
    return true;
}

bool cpu_decode_lapack(const struct cpu_entry *entry, int bits, const struct cpu_registers *registers,
                       const uint64_t *stack, struct cpu_lapack_arguments *arguments, struct cpu_lapack *call) {
    enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102 };
    const bool by_value = cpu_is_lapacke(entry);
    const int32_t layout = by_value ? (int32_t)registers->words[0] : COLUMN_MAJOR;
    *call = (struct cpu_lapack){{.batch = 1, .routine = entry->routine, .is_complex = entry->is_complex},
                                .bits = bits,
                                .is_row_major = layout == ROW_MAJOR};
    *arguments = (struct cpu_lapack_arguments){
        entry, {registers->words[0]}, {registers->vectors[0][0], registers->vectors[1][0], registers->vectors[2][0]}};
    bool is_whole = layout == ROW_MAJOR || layout == COLUMN_MAJOR;
    int place = by_value;
    double *next_double = arguments->doubles;
    for (const uint8_t *parameter = cpu_routine_of(call)->parameters; *parameter; parameter++) {
        if (!is_passed(entry, *parameter)) continue;
        void *address;
        if (takes_word(entry, *parameter)) {
            uint64_t *word = &arguments->words[place];
            *word = cpu_word_at(registers, stack, place++);
            address = by_value && *parameter < P_A ? word : (void *)*word;
        } else {
            address = next_double++;
        }
        if (is_referenced(call, *parameter)) is_whole &= decode(call, *parameter, address);
    }
    while (place < CPU_MOST_LAPACK_WORDS) arguments->words[place++] = 1;
    return is_whole;
}

uint64_t cpu_invoke_lapack(void *function, const struct cpu_lapack_arguments *arguments) {
#define NINE_TYPES uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t
#define NINE(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7], (w)[8]
    typedef uint64_t routine(NINE_TYPES, NINE_TYPES, NINE_TYPES, double, double, double);
    const uint64_t *words = arguments->words;
    const double *doubles = arguments->doubles;
    return ((routine *)function)(NINE(words), NINE(words + 9), NINE(words + 18), doubles[0], doubles[1], doubles[2]);
}

bool cpu_is_query(const struct cpu_lapack *call) {
    return call->work[CPU_WORK].length == QUERY || call->work[CPU_RWORK].length == QUERY ||
           call->work[CPU_IWORK].length == QUERY;
}

// An array of no length has no room for the answer.
static bool has_some_work(const struct cpu_lapack *call) {
    for (int i = 0; i < CPU_WORK_ARRAYS; i++)
        if (call->work[i].has_length && call->work[i].length < 1) return false;
    return true;
}

void cpu_query_work(void *function, struct cpu_lapack_arguments arguments, const struct cpu_lapack *call) {
    if (!call->work[CPU_WORK].has_length || !has_some_work(call)) return;
    int64_t queries[CPU_WORK_ARRAYS] = {QUERY, QUERY, QUERY};
    const bool by_value = cpu_is_lapacke(arguments.entry);
    uint64_t *word = arguments.words + by_value;
    for (const uint8_t *parameter = cpu_routine_of(call)->parameters; *parameter; parameter++) {
        if (!takes_word(arguments.entry, *parameter)) continue;
        if (is_length(*parameter)) *word = by_value ? (uint64_t)QUERY : (uintptr_t)&queries[*parameter - P_LWORK];
        word++;
    }
    cpu_invoke_lapack(function, &arguments);
}

bool cpu_has_enough_work(const struct cpu_lapack *call) {
    if (!has_some_work(call)) return false;
    for (int i = 0; i < CPU_WORK_ARRAYS; i++) {
        const struct cpu_work *work = &call->work[i];
        if (!work->has_length) continue;
        const double best = i == CPU_IWORK ? (double)cpu_get_integer(call, work->array, 0) : *(double *)work->array;
        if ((double)work->length < MIN(work->least, best)) return false;
    }
    return true;
}
