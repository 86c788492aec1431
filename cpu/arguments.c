#include "cpu/arguments.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a pointer to a 64-bit integer serves as one to a 32-bit one");

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102 };

enum parameter { END, SIDE, UPLO, OP_A, OP_B, DIAGONAL, M, N, K, LDA, LDB, LDC, A, B, C, ALPHA, BETA, PARAMETERS };

// Fortran's lists. CBLAS puts the order in front, and passes a real scalar by value.
static const uint8_t lists[][CPU_MOST_WORDS] = {
    [SUNZI_FORM_GENERAL] = {OP_A, OP_B, M, N, K, ALPHA, A, LDA, B, LDB, BETA, C, LDC},
    [SUNZI_FORM_SYMMETRIC] = {SIDE, UPLO, M, N, ALPHA, A, LDA, B, LDB, BETA, C, LDC},
    [SUNZI_FORM_TRIANGULAR] = {SIDE, UPLO, OP_A, DIAGONAL, M, N, ALPHA, A, LDA, B, LDB},
    [SUNZI_FORM_RANK_K] = {UPLO, OP_A, N, K, ALPHA, A, LDA, BETA, C, LDC},
    [SUNZI_FORM_RANK_2K] = {UPLO, OP_A, N, K, ALPHA, A, LDA, B, LDB, BETA, C, LDC},
};

static const size_t offsets[PARAMETERS] = {
#define AT(field) offsetof(struct cpu_call, field)
    [SIDE] = AT(side),         [UPLO] = AT(uplo), [OP_A] = AT(op_a),   [OP_B] = AT(op_b),
    [DIAGONAL] = AT(diagonal), [M] = AT(m),       [N] = AT(n),         [K] = AT(k),
    [LDA] = AT(a.ld),          [LDB] = AT(b.ld),  [LDC] = AT(c.ld),    [A] = AT(a.data),
    [B] = AT(b.data),          [C] = AT(c.data),  [ALPHA] = AT(alpha), [BETA] = AT(beta)};

// CBLAS numbers each letter's values from `first`.
static const struct {
    int first;
    const char *letters;
} enums[] = {
    [OP_A] = {111, "NTC"}, [OP_B] = {111, "NTC"}, [UPLO] = {121, "UL"}, [DIAGONAL] = {131, "NU"}, [SIDE] = {141, "LR"}};

static bool is_letter(int parameter) { return parameter < M; }
static bool is_integer(int parameter) { return parameter >= M && parameter < A; }
static bool is_scalar(int parameter) { return parameter >= ALPHA; }
static bool is_cblas(const struct cpu_entry *entry) { return entry->spelling->api == CPU_API_CBLAS; }
static const uint8_t *list_of(const struct cpu_entry *entry) { return lists[sunzi_routines[entry->routine].form]; }

static bool is_real_scalar(const struct cpu_entry *entry, int parameter) {
    return is_scalar(parameter) && (!entry->is_complex || entry->routine == SUNZI_ROUTINE_HERK ||
                                    (entry->routine == SUNZI_ROUTINE_HER2K && parameter == BETA));
}

static bool is_double(const struct cpu_entry *entry, int parameter) {
    return is_cblas(entry) && is_real_scalar(entry, parameter);
}

