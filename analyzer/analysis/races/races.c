#include "analysis/races/races.h"

#include <string.h>

#include "analysis/races/statement.h"
#include "analysis/races/suppressions.h"
#include "symbols/symbols.h"
#include "symbols/system.h"

struct reader {
    struct races *races;
    const struct suppressions *suppressions;
    const struct race_log *log;
    GHashTable *by_lines, *suppressed, *sources;
};

static const ember_site_info nowhere = {"", "", 0};

static const char *copy_text(struct reader *reader, const char *text, size_t room_bytes)
{
    g_autofree char *ended = g_strndup(text, room_bytes);
    return g_string_chunk_insert_const(reader->races->strings, ended);
}

static struct code_address address_of(struct reader *reader, struct logged_address address)
{
    if (address.module == 0 || address.module > reader->log->module_count)
        return (struct code_address){.offset = address.offset};
    const struct logged_module *const module = &reader->log->modules[address.module - 1];
    return (struct code_address){
        .module = copy_text(reader, module->path, sizeof module->path),
        .offset = address.offset,
        .build_id = module->build_id,
        .build_id_bytes = MIN(module->build_id_bytes, sizeof module->build_id),
    };
}

static struct race_stack read_stack(struct reader *reader, const struct logged_stack *logged)
{
    struct race_stack stack = {g_array_new(false, false, sizeof(ember_frame_info)), nowhere};
    struct code_address returns[RACE_LOG_FRAMES];
    const size_t count = MIN(logged->count, RACE_LOG_FRAMES);
    for (size_t i = 0; i < count; i++) {
        struct code_address call = returns[i] = address_of(reader, logged->frames[i]);
        call.offset--;
        symbols_name_frames(reader->races->symbols, &call, stack.frames);
    }
    if (count > 0)
        stack.place = symbols_name_call(reader->races->symbols, returns, count);
    return stack;
}

/* The text of a line without its indent, or NULL. */
static const char *read_line(struct reader *reader, ember_site_info place)
{
    if (!g_hash_table_contains(reader->sources, place.file)) {
        g_autofree char *text = NULL;
        const bool is_read = g_file_test(place.file, G_FILE_TEST_IS_REGULAR) &&
                             g_file_get_contents(place.file, &text, NULL, NULL);
        g_hash_table_insert(reader->sources, g_strdup(place.file),
                            is_read ? g_strsplit(text, "\n", -1) : NULL);
    }
    char **const lines = g_hash_table_lookup(reader->sources, place.file);
    if (lines == NULL || place.line == 0 || place.line > g_strv_length(lines))
        return NULL;
    return g_string_chunk_insert_const(reader->races->strings, g_strstrip(lines[place.line - 1]));
}

static struct race_access read_access(struct reader *reader, const struct logged_access *logged)
{
    struct race_access access = {
        .is_write = logged->is_write != 0,
        .is_atomic = logged->is_atomic != 0,
        .is_locked = logged->is_locked != 0,
        .is_in_own_frame = logged->is_in_own_frame != 0,
        .stack = read_stack(reader, &logged->stack),
        .kind = MIN(logged->kind, STRAND_KIND_COUNT),
    };
    access.statement = read_line(reader, access.stack.place);
    const struct race_stack spawn = read_stack(reader, &logged->spawn);
    g_array_unref(spawn.frames);
    access.spawn = spawn.place;
    if (logged->site_line != 0)
        access.spawn = (ember_site_info){copy_text(reader, logged->site_name, RACE_LOG_NAME_BYTES),
                                         copy_text(reader, logged->site_file, RACE_LOG_NAME_BYTES),
                                         logged->site_line};
    return access;
}

/* A compiler adds a number to the name of a function's static variable, or the function's name. */
static const char *global_name(struct reader *reader, const struct code_address *address)
{
    g_auto(GStrv) parts =
        g_strsplit(symbols_name_variable(reader->races->symbols, address), ".", 3);
    if (parts[0] == NULL)
        return NULL;
    const char *name = parts[1] != NULL && !g_ascii_isdigit(parts[1][0]) ? parts[1] : parts[0];
    const char *const in_fortran_module = strstr(name, "_MOD_");
    name = in_fortran_module != NULL ? in_fortran_module + strlen("_MOD_") : name;
    return g_string_chunk_insert_const(reader->races->strings, name);
}

