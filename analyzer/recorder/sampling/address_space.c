#include "recorder/sampling/address_space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/common/system.h"
#include "recorder/procfs.h"

/* A smashed stack is full of unknown addresses, and must not cost a read of the maps each time. */
#define RETRY_AFTER_NS (50 * EMBER_MS)
/* Code without a readable file cannot be checked, so its mapping is believed for this long. */
#define UNCHECKED_LIFE_NS (500 * EMBER_MS)

struct mapping {
    uint64_t start, end, offset, inode;
    char *name;
    struct code_file *file; /* NULL until an address in it is asked for */
    uint64_t bias;          /* the process's addresses less the file's own */
    uint64_t checked_in_sample;
};

struct address_space {
    struct code_cache *cache;
    GArray *mappings; /* the executable ones, by address */
    struct code_file *program;
    const struct vm_unwinder *vm; /* or NULL */
    bool has_leak_checker;        /* among the libraries: LD_PRELOAD can give any program one */
    uint64_t preload_start;       /* of the threads preload's code, or 0 */
    int64_t read_ns, retry_ns;

    uint64_t sample; /* counts them */
    uint32_t tid;
    int64_t now_ns;
    bool was_remapped;
};

static void clear_mapping(void *pointer)
{
    struct mapping *const mapping = pointer;
    code_file_unref(mapping->file);
    g_free(mapping->name);
}

struct address_space *address_space_create(struct code_cache *cache)
{
    struct address_space *const space = g_new0(struct address_space, 1);
    space->cache = cache;
    space->mappings = g_array_new(false, false, sizeof(struct mapping));
    g_array_set_clear_func(space->mappings, clear_mapping);
    return space;
}

void address_space_destroy(struct address_space *space)
{
    address_space_forget(space);
    g_array_unref(space->mappings);
    g_free(space);
}

void address_space_forget(struct address_space *space)
{
    g_array_set_size(space->mappings, 0);
    g_clear_pointer(&space->program, code_file_unref);
    space->has_leak_checker = false;
    space->preload_start = 0;
    space->read_ns = space->retry_ns = 0;
}

void address_space_set_vm(struct address_space *space, const struct vm_unwinder *vm)
{
    space->vm = vm;
}

static void begin_sample(struct address_space *space, uint32_t tid)
{
    space->sample++;
    space->tid = tid;
    space->now_ns = ember_monotonic_ns();
    space->was_remapped = false;
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE NAME". */
static bool parse_mapping(char *line, struct mapping *mapping)
{
    char *at = line;
    *mapping = (struct mapping){.start = strtoull(at, &at, 16)};
    if (*at != '-')
        return false;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 5) < 5 || at[3] != 'x')
        return false;
    mapping->offset = strtoull(at + 5, &at, 16);
    at = *at != '\0' ? strchr(at + 1, ' ') : NULL;
    if (at == NULL)
        return false;
    mapping->inode = strtoull(at, &at, 10);
    mapping->name = g_strdup(g_strstrip(at));
    return true;
}

static bool is_leak_checker(const char *name)
{
    return strstr(name, "/libasan.so") != NULL || strstr(name, "/liblsan.so") != NULL ||
           strstr(name, "/libclang_rt.asan") != NULL;
}

/* Reads the maps, once in a sample at most. Those of a process that has ended stay as they were. */
static bool read_maps(struct address_space *space)
{
    if (space->read_ns == space->now_ns)
        return false;
    space->read_ns = space->now_ns;
    g_autofree char *path = procfs_path(space->tid, "maps");
    FILE *const maps = fopen(path, "re");
    if (maps == NULL)
        return false;
    char *line = NULL;
    size_t room = 0;
    bool has_read = false;
    for (struct mapping mapping; getline(&line, &room, maps) > 0; has_read = true) {
        if (!has_read)
            g_array_set_size(space->mappings, 0);
        if (!parse_mapping(line, &mapping))
            continue;
        g_array_append_val(space->mappings, mapping);
        space->has_leak_checker |= is_leak_checker(mapping.name);
        if (strstr(mapping.name, "/libemberline-threads") != NULL)
            space->preload_start = mapping.start;
    }
    free(line);
    fclose(maps);
    return has_read;
}

static int compare_to_mapping(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct mapping *const mapping = element;
    return (address >= mapping->end) - (address < mapping->start);
}

