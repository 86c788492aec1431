#include "emu/plan/memo.h"

#include <assert.h>
#include <pthread.h>

#include "emu/routines/routines.h"

// A table that is half full is emptied, so it holds about 4 MB at the most.
enum { SLOT_BITS = 14, SLOTS = 1 << SLOT_BITS, MOST_ENTRIES = SLOTS / 2 };

struct entry {
    struct key key;
    char value[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *slots[SLOTS];
static int entries;

void sunzi_key_add(struct key *key, uint64_t word) {
    assert(key->length < MOST_KEY_WORDS);
    key->words[key->length++] = word;
}

// Several small numbers in one word.
static void add_bytes(struct key *key, const uint8_t bytes[static sizeof(uint64_t)]) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    sunzi_key_add(key, word);
}

#define ADD_BYTES(key, ...) add_bytes(key, (const uint8_t[sizeof(uint64_t)]){__VA_ARGS__})

struct key sunzi_key_of(enum memo_kind kind, const struct sunzi_tuning *t) {
    struct key key = {0};
    ADD_BYTES(&key, kind, t->precision, t->moduli, t->max_moduli, t->method);
    ADD_BYTES(&key, t->norm_bound, t->auto_workspace, t->mma_only, t->acts_large, t->verify);
    sunzi_key_add(&key, t->break_even);
    sunzi_key_add(&key, t->sm_target);
    sunzi_key_add(&key, t->rates.sm);
    sunzi_key_add(&key, t->rates.multiprocessors);
    sunzi_key_add(&key, double_bits(t->rates.fp64));
    sunzi_key_add(&key, double_bits(t->rates.int8));
    sunzi_key_add(&key, double_bits(t->rates.bandwidth));
    return key;
}

static void add_view(struct key *key, const struct sunzi_view *x) {
    sunzi_key_add(key, x->rows);
    sunzi_key_add(key, x->columns);
    sunzi_key_add(key, x->members);
    ADD_BYTES(key, x->is_complex, x->at.structure, x->at.stored, lies_along_rows(x->at));
}

void sunzi_key_add_product(struct key *key, const struct sunzi_product *p) {
    const struct operands x = operands_of(p);
    const struct sunzi_matrix b_transposed = transposed_view(p->b);
    const bool reads_c = p->beta.device || !read_coefficient(p, &p->beta).is_zero;
    add_view(key, &x.a);
    add_view(key, &x.b);
    ADD_BYTES(key, p->triangle, reads_c, lies_along_rows(p->d), sunzi_is_in_place(p),
              is_same_view(&p->a, &b_transposed, p->batch));
}

// None, thin or full: with A's size, that gives the view's.
static int vectors_in(const struct sunzi_view *x) { return !x->columns ? 0 : x->columns < x->rows ? 1 : 2; }

void sunzi_key_add_system(struct key *key, const struct sunzi_system *system) {
    add_view(key, &system->a);
    add_view(key, &system->b);
    sunzi_key_add(key, system->tau.rows);
    ADD_BYTES(key, system->pivots.rows != NULL, system->transposes, system->conjugates, system->info_count > 0);
    ADD_BYTES(key, system->range.kind, system->pencil, system->wants_vectors);
    sunzi_key_add(key, system->range.kind == SUNZI_BY_INDEX ? system->range.count : 0);
    ADD_BYTES(key, vectors_in(&system->u), vectors_in(&system->v), system->is_normwise);
}

// The key's own, or the vacant one where it belongs.
static struct entry **slot_of(const struct key *key) {
    const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    uint64_t hash = 0;
    for (int i = 0; i < key->length; i++) hash = (hash ^ hash >> 32 ^ key->words[i]) * GOLDEN_RATIO;
    size_t at = hash >> (64 - SLOT_BITS);
    while (slots[at] && memcmp(slots[at]->key.words, key->words, sizeof key->words) != 0) at = (at + 1) % SLOTS;
    return &slots[at];
}

bool sunzi_recall(const struct key *key, void *value, size_t bytes) {
    if (pthread_mutex_trylock(&lock)) return false;
    const struct entry *entry = *slot_of(key);
    if (entry) memcpy(value, entry->value, bytes);
    pthread_mutex_unlock(&lock);
    return entry;
}

static void forget_all(void) {
    for (int at = 0; at < SLOTS; at++) {
        free(slots[at]);
        slots[at] = NULL;
    }
    entries = 0;
}

void sunzi_remember(const struct key *key, const void *value, size_t bytes) {
    if (pthread_mutex_trylock(&lock)) return;
    if (entries == MOST_ENTRIES) forget_all();
    struct entry **slot = slot_of(key);
    if (!*slot && (*slot = malloc(sizeof **slot + bytes))) {
        (*slot)->key = *key;
        memcpy((*slot)->value, value, bytes);
        entries++;
    }
    pthread_mutex_unlock(&lock);
}
