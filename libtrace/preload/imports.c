#include "preload/imports.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct redirection {
    const char *name;
    void *replacement;
};

/* What a module's dynamic section says, by tag. */
struct dynamic {
    const struct dl_phdr_info *module;
    uintptr_t value[DT_JMPREL + 1];
    uintptr_t gnu_hash;
};

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *module, uint32_t type, uintptr_t at)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == type &&
            (at == 0 || at - module->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static struct dynamic read_dynamic(const struct dl_phdr_info *module)
{
    struct dynamic dynamic = {.module = module};
    const ElfW(Phdr) *segment = segment_of(module, PT_DYNAMIC, 0);
    if (segment == NULL)
        return dynamic;
    const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + segment->p_vaddr);
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
            dynamic.value[entry->d_tag] = entry->d_un.d_val;
        else if (entry->d_tag == DT_GNU_HASH)
            dynamic.gnu_hash = entry->d_un.d_val;
    }
    return dynamic;
}

/* The loader has added the module's bias to a table's address, unless the section is read-only. */
static const void *table_at(const struct dynamic *dynamic, uintptr_t address)
{
    const uintptr_t bias = dynamic->module->dlpi_addr;
    return (const void *)(address + (address < bias ? bias : 0));
}

static const void *table_of(const struct dynamic *dynamic, size_t tag)
{
    return table_at(dynamic, dynamic->value[tag]);
}

static void overwrite(const struct dl_phdr_info *module, void **slot, void *replacement)
{
    const ElfW(Phdr) *loaded = segment_of(module, PT_LOAD, (uintptr_t)slot);
    if (loaded == NULL || (loaded->p_flags & PF_W) == 0)
        return;

    /* The loader seals the whole pages of this segment, and not a last part of one. */
    const ElfW(Phdr) *relro = segment_of(module, PT_GNU_RELRO, (uintptr_t)slot);
    const uintptr_t page_bytes = (uintptr_t)getpagesize();
    const uintptr_t page = (uintptr_t)slot & -page_bytes;
    const bool sealed =
        relro != NULL && page + page_bytes <= module->dlpi_addr + relro->p_vaddr + relro->p_memsz;
    if (sealed && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, replacement, __ATOMIC_RELAXED);
    if (sealed)
        mprotect((void *)page, page_bytes, PROT_READ);
}

static void redirect_table(const struct dynamic *dynamic, size_t table_tag, size_t size_tag,
                           imports_chooser *choose, void *user)
{
    const ElfW(Rela) *relocations = table_of(dynamic, table_tag);
    const ElfW(Sym) *symbols = table_of(dynamic, DT_SYMTAB);
    const char *names = table_of(dynamic, DT_STRTAB);
    for (size_t i = 0; i < dynamic->value[size_tag] / sizeof *relocations; i++) {
        const size_t index = _ElfW(ELF, __ELF_NATIVE_CLASS, R_SYM)(relocations[i].r_info);
        if (index == 0 || relocations[i].r_addend != 0)
            continue;
        void **const slot = (void **)(dynamic->module->dlpi_addr + relocations[i].r_offset);
        const uint32_t type = ELF32_ST_TYPE(symbols[index].st_info);
        if (type != STT_FUNC && type != STT_NOTYPE)
            continue;
        const void *target;
        memcpy((void *)&target, (const void *)slot, sizeof target); /* It may not be aligned. */
        const struct import import = {names + symbols[index].st_name, target, type == STT_FUNC,
                                      symbols[index].st_shndx != SHN_UNDEF};
        void *replacement = choose(&import, user);
        if (replacement != NULL && replacement != import.target)
            overwrite(dynamic->module, slot, replacement);
    }
}

void imports_redirect_in(const struct dl_phdr_info *module, imports_chooser *choose, void *user)
{
    const struct dynamic dynamic = read_dynamic(module);
    redirect_table(&dynamic, DT_RELA, DT_RELASZ, choose, user);
    if (dynamic.value[DT_PLTREL] == DT_RELA)
        redirect_table(&dynamic, DT_JMPREL, DT_PLTRELSZ, choose, user);
}

static bool is_import_of(const struct import *import, const char *name)
{
    return !import->is_also_defined && strcmp(import->name, name) == 0;
}

