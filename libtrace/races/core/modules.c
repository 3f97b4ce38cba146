#include "races/core/modules.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/imports.h"
#include "races/core/report.h"
#include "races/core/shadow.h"

/* In the order of the log's modules. One that is unloaded stays, and a later one may overlap it. */
static struct extent {
    uintptr_t start, end, bias;
    uint64_t name_hash;
    enum module_kind kind;
} extents[RACE_LOG_MODULES];
static _Atomic uint32_t count;
static uint64_t loads_seen;
static THREAD_LOCAL const struct extent *last_found;

static const struct extent *extent_at(uintptr_t address)
{
    const struct extent *extent = last_found;
    if (extent != NULL && address >= extent->start && address < extent->end)
        return extent;
    for (extent = extents + count; extent-- > extents;)
        if (address >= extent->start && address < extent->end)
            return last_found = extent;
    return NULL;
}

enum module_kind module_kind_at(uintptr_t code)
{
    const struct extent *const extent = extent_at(code);
    return extent != NULL ? extent->kind : MODULE_UNCHECKED;
}

struct logged_address module_address(uintptr_t address)
{
    const struct extent *const extent = extent_at(address);
    if (extent == NULL)
        return (struct logged_address){0, address};
    return (struct logged_address){(uint64_t)(extent - extents) + 1, address - extent->bias};
}

static void *read_import(const struct import *import, void *user)
{
    if (strcmp(import->name, "__tsan_init") == 0)
        *(enum module_kind *)user = MODULE_CHECKED;
    if (strcmp(import->name, "GOMP_target_ext") == 0 ||
        strncmp(import->name, "__tgt_target", 12) == 0)
        note(RACE_NOTE_OFFLOAD);
    return NULL;
}

static enum module_kind kind_of(const struct dl_phdr_info *module)
{
    if (module_definition(module, "GOMP_parallel") != NULL ||
        module_definition(module, "_gfortran_st_write") != NULL)
        return MODULE_RUNTIME;
    enum module_kind kind = MODULE_UNCHECKED;
    imports_redirect_in(module, read_import, &kind);
    return kind;
}

static void read_build_id(const char *at, const char *end, struct logged_module *logged)
{
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *const header = (const void *)at;
        const char *const content = at + sizeof *header + ((header->n_namesz + 3) & ~3U);
        at = content + ((header->n_descsz + 3) & ~3U);
        if (header->n_type == NT_GNU_BUILD_ID && header->n_namesz == sizeof "GNU" && at <= end &&
            header->n_descsz <= sizeof logged->build_id) {
            memcpy(logged->build_id, content, header->n_descsz);
            logged->build_id_bytes = (uint8_t)header->n_descsz;
        }
    }
}

static void add(const struct dl_phdr_info *module)
{
    struct extent extent = {.start = UINTPTR_MAX, .bias = module->dlpi_addr};
    struct logged_module logged = {0};
    for (const char *at = module->dlpi_name; *at != 0; at++)
        extent.name_hash = mix(extent.name_hash + (uint8_t)*at);
    for (uint32_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &module->dlpi_phdr[i];
        const uintptr_t start = module->dlpi_addr + segment->p_vaddr,
                        end = start + segment->p_memsz;
        if (segment->p_type == PT_NOTE)
            read_build_id((const char *)start, (const char *)end, &logged);
        if (segment->p_type == PT_LOAD) {
            extent.start = start < extent.start ? start : extent.start;
            extent.end = end > extent.end ? end : extent.end;
        }
    }
    for (struct extent *old = extents; old < extents + count; old++) {
        if (old->start == extent.start && old->end == extent.end &&
            old->name_hash == extent.name_hash)
            return;
        if (old->start < extent.end && extent.start < old->end)
            old->end = 0;
    }
    char path[PATH_MAX];
    if (count == RACE_LOG_MODULES ||
        realpath(*module->dlpi_name != 0 ? module->dlpi_name : "/proc/self/exe", path) == NULL)
        return;
    extent.kind = kind_of(module);
    shadow_clear(extent.start, extent.end - extent.start);
    logged.is_checked = extent.kind == MODULE_CHECKED;
    memcpy(logged.path, path, strnlen(path, sizeof logged.path - 1));
    report_module(&logged);
    extents[count] = extent;
    count++;
}

/* The loader's lock keeps two threads from being here at once. */
static int visit(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size;
    bool *const is_first = user;
    if (*is_first && module->dlpi_adds == loads_seen)
        return 1;
    *is_first = false;
    loads_seen = module->dlpi_adds;
    add(module);
    return 0;
}

void modules_refresh(void)
{
    dl_iterate_phdr(visit, &(bool){true});
}
