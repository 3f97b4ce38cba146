#include "symbols/package.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

/* The sections of one unit, as a .dwo file would name them. The last two come from the program. */
enum section {
    INFO,
    ABBREVIATIONS,
    STRING_OFFSETS,
    RANGE_LISTS,
    STRINGS,
    ADDRESSES,
    RANGES,
    SECTIONS
};

static const char *const names[SECTIONS] = {
    ".debug_info.dwo", ".debug_abbrev.dwo", ".debug_str_offsets.dwo", ".debug_rnglists.dwo",
    ".debug_str.dwo",  ".debug_addr.dwo",   ".debug_ranges.dwo",
};

/* The index's numbers for the first four. Before version 5 the last stands for something else. */
static const uint32_t column_ids[] = {1, 3, 6, 8};

struct bytes {
    const uint8_t *start;
    uint64_t size;
};

/* The index starts with this. Then come each slot's unit id, each slot's row (from 1), the columns'
 * ids, each row's offsets, and each row's sizes. */
struct index_header {
    uint32_t version, column_count, unit_count, slot_count;
};

struct package {
    Elf *elf;
    struct bytes sections[SECTIONS], index;
    struct index_header header;
    GPtrArray *units;
};

/* An ELF file of headers alone. Its sections are then pointed at the unit's parts, uncopied. */
struct unit_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + SECTIONS];
    char names[256];
    Elf *elf;
    Dwarf *dwarf;
};

static struct bytes find_section(Elf *elf, const char *name)
{
    size_t name_table = 0;
    elf_getshdrstrndx(elf, &name_table);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) != NULL && gelf_getshdr(section, &header) != NULL;) {
        if (g_strcmp0(elf_strptr(elf, name_table, header.sh_name), name) != 0)
            continue;
        if ((header.sh_flags & SHF_COMPRESSED) != 0 && elf_compress(section, 0, 0) < 0)
            break;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data != NULL && data->d_buf != NULL)
            return (struct bytes){data->d_buf, data->d_size};
    }
    return (struct bytes){0};
}

/* What lies outside `whole` is left out. */
static struct bytes part_of(struct bytes whole, uint64_t offset, uint64_t size)
{
    return offset < whole.size
               ? (struct bytes){whole.start + offset, MIN(size, whole.size - offset)}
               : (struct bytes){0};
}

/* A number of the index, or 0 if the index ends before it. */
static uint64_t index_number(const struct package *package, uint64_t offset, size_t size_bytes)
{
    const struct bytes part = part_of(package->index, offset, size_bytes);
    uint64_t number = 0;
    if (part.size == size_bytes)
        memcpy(&number, part.start, size_bytes);
    return number;
}

static void free_unit(void *pointer)
{
    struct unit_file *file = pointer;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    g_free(file);
}

struct package *package_open(const char *path, Dwarf *dwarf)
{
    const int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    struct package *package = g_new0(struct package, 1);
    package->units = g_ptr_array_new_with_free_func(free_unit);
    package->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    for (enum section i = INFO; i < ADDRESSES; i++)
        package->sections[i] = find_section(package->elf, names[i]);
    package->index = find_section(package->elf, ".debug_cu_index");
    elf_cntl(package->elf, ELF_C_FDDONE);
    close(fd);
    package->sections[ADDRESSES] = find_section(dwarf_getelf(dwarf), ".debug_addr");
    package->sections[RANGES] = find_section(dwarf_getelf(dwarf), ".debug_ranges");
    if (package->index.size >= sizeof package->header) {
        memcpy(&package->header, package->index.start, sizeof package->header);
        if (package->header.slot_count <= package->index.size &&
            package->header.column_count <= package->index.size)
            return package;
    }
    package_close(package);
    return NULL;
}

void package_close(struct package *package)
{
    if (package == NULL)
        return;
    g_ptr_array_unref(package->units);
    elf_end(package->elf);
    g_free(package);
}

/* The index is a hash table with a second hash as its step. Returns 0 if the unit is not there. */
static uint64_t find_row(const struct package *package, uint64_t id)
{
    const uint64_t slot_count = package->header.slot_count, first = sizeof package->header;
    for (uint64_t tries = 0; tries < slot_count; tries++) {
        const uint64_t slot = (id + tries * (id >> 32 | 1)) & (slot_count - 1);
        const uint64_t row = index_number(package, first + 8 * slot_count + 4 * slot, 4);
        if (row == 0 || index_number(package, first + 8 * slot, 8) == id)
            return row;
    }
    return 0;
}

static struct bytes find_part(const struct package *package, uint64_t row, enum section section)
{
    const struct index_header *header = &package->header;
    const uint64_t ids = sizeof *header + 12 * (uint64_t)header->slot_count;
    const uint64_t row_bytes = 4 * (uint64_t)header->column_count;
    for (uint64_t at = ids; at < ids + row_bytes; at += 4)
        if (index_number(package, at, 4) == column_ids[section])
            return part_of(package->sections[section],
                           index_number(package, at + row * row_bytes, 4),
                           index_number(package, at + (header->unit_count + row) * row_bytes, 4));
    return (struct bytes){0};
}

/* The program's section, from where the skeleton says that its own part begins. */
static struct bytes from_base(struct bytes section, Dwarf_Die *skeleton, uint32_t name,
                              uint32_t older_name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word base = 0;
    if (dwarf_attr(skeleton, name, &attribute) != NULL ||
        dwarf_attr(skeleton, older_name, &attribute) != NULL)
        dwarf_formudata(&attribute, &base);
    return part_of(section, base, UINT64_MAX);
}

static struct unit_file *open_unit(const struct bytes *parts)
{
    struct unit_file *file = g_new0(struct unit_file, 1);
    file->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct unit_file, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(file->sections),
        .e_shstrndx = 1,
    };
    file->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct unit_file, names),
                                     .sh_size = sizeof file->names};
    char *name = file->names + 1;
    for (enum section i = INFO; i < SECTIONS; i++) {
        file->sections[2 + i] =
            (Elf64_Shdr){.sh_name = (uint32_t)(name - file->names), .sh_type = SHT_PROGBITS};
        name = stpcpy(name, names[i]) + 1;
    }
    file->elf = elf_memory((char *)file, offsetof(struct unit_file, elf));
    for (enum section i = INFO; i < SECTIONS; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(file->elf, 2 + i), NULL);
        if (data != NULL) {
            data->d_buf = (void *)parts[i].start;
            data->d_size = parts[i].size;
        }
    }
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return file;
}

bool package_find_unit(struct package *package, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    const uint64_t row = find_row(package, id);
    if (row == 0)
        return false;
    struct bytes parts[SECTIONS] = {
        [STRINGS] = package->sections[STRINGS],
        [ADDRESSES] =
            from_base(package->sections[ADDRESSES], skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base),
        [RANGES] = from_base(package->sections[RANGES], skeleton, DW_AT_GNU_ranges_base,
                             DW_AT_GNU_ranges_base),
    };
    for (enum section i = INFO; i < STRINGS; i++)
        parts[i] = find_part(package, row, i);
    struct unit_file *file = open_unit(parts);
    g_ptr_array_add(package->units, file);
    return dwarf_get_units(file->dwarf, NULL, &(Dwarf_CU *){NULL}, NULL, NULL, root, NULL) == 0;
}
