#include "shim/common/dynamic.h"

#include <string.h>
#include <sys/auxv.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, POINTER_IN_DATA = R_X86_64_64 };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT, POINTER_IN_DATA = R_AARCH64_ABS64 };
#endif

enum { FIRST_VERSION = VER_NDX_GLOBAL + 1, HIDDEN_VERSION = 0x8000 };

struct tables {
    const Elf64_Sym *symbols;
    const char *strings;
    const uint32_t *gnu_hash, *old_hash;
    const Elf64_Versym *versions;
    const Elf64_Verdef *defined_versions;
    const Elf64_Verneed *needed_versions;
    const Elf64_Rela *relocations, *call_relocations;
    size_t relocation_count, call_relocation_count;
    size_t relative_count; // these come first, and name no symbol
};

// glibc adds the base to most of these addresses in place, unless the section is read-only.
static const void *table_at(const struct sunzi_object *object, uintptr_t address) {
    return (const void *)(sunzi_object_holds(object, (const void *)address) ? address : object->base + address);
}

static void read_entry(const struct sunzi_object *object, const Elf64_Dyn *entry, struct tables *tables) {
    const uintptr_t value = entry->d_un.d_val;
    switch (entry->d_tag) {
    case DT_SYMTAB: tables->symbols = table_at(object, value); break;
    case DT_STRTAB: tables->strings = table_at(object, value); break;
    case DT_GNU_HASH: tables->gnu_hash = table_at(object, value); break;
    case DT_HASH: tables->old_hash = table_at(object, value); break;
    case DT_VERSYM: tables->versions = table_at(object, value); break;
    case DT_VERDEF: tables->defined_versions = (const void *)(object->base + value); break;
    case DT_VERNEED: tables->needed_versions = (const void *)(object->base + value); break;
    case DT_RELA: tables->relocations = table_at(object, value); break;
    case DT_JMPREL: tables->call_relocations = table_at(object, value); break;
    case DT_RELASZ: tables->relocation_count = value / sizeof(Elf64_Rela); break;
    case DT_PLTRELSZ: tables->call_relocation_count = value / sizeof(Elf64_Rela); break;
    case DT_RELACOUNT: tables->relative_count = value; break;
    default: break;
    }
}

// False if the object has no symbols.
static bool read_tables(const struct sunzi_object *object, struct tables *tables) {
    *tables = (struct tables){0};
    for (int i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type != PT_DYNAMIC) continue;
        const Elf64_Dyn *entry = (const void *)(object->base + object->segments[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++) read_entry(object, entry, tables);
    }
    return tables->symbols && tables->strings;
}

// The records of versions are chained by their distances in bytes, and 0 ends a chain.
static const void *follow(const void *record, size_t distance) {
    return distance ? (const char *)record + distance : NULL;
}

static int version_number(const struct tables *tables, size_t symbol) {
    return tables->versions ? tables->versions[symbol] & ~HIDDEN_VERSION : VER_NDX_GLOBAL;
}

static bool is_hidden(const struct tables *tables, size_t symbol) {
    return tables->versions && (tables->versions[symbol] & HIDDEN_VERSION);
}

static const char *version_of(const struct tables *tables, size_t symbol) {
    const int number = version_number(tables, symbol);
    if (number < FIRST_VERSION) return NULL;
    for (const Elf64_Verdef *own = tables->defined_versions; own; own = follow(own, own->vd_next)) {
        const Elf64_Verdaux *version = follow(own, own->vd_aux);
        if (version && own->vd_ndx == number) return tables->strings + version->vda_name;
    }
    for (const Elf64_Verneed *file = tables->needed_versions; file; file = follow(file, file->vn_next)) {
        const Elf64_Vernaux *version = follow(file, file->vn_aux);
        for (; version; version = follow(version, version->vna_next))
            if ((version->vna_other & ~HIDDEN_VERSION) == number) return tables->strings + version->vna_name;
    }
    return NULL;
}

