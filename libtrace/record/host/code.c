/* Sites for addresses in the program's code. Each frame is stored as a module and an offset, which
 * `emberline record` turns into a function, a file and a line. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "record/host/sites.h"

enum { CACHE_WAYS = 8, MAX_BUILD_ID_BYTES = 64 };

uint64_t ember_code_cache[EMBER_CODE_SLOTS];

/* A bit for each part of the cache that has a slot filled, so that emptying it is quick. */
enum { PART_COUNT = 4096, PART_SLOTS = EMBER_CODE_SLOTS / PART_COUNT };
static _Atomic uint64_t filled_parts[PART_COUNT / 64];

struct module {
    uintptr_t address; /* that it was looked for by */
    uintptr_t bias;
    const char *name; /* NULL if no module holds the address */
    const uint8_t *build_id;
    size_t build_id_bytes;
};

static void find_build_id(struct module *module, const ElfW(Phdr) * segment)
{
    const size_t unit = segment->p_align == 8 ? 8 : 4;
    const uint8_t *const notes = (const uint8_t *)(module->bias + segment->p_vaddr);
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *const note = (const void *)&notes[at];
        const size_t data = ember_round_up(at + sizeof *note + note->n_namesz, unit);
        at = ember_round_up(data + note->n_descsz, unit);
        if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= MAX_BUILD_ID_BYTES) {
            module->build_id = &notes[data];
            module->build_id_bytes = note->n_descsz;
        }
    }
}

/* The program's own segments may lie apart, so that the loader gives only one of them. */
static const ElfW(Phdr) * find_segments(const struct dl_find_object *found, size_t *count)
{
    if (found->dlfo_link_map->l_name[0] == 0) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    const ElfW(Ehdr) *const header = found->dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > getauxval(AT_PAGESZ))
        return NULL;
    *count = header->e_phnum;
    return (const void *)((const uint8_t *)header + header->e_phoff);
}

/* Not dl_iterate_phdr(): the holder of its lock may be waiting for a mutex that this thread has,
 * and in a forked child nobody is left to release it. */
static struct module find_module(const void *address)
{
    struct module module = {.address = (uintptr_t)address};
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return module;
    module.name = found.dlfo_link_map->l_name;
    module.bias = found.dlfo_link_map->l_addr;
    size_t count = 0;
    const ElfW(Phdr) *const segments = find_segments(&found, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_NOTE)
            find_build_id(&module, &segments[i]);
    return module;
}

/* Finds or adds the module's site, with the lock held. The loader has no name for the program, and
 * only a relative one for some plugins. */
static ember_site add_module(const struct module *module)
{
    static char program[PATH_MAX], path[PATH_MAX], folder[PATH_MAX];
    static char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    if (module->name == NULL)
        return 0;
    if (module->name[0] == 0) {
        if (program[0] == 0 && readlink("/proc/thread-self/exe", program, sizeof program - 1) < 0)
            program[0] = 0;
    } else {
        const bool is_relative = module->name[0] != '/' && getcwd(folder, sizeof folder) != NULL;
        snprintf(path, sizeof path, "%.2048s%s%s", is_relative ? folder : "",
                 is_relative ? "/" : "", module->name);
    }
    build_id[0] = 0;
    for (size_t i = 0; i < module->build_id_bytes; i++)
        snprintf(&build_id[2 * i], 3, "%02x", module->build_id[i]);
    return ember_sites_add(&(struct ember_site_view){
        .kind = EMBER_SITE_MODULE, .text = {module->name[0] == 0 ? program : path, build_id}});
}

struct new_code {
    enum ember_code kind;
    uint32_t count;
    const void *const *addresses;
    ember_site site; /* the result */
};

static void add_code(void *pointer)
{
    struct new_code *const code = pointer;
    struct ember_entry entry;
    ember_host_enter(&entry);
    struct ember_site_frame frames[EMBER_MAX_FRAMES] = {0};
    for (uint32_t i = 0; i < code->count; i++) {
        const struct module module = find_module(code->addresses[i]);
        frames[i] = (struct ember_site_frame){module.address - module.bias, add_module(&module)};
    }
    const char *const path = ember_area_site(&ember_setup.shared, frames[0].module).text[0];
    char name[128];
    snprintf(name, sizeof name, "%.100s%s0x%" PRIx64, basename(path), path[0] != 0 ? "+" : "",
             frames[0].offset);
    code->site = ember_sites_add(&(struct ember_site_view){
        .kind = code->kind == EMBER_CODE_ENTRY ? EMBER_SITE_ENTRY : EMBER_SITE_RETURN,
        .frame_count = code->count,
        .frames = frames,
        .text = {name, ""},
    });
    ember_host_leave(&entry);
}

/* A backtrace may be in any of CACHE_WAYS slots in a row. When all are taken, it replaces the last.
 */
ember_site ember_site_of_frames(enum ember_code kind, const void *const *frames, uint32_t count)
{
    count = count < EMBER_MAX_FRAMES ? count : EMBER_MAX_FRAMES;
    const uint64_t hash = ember_hash_code(kind, frames, count);
    uint64_t *slot = NULL;
    for (uint64_t way = 0; way < CACHE_WAYS; way++) {
        slot = &ember_code_cache[(hash + way) % EMBER_CODE_SLOTS];
        const uint64_t word = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
        if (word == 0)
            break;
        if ((word ^ hash) < EMBER_MAX_SITES)
            return (ember_site)(word % EMBER_MAX_SITES);
    }
    if (count == 0 || !ember_host_is_recording())
        return 0;
    struct new_code code = {kind, count, frames, 0};
    ember_on_side_stack(add_code, &code);
    /* Releases the site to the look-ups, here and in emit.h. */
    __atomic_store_n(slot, hash - hash % EMBER_MAX_SITES + code.site, __ATOMIC_RELEASE);
    const size_t part = (size_t)(slot - ember_code_cache) / PART_SLOTS;
    atomic_fetch_or(&filled_parts[part / 64], UINT64_C(1) << part % 64);
    return code.site;
}

void ember_forget_code(void)
{
    for (size_t word = 0; word < PART_COUNT / 64; word++) {
        uint64_t parts = filled_parts[word] != 0 ? atomic_exchange(&filled_parts[word], 0) : 0;
        for (; parts != 0; parts &= parts - 1) {
            const size_t part = word * 64 + (size_t)__builtin_ctzll(parts);
            for (size_t i = 0; i < PART_SLOTS; i++)
                __atomic_store_n(&ember_code_cache[part * PART_SLOTS + i], 0, __ATOMIC_RELAXED);
        }
    }
}