static char letter_of(const struct cpu_entry *entry, int parameter, uint64_t word) {
    if (is_cblas(entry)) {
        const uint32_t index = (uint32_t)word - (uint32_t)enums[parameter].first;
        if (index >= strlen(enums[parameter].letters)) return '?';
        return enums[parameter].letters[index];
    }
    if (!word) return '?';
    const char letter = *(const char *)word;
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

static int64_t integer_of(const struct cpu_entry *entry, int bits, uint64_t word) {
    if (is_cblas(entry)) return bits == 64 ? (int64_t)word : (int32_t)word;
    if (!word) return -1;
    return bits == 64 ? *(const int64_t *)word : *(const int32_t *)word;
}

static void fill_stock(struct cpu_arguments *arguments) {
    for (int i = 0; i < CPU_MOST_WORDS; i++) arguments->words[i] = 1;
    arguments->doubles[0] = arguments->doubles[1] = 0;
}

void cpu_gather(const struct cpu_entry *entry, const struct cpu_registers *registers, const uint64_t *stack,
                struct cpu_arguments *arguments) {
    int count = is_cblas(entry);
    for (const uint8_t *parameter = list_of(entry); *parameter; parameter++) count += !is_double(entry, *parameter);
    fill_stock(arguments);
    for (int i = 0; i < count; i++) arguments->words[i] = cpu_word_at(registers, stack, i);
    for (int i = 0; i < 2; i++) arguments->doubles[i] = registers->vectors[i][0];
}

// The sizes come before any scalar.
struct sunzi_shape cpu_read_shape(const struct cpu_entry *entry, int bits, const struct cpu_registers *registers,
                                  const uint64_t *stack) {
    struct sunzi_shape shape = {.batch = 1, .routine = entry->routine, .is_complex = entry->is_complex};
    const uint8_t *list = list_of(entry);
    const int first = is_cblas(entry);
    for (int i = 0; list[i] != ALPHA; i++) {
        if (is_letter(list[i])) continue;
        const int64_t size = integer_of(entry, bits, cpu_word_at(registers, stack, first + i));
        *(list[i] == M ? &shape.m : list[i] == N ? &shape.n : &shape.k) = size;
    }
    if (list[0] == UPLO) shape.m = shape.n;
    if (list[0] == SIDE)
        shape.k = letter_of(entry, SIDE, cpu_word_at(registers, stack, first)) == 'R' ? shape.n : shape.m;
    return shape;
}

static char other(char letter, char one, char another) {
    if (letter == one) return another;
    if (letter == another) return one;
    return letter;
}

// C' in column-major order is C in row-major order.
static void transpose(struct cpu_call *call) {
    const struct cpu_call given = *call;
    call->uplo = other(given.uplo, 'L', 'U');
    call->side = other(given.side, 'L', 'R');
    if (cpu_is_update(call)) {
        call->op_a = other(given.op_a, 'N', cpu_is_hermitian(call) ? 'C' : 'T');
        if (cpu_is_hermitian(call)) call->alpha[1] = -given.alpha[1];
        return;
    }
    call->m = given.n;
    call->n = given.m;
    if (cpu_has_side(call)) return;
    call->a = given.b;
    call->b = given.a;
    call->op_a = given.op_b;
    call->op_b = given.op_a;
}

static void fill_implied(struct cpu_call *call) {
    if (cpu_is_update(call)) call->m = call->n;
    if (cpu_has_side(call)) call->k = call->side == 'R' ? call->n : call->m;
    if (cpu_is_in_place(call)) call->c = call->b;
    if (cpu_form(call) == SUNZI_FORM_RANK_K) call->b = call->a;
}

bool cpu_decode(const struct cpu_entry *entry, int bits, const struct cpu_arguments *arguments, struct cpu_call *call) {
    *call = (struct cpu_call){.routine = entry->routine, .is_complex = entry->is_complex};
    const uint64_t *word = arguments->words;
    const double *value = arguments->doubles;
    const int32_t order = is_cblas(entry) ? (int32_t)*word++ : COLUMN_MAJOR;
    for (const uint8_t *parameter = list_of(entry); *parameter; parameter++) {
        void *field = (char *)call + offsets[*parameter];
        if (is_letter(*parameter))
            *(char *)field = letter_of(entry, *parameter, *word++);
        else if (is_integer(*parameter))
            *(int64_t *)field = integer_of(entry, bits, *word++);
        else if (!is_scalar(*parameter))
            *(char **)field = (char *)*word++;
        else if (is_double(entry, *parameter))
            *(double *)field = *value++;
        else if (*word)
            memcpy(field, (const void *)*word++, sizeof(double) << !is_real_scalar(entry, *parameter));
        else
            return false;
    }
    if (!call->is_complex && call->op_a == 'C') call->op_a = 'T';
    if (!call->is_complex && call->op_b == 'C') call->op_b = 'T';
    if (order == ROW_MAJOR) transpose(call);
    fill_implied(call);
    return order == ROW_MAJOR || order == COLUMN_MAJOR;
}

void cpu_encode(const struct cpu_entry *entry, const struct cpu_call *call, struct cpu_arguments *arguments) {
    fill_stock(arguments);
    uint64_t *word = arguments->words;
    double *value = arguments->doubles;
    if (is_cblas(entry)) *word++ = COLUMN_MAJOR;
    for (const uint8_t *parameter = list_of(entry); *parameter; parameter++) {
        const void *field = (const char *)call + offsets[*parameter];
        const bool is_matrix = *parameter >= A && *parameter <= C;
        if (is_matrix) {
            *word++ = (uintptr_t) * (char *const *)field;
        } else if (is_double(entry, *parameter)) {
            *value++ = *(const double *)field;
        } else if (!is_cblas(entry) || is_scalar(*parameter)) {
            *word++ = (uintptr_t)field;
        } else if (is_integer(*parameter)) {
            *word++ = (uint64_t) * (const int64_t *)field;
        } else {
            const char *letters = enums[*parameter].letters;
            *word++ = (uint64_t)(enums[*parameter].first + (strchr(letters, *(const char *)field) - letters));
        }
    }
}

void cpu_invoke(void *function, const struct cpu_arguments *arguments) {
    typedef uint64_t word;
    typedef void routine(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word,
                         double, double);
    const word *w = arguments->words;
    ((routine *)function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14],
                          arguments->doubles[0], arguments->doubles[1]);
}