uint32_t sunzi_hash_name(const char *name) {
    enum { SEED = 5381, FACTOR = 33 };
    uint32_t hash = SEED;
    for (; *name; name++) hash = hash * FACTOR + (unsigned char)*name;
    return hash;
}

struct span {
    size_t first, end;
};

// The symbols that may have this name: one bucket of GNU's table, or all of them where there is only System V's.
static struct span candidates(const struct tables *tables, const char *name) {
    enum { BUCKETS, FIRST_HASHED, FILTER_WORDS, FILTER_SHIFT, HEADER }; // a word of the filter has 64 bits
    enum { OLD_SYMBOL_COUNT = 1, LAST_IN_BUCKET = 1 };
    const uint32_t *table = tables->gnu_hash;
    if (!table) return (struct span){0, tables->old_hash ? tables->old_hash[OLD_SYMBOL_COUNT] : 0};
    if (!table[BUCKETS]) return (struct span){0};
    const uint32_t *buckets = table + HEADER + (size_t)2 * table[FILTER_WORDS];
    const uint32_t *hashes = buckets + table[BUCKETS];
    const size_t first = buckets[sunzi_hash_name(name) % table[BUCKETS]];
    if (!first) return (struct span){0};
    size_t last = first;
    while (!(hashes[last - table[FIRST_HASHED]] & LAST_IN_BUCKET)) last++;
    return (struct span){first, last + 1};
}

// A reference with no version takes the oldest definition. One with a version also takes a definition with none.
static bool suits(const struct tables *tables, size_t symbol, const char *version) {
    if (!version) return version_number(tables, symbol) <= FIRST_VERSION;
    const char *own = version_of(tables, symbol);
    return own ? strcmp(own, version) == 0 : !is_hidden(tables, symbol);
}

static void *address_of(const struct sunzi_object *object, const Elf64_Sym *symbol) {
    void *address = (void *)(object->base + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return address;
    return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
}

void *sunzi_definition(const struct sunzi_object *object, const char *name, const char *version) {
    struct tables tables;
    if (!read_tables(object, &tables)) return NULL;
    const struct span span = candidates(&tables, name);
    const Elf64_Sym *by_default = NULL;
    for (size_t i = span.first; i < span.end; i++) {
        const Elf64_Sym *symbol = &tables.symbols[i];
        if (symbol->st_shndx == SHN_UNDEF || strcmp(tables.strings + symbol->st_name, name) != 0) continue;
        if (suits(&tables, i, version)) return address_of(object, symbol);
        if (!version && !is_hidden(&tables, i)) by_default = symbol;
    }
    return by_default ? address_of(object, by_default) : NULL;
}

static void visit_relocation(const struct sunzi_object *object, const struct tables *tables,
                             const Elf64_Rela *relocation, const struct sunzi_import_visitor *visitor) {
    const uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (type != CALL_SLOT && type != ADDRESS_SLOT && type != POINTER_IN_DATA) return;
    if (relocation->r_addend || relocation->r_offset % sizeof(void *)) return;
    const size_t symbol = ELF64_R_SYM(relocation->r_info);
    const char *name = tables->strings + tables->symbols[symbol].st_name;
    if (!visitor->wants(name)) return;
    const struct sunzi_import import = {.slot = (void **)(object->base + relocation->r_offset),
                                        .name = name,
                                        .version = version_of(tables, symbol),
                                        .is_weak = ELF64_ST_BIND(tables->symbols[symbol].st_info) == STB_WEAK,
                                        .is_only_called = type == CALL_SLOT};
    visitor->visit(object, &import);
}

void sunzi_visit_imports(const struct sunzi_object *object, const struct sunzi_import_visitor *visitor) {
    struct tables tables;
    if (!read_tables(object, &tables)) return;
    for (size_t i = tables.relative_count; tables.relocations && i < tables.relocation_count; i++)
        visit_relocation(object, &tables, &tables.relocations[i], visitor);
    for (size_t i = 0; tables.call_relocations && i < tables.call_relocation_count; i++)
        visit_relocation(object, &tables, &tables.call_relocations[i], visitor);
}