static struct mapping *find_mapping(const struct address_space *space, uint64_t address)
{
    return space->mappings->len == 0
               ? NULL
               : bsearch(&address, space->mappings->data, space->mappings->len,
                         sizeof(struct mapping), compare_to_mapping);
}

static struct code_file *program_of(struct address_space *space)
{
    if (space->program == NULL)
        space->program = code_cache_open_program(space->cache, space->tid);
    return space->program;
}

static void open_file(struct address_space *space, struct mapping *mapping)
{
    struct code_file *const program = program_of(space);
    const char *const rest =
        program != NULL && g_str_has_prefix(mapping->name, program->identity.module)
            ? mapping->name + strlen(program->identity.module)
            : NULL;
    mapping->file =
        g_strcmp0(rest, "") == 0 || g_strcmp0(rest, " (deleted)") == 0
            ? code_file_ref(program)
            : code_cache_open_mapped(space->cache, space->tid, mapping->name, mapping->inode);
    mapping->bias = mapping->start - code_file_address_of(mapping->file, mapping->offset,
                                                          mapping->end - mapping->start);
}

static bool is_still_mapped(struct address_space *space, struct mapping *mapping)
{
    if (mapping->file == NULL)
        open_file(space, mapping);
    if (mapping->checked_in_sample == space->sample)
        return true;
    const struct code_file *const file = mapping->file;
    uint8_t head[CODE_FILE_HEAD_BYTES];
    if (file->head_bytes == 0 ||
        !memory_read(space->tid, mapping->bias + file->head_address, head, file->head_bytes)) {
        if (space->now_ns - space->read_ns > UNCHECKED_LIFE_NS)
            return false;
    } else if (memcmp(head, file->head, file->head_bytes) != 0) {
        space->was_remapped = true;
        return false;
    }
    mapping->checked_in_sample = space->sample;
    return true;
}

static struct instruction *locate(void *user, uint64_t address)
{
    struct address_space *const space = user;
    struct mapping *mapping = find_mapping(space, address);
    if (mapping == NULL || !is_still_mapped(space, mapping)) {
        if (space->now_ns < space->retry_ns)
            return NULL;
        if (space->was_remapped)
            g_clear_pointer(&space->program, code_file_unref);
        read_maps(space);
        mapping = find_mapping(space, address);
        if (mapping == NULL || !is_still_mapped(space, mapping)) {
            space->retry_ns = space->now_ns + RETRY_AFTER_NS;
            return NULL;
        }
    }
    const bool is_generated = mapping->file->identity.module == NULL;
    return code_file_instruction(mapping->file, is_generated ? 0 : address - mapping->bias);
}

struct backtrace *address_space_unwind(struct address_space *space, uint32_t tid,
                                       const struct registers *registers,
                                       struct stack_memory *stack)
{
    begin_sample(space, tid);
    return unwind(registers, &(struct unwind_source){stack, tid, locate, space, space->vm});
}

uint64_t address_space_preload_entry(struct address_space *space)
{
    struct mapping *const mapping = find_mapping(space, space->preload_start);
    if (mapping == NULL)
        return 0;
    if (mapping->file == NULL)
        open_file(space, mapping);
    return mapping->bias + mapping->file->entry_address;
}

uint64_t address_space_address_of(const struct address_space *space,
                                  const struct instruction *instruction)
{
    for (guint i = 0; i < space->mappings->len; i++) {
        const struct mapping *const mapping = &g_array_index(space->mappings, struct mapping, i);
        if (mapping->file == instruction->file)
            return mapping->bias + instruction->address;
    }
    return 0;
}

struct code_file *address_space_find_data(const struct address_space *space, uint64_t address,
                                          uint64_t *file_address)
{
    for (guint i = 0; i < space->mappings->len; i++) {
        const struct mapping *const mapping = &g_array_index(space->mappings, struct mapping, i);
        if (mapping->file != NULL && address >= mapping->end &&
            address - mapping->bias < mapping->file->end_address) {
            *file_address = address - mapping->bias;
            return code_file_ref(mapping->file);
        }
    }
    return NULL;
}

bool address_space_was_remapped(const struct address_space *space)
{
    return space->was_remapped;
}

bool address_space_traits(struct address_space *space, uint32_t tid, struct program_traits *traits)
{
    begin_sample(space, tid);
    if (program_of(space) == NULL)
        return false;
    if (space->mappings->len == 0)
        read_maps(space);
    *traits = space->program->traits;
    traits->has_leak_checker |= space->has_leak_checker;
    return true;
}