/* GCC moves a small shared variable into a nameless struct. The line that assigns it names it. */
static const char *name_by_statement(struct reader *reader, const struct race *race)
{
    const struct race_access *const writer = race->first.is_write ? &race->first : &race->second;
    g_autofree char *name = statement_read(writer->statement).target;
    return name != NULL ? g_string_chunk_insert_const(reader->races->strings, name) : NULL;
}

static void read_memory(struct reader *reader, const struct logged_memory *memory,
                        struct race *race)
{
    struct symbols *const symbols = reader->races->symbols;
    const struct code_address address = address_of(reader, memory->address);
    race->memory = memory->kind < MEMORY_KIND_COUNT ? memory->kind : MEMORY_UNKNOWN;
    race->offset = memory->offset;
    race->size_bytes = memory->size_bytes;
    race->allocation = read_stack(reader, &memory->allocation);
    if (race->memory == MEMORY_GLOBAL) {
        race->variable = global_name(reader, &address);
    } else if (race->memory == MEMORY_STACK) {
        const struct frame_offset byte = {memory->from_stack_pointer, memory->from_frame_pointer};
        race->variable = symbols_name_local(symbols, &address, byte);
        if (race->variable != NULL)
            race->owner = symbols_name_call(symbols, &address, 1).name;
        else
            race->variable = name_by_statement(reader, race);
    }
}

static void race_destroy(void *pointer)
{
    struct race *const race = pointer;
    g_array_unref(race->first.stack.frames);
    g_array_unref(race->second.stack.frames);
    g_array_unref(race->allocation.frames);
    g_free(race);
}

static int compare_places(const ember_site_info *a, const ember_site_info *b)
{
    const int by_file = strcmp(a->file, b->file);
    if (by_file != 0 || a->line != b->line)
        return by_file != 0 ? by_file : a->line < b->line ? -1 : 1;
    return a->file[0] == '\0' ? strcmp(a->name, b->name) : 0;
}

static char *lines_key(const struct race *race)
{
    const ember_site_info *const a = &race->first.stack.place, *const b = &race->second.stack.place;
    return g_strdup_printf("%s:%u\n%s:%u", a->file[0] != '\0' ? a->file : a->name, a->line,
                           b->file[0] != '\0' ? b->file : b->name, b->line);
}

static uint32_t write_count(const struct race *race)
{
    return (uint32_t)race->first.is_write + (uint32_t)race->second.is_write;
}

/* Of two races on the same lines, the one with more writes describes both. */
static void merge(struct race *known, struct race *race)
{
    const uint64_t count = known->count + race->count;
    const bool has_many_addresses = known->has_many_addresses || race->has_many_addresses;
    if (write_count(race) > write_count(known)) {
        const struct race replaced = *known;
        *known = *race;
        *race = replaced;
    }
    known->count = count;
    known->has_many_addresses = has_many_addresses;
    race_destroy(race);
}

static void read_race(struct reader *reader, const struct logged_race *logged)
{
    const struct race_access a = read_access(reader, &logged->accesses[0]);
    const struct race_access b = read_access(reader, &logged->accesses[1]);
    const int order = compare_places(&a.stack.place, &b.stack.place);
    const bool is_in_order = order != 0 ? order < 0 : a.is_write;
    struct race *const race = g_new(struct race, 1);
    *race = (struct race){.first = is_in_order ? a : b,
                          .second = is_in_order ? b : a,
                          .count = MAX(logged->count, 1),
                          .has_many_addresses = logged->has_many_addresses != 0};
    read_memory(reader, &logged->memory, race);

    char *const key = lines_key(race);
    struct race *const known = g_hash_table_lookup(reader->by_lines, key);
    if (suppressions_match(reader->suppressions, race)) {
        g_hash_table_add(reader->suppressed, key);
        race_destroy(race);
    } else if (known != NULL) {
        merge(known, race);
        g_free(key);
    } else {
        g_hash_table_insert(reader->by_lines, key, race);
        g_ptr_array_add(reader->races->list, race);
    }
}

static void read_module(struct reader *reader, const struct logged_module *module)
{
    const char *const path = copy_text(reader, module->path, sizeof module->path);
    GPtrArray *const list = module->is_checked ? reader->races->checked : reader->races->unchecked;
    const bool is_runtime = system_owns_module(path) || strstr(path, "/libm.so") != NULL ||
                            strstr(path, "/libquadmath.so") != NULL;
    if ((module->is_checked || !is_runtime) && !g_ptr_array_find(list, path, NULL))
        g_ptr_array_add(list, (char *)path);
}