static void *choose_one(const struct import *import, void *user)
{
    const struct redirection *redirection = user;
    return is_import_of(import, redirection->name) ? redirection->replacement : NULL;
}

static int redirect_module(struct dl_phdr_info *module, size_t size, void *redirection)
{
    (void)size;
    imports_redirect_in(module, choose_one, redirection);
    return 0;
}

void imports_redirect(const char *name, void *replacement)
{
    dl_iterate_phdr(redirect_module, &(struct redirection){name, replacement});
}

struct search {
    const char *name;
    bool found;
};

static void *note_one(const struct import *import, void *user)
{
    struct search *search = user;
    search->found |= is_import_of(import, search->name);
    return NULL;
}

bool module_imports(const struct dl_phdr_info *module, const char *name)
{
    struct search search = {name, false};
    imports_redirect_in(module, note_one, &search);
    return search.found;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *name)
{
    (void)size;
    return module_imports(module, name);
}

bool imports_include(const char *name)
{
    return dl_iterate_phdr(search_module, (void *)name) != 0;
}

static void *definition_at(const struct dynamic *dynamic, size_t index, const char *name)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)table_of(dynamic, DT_SYMTAB) + index;
    const char *names = table_of(dynamic, DT_STRTAB);
    if (symbol->st_shndx == SHN_UNDEF || strcmp(names + symbol->st_name, name) != 0)
        return NULL;
    return (void *)(dynamic->module->dlpi_addr + symbol->st_value);
}

/* The table is a header, a Bloom filter, the index of each bucket's first symbol, and then each
 * symbol's hash, whose lowest bit marks the end of a bucket. */
static void *find_by_gnu_hash(const struct dynamic *dynamic, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        uintptr_t filter[];
    } *table = table_at(dynamic, dynamic->gnu_hash);
    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
    const uint32_t *hashes = buckets + table->bucket_count;

    uint32_t hash = 5381;
    for (const char *at = name; *at != '\0'; at++)
        hash = hash * 33 + (uint8_t)*at;
    uint32_t index = table->bucket_count != 0 ? buckets[hash % table->bucket_count] : 0;
    while (index != 0) {
        const uint32_t listed = hashes[index - table->first_symbol];
        void *found = (listed | 1) == (hash | 1) ? definition_at(dynamic, index, name) : NULL;
        if (found != NULL)
            return found;
        index = listed & 1 ? 0 : index + 1;
    }
    return NULL;
}

void *module_definition(const struct dl_phdr_info *module, const char *name)
{
    const struct dynamic dynamic = read_dynamic(module);
    if (dynamic.gnu_hash != 0)
        return find_by_gnu_hash(&dynamic, name);

    /* The older kind of table is rare. Its second word is the number of symbols. */
    const Elf_Symndx *table = dynamic.value[DT_HASH] != 0 ? table_of(&dynamic, DT_HASH) : NULL;
    void *found = NULL;
    for (size_t index = 1; table != NULL && index < table[1] && found == NULL; index++)
        found = definition_at(&dynamic, index, name);
    return found;
}

bool module_holds(const struct dl_phdr_info *module, const void *address)
{
    return address != NULL && segment_of(module, PT_LOAD, (uintptr_t)address) != NULL;
}

struct holder_search {
    const void *address;
    struct dl_phdr_info *found;
};

static int copy_if_holder(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    const struct holder_search *search = user;
    if (!module_holds(module, search->address))
        return 0;
    *search->found = *module;
    return 1;
}

bool module_at(const void *address, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(copy_if_holder, &(struct holder_search){address, module}) != 0;
}

struct definer_search {
    const char *name;
    struct dl_phdr_info *found;
};

static int copy_if_definer(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    const struct definer_search *search = user;
    if (module_definition(module, search->name) == NULL)
        return 0;
    *search->found = *module;
    return 1;
}

bool module_defining(const char *name, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(copy_if_definer, &(struct definer_search){name, module}) != 0;
}

struct numbered_search {
    size_t skip_count;
    struct dl_phdr_info *found;
};

static int copy_until_numbered(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    struct numbered_search *search = user;
    *search->found = *module;
    return search->skip_count-- == 0;
}

bool module_numbered(size_t index, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(copy_until_numbered, &(struct numbered_search){index, module}) != 0;
}
