#include "preload/threads/imports.h"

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

/* The loader has added the module's bias to these, unless the section is read-only. */
static const void *table_of(const struct dynamic *dynamic, size_t tag)
{
    const uintptr_t bias = dynamic->module->dlpi_addr;
    return (const void *)(dynamic->value[tag] + (dynamic->value[tag] < bias ? bias : 0));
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
        if (index == 0 || symbols[index].st_shndx != SHN_UNDEF || relocations[i].r_addend != 0)
            continue;
        void *replacement = choose(names + symbols[index].st_name, user);
        if (replacement != NULL)
            overwrite(dynamic->module,
                      (void **)(dynamic->module->dlpi_addr + relocations[i].r_offset), replacement);
    }
}

void imports_redirect_in(const struct dl_phdr_info *module, imports_chooser *choose, void *user)
{
    const ElfW(Phdr) *segment = segment_of(module, PT_DYNAMIC, 0);
    if (segment == NULL)
        return;
    struct dynamic dynamic = {.module = module};
    const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + segment->p_vaddr);
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
            dynamic.value[entry->d_tag] = entry->d_un.d_val;

    redirect_table(&dynamic, DT_RELA, DT_RELASZ, choose, user);
    if (dynamic.value[DT_PLTREL] == DT_RELA)
        redirect_table(&dynamic, DT_JMPREL, DT_PLTRELSZ, choose, user);
}

static void *choose_one(const char *name, void *user)
{
    const struct redirection *redirection = user;
    return strcmp(name, redirection->name) == 0 ? redirection->replacement : NULL;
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

static void *note_one(const char *name, void *user)
{
    struct search *search = user;
    search->found |= strcmp(name, search->name) == 0;
    return NULL;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *search)
{
    (void)size;
    imports_redirect_in(module, note_one, search);
    return 0;
}

bool imports_include(const char *name)
{
    struct search search = {name, false};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}