static bool read_log(struct reader *reader, const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (file == NULL)
        return false;
    const struct race_log *const log = reader->log = (void *)g_mapped_file_get_contents(file);
    if (g_mapped_file_get_length(file) == 0 ||
        (g_mapped_file_get_length(file) == sizeof *log && log->magic == 0))
        return true; /* its process was killed as it began */
    if (g_mapped_file_get_length(file) != sizeof *log || log->magic != RACE_LOG_MAGIC ||
        log->module_count > RACE_LOG_MODULES || log->race_count > RACE_LOG_RACES)
        return error_set(error, ERROR_FAILED,
                         "the detector's log cannot be read. The program has written over it, or "
                         "is linked with another version of libemberline-races");
    reader->races->process_count++;
    reader->races->notes |= log->notes;
    for (uint32_t i = 0; i < STRAND_KIND_COUNT; i++)
        reader->races->strands[i] += log->strands[i];
    for (uint32_t i = 0; i < log->module_count; i++)
        read_module(reader, &log->modules[i]);
    for (uint32_t i = 0; i < MIN(log->race_count, RACE_LOG_RACES); i++)
        read_race(reader, &log->races[i]);
    return true;
}

/* An optimizer that moves an access out of a loop may leave it with a file and no line. */
static bool has_lost_line(const struct race_access *access)
{
    return access->stack.place.file[0] != '\0' && access->stack.place.line == 0;
}

static char *side_key(const struct race *race, const struct race_access *side)
{
    return g_strdup_printf("%s\n%s:%u", race->variable != NULL ? race->variable : "",
                           side->stack.place.file, side->stack.place.line);
}

/* A race with such an access adds nothing, if its other side is listed for the same variable. */
static void drop_moved_accesses(GPtrArray *list)
{
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < list->len; i++) {
        const struct race *const race = list->pdata[i];
        if (!has_lost_line(&race->first) && !has_lost_line(&race->second)) {
            g_hash_table_add(listed, side_key(race, &race->first));
            g_hash_table_add(listed, side_key(race, &race->second));
        }
    }
    for (guint i = list->len; i-- > 0;) {
        const struct race *const race = list->pdata[i];
        const bool is_first = has_lost_line(&race->first);
        g_autofree char *key = side_key(race, is_first ? &race->second : &race->first);
        if ((is_first || has_lost_line(&race->second)) && g_hash_table_contains(listed, key))
            g_ptr_array_remove_index_fast(list, i);
    }
}

static int by_lines(const void *left, const void *right)
{
    const struct race *const a = *(struct race *const *)left, *const b =
                                                                  *(struct race *const *)right;
    const int order = compare_places(&a->first.stack.place, &b->first.stack.place);
    return order != 0 ? order : compare_places(&a->second.stack.place, &b->second.stack.place);
}

struct races *races_read(const char *folder, const struct suppressions *suppressions,
                         GError **error)
{
    g_autoptr(GDir) logs = g_dir_open(folder, 0, error);
    if (logs == NULL)
        return NULL;
    struct races *const races = g_new(struct races, 1);
    *races = (struct races){.list = g_ptr_array_new_with_free_func(race_destroy),
                            .checked = g_ptr_array_new(),
                            .unchecked = g_ptr_array_new(),
                            .symbols = symbols_create(),
                            .strings = g_string_chunk_new(4096)};
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) suppressed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    struct reader reader = {races, suppressions, NULL, known, suppressed, sources};
    for (const char *name; (name = g_dir_read_name(logs)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!read_log(&reader, path, error)) {
            races_destroy(races);
            return NULL;
        }
    }
    drop_moved_accesses(races->list);
    g_ptr_array_sort(races->list, by_lines);
    for (guint i = 0; i < races->list->len; i++)
        race_find_cure(races->list->pdata[i], races->list);
    races->suppressed_count = g_hash_table_size(suppressed);
    races->lines_note = symbols_take_note(races->symbols);
    return races;
}

void races_destroy(struct races *races)
{
    if (races == NULL)
        return;
    g_ptr_array_unref(races->list);
    g_ptr_array_unref(races->checked);
    g_ptr_array_unref(races->unchecked);
    symbols_destroy(races->symbols);
    g_string_chunk_free(races->strings);
    g_free(races);
}
