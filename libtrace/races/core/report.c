#include "races/core/report.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "races/core/modules.h"
#include "races/core/shadow.h"
#include "races/core/table.h"
#include "races/core/thread.h"

struct site {
    struct entry entry;
    uint32_t line;
    char name[RACE_LOG_NAME_BYTES], file[RACE_LOG_NAME_BYTES];
};

struct known_race {
    struct entry entry;
    struct logged_race *logged;
};

static struct race_log *race_log;
static bool has_file;
static char folder[PATH_MAX - 16];
static spin_lock lock; /* guards the tables, and adding to the log */
static struct table races, sites;

static struct race_log *map_file(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/XXXXXX", folder);
    const int fd = mkostemp(path, O_CLOEXEC);
    void *mapped = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, sizeof *race_log) == 0)
        mapped = mmap(NULL, sizeof *race_log, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        dprintf(STDERR_FILENO, "emberline: cannot report races in %s: %m\n", folder);
    if (fd >= 0)
        close(fd);
    return mapped != MAP_FAILED ? mapped : NULL;
}

void report_open(void)
{
    const struct race_log *const parents = race_log;
    const char *const given = secure_getenv(RACE_LOG_FOLDER);
    if (parents == NULL && given != NULL)
        snprintf(folder, sizeof folder, "%s", given);
    struct race_log *fresh = *folder != 0 ? map_file() : NULL;
    has_file = fresh != NULL;
    if (!has_file)
        fresh = own_map(sizeof *fresh);
    fresh->magic = RACE_LOG_MAGIC;
    if (parents != NULL) {
        fresh->module_count = parents->module_count;
        memcpy(fresh->modules, parents->modules, fresh->module_count * sizeof *fresh->modules);
        table_clear(&races, own_free);
    }
    race_log = fresh;
}

void note(enum race_note what)
{
    if (race_log != NULL && !(race_log->notes & 1U << what))
        __atomic_fetch_or(&race_log->notes, 1U << what, __ATOMIC_RELAXED);
}

void report_strands(enum strand_kind kind, uint64_t count)
{
    __atomic_fetch_add(&race_log->strands[kind], count, __ATOMIC_RELAXED);
}

void report_module(const struct logged_module *module)
{
    race_log->modules[race_log->module_count] = *module;
    __atomic_fetch_add(&race_log->module_count, 1, __ATOMIC_RELEASE);
}

uint32_t report_add_site(const char *name, const char *file, uint32_t line)
{
    struct site site = {.line = line};
    snprintf(site.name, sizeof site.name, "%s", name != NULL ? name : "");
    snprintf(site.file, sizeof site.file, "%s", file != NULL ? file : "");
    uint64_t hash = line;
    for (size_t i = 0; i < RACE_LOG_NAME_BYTES && (site.name[i] != 0 || site.file[i] != 0); i++)
        hash = mix(hash + (uint8_t)site.name[i] * UINT64_C(256) + (uint8_t)site.file[i]);
    site.entry.key = hash >> 32 | 1;
    spin_acquire(&lock);
    struct site *const stored = table_get(&sites, site.entry.key, sizeof site);
    site.entry = stored->entry;
    *stored = site;
    spin_release(&lock);
    return (uint32_t)site.entry.key;
}

/* Copies a chain's frames up to its origin. Returns the origin, or 0 if the chain was cut. */
static uint32_t describe_stack(uint32_t chain, struct logged_stack *stack)
{
    for (; chain != 0 && !(links[chain].value & ORIGIN_BIT); chain = links[chain].outer)
        if (stack->count < RACE_LOG_FRAMES &&
            (stack->count == 0 || module_kind_at(links[chain].value) == MODULE_CHECKED))
            stack->frames[stack->count++] = module_address(links[chain].value);
    return chain;
}

static void describe_access(const struct access *access, struct logged_access *logged)
{
    logged->is_write = (access->flags & ACCESS_WRITE) != 0;
    logged->is_atomic = (access->flags & ACCESS_ATOMIC) != 0;
    logged->is_locked = access->locks != 0;
    const uint32_t origin = describe_stack(access->stack, &logged->stack);
    logged->kind = (uint8_t)(origin != 0 ? origin_kind(links[origin].value) : STRAND_KIND_COUNT);
    describe_stack(links[origin].outer, &logged->spawn);
    const struct site *const site = table_find(&sites, (uint32_t)links[origin].value);
    if (site != NULL) {
        logged->site_line = site->line;
        memcpy(logged->site_name, site->name, sizeof site->name);
        memcpy(logged->site_file, site->file, sizeof site->file);
    }
}

/* The owner goes on running, so this may find no frame or, rarely, the wrong one. */
static void describe_frame(struct thread *owner, uintptr_t address, struct logged_memory *memory)
{
    const uint32_t top = owner->calls.top;
    for (uint32_t i = 0; i < top && i < STACK_DEPTH; i++) {
        const struct frame frame = *stack_frame(&owner->calls, top - i);
        if (frame.code == 0)
            continue;
        if (frame.stack_pointer > address)
            break;
        memory->address = module_address(frame.code);
        memory->from_stack_pointer = (int64_t)(address - frame.stack_pointer);
        memory->from_frame_pointer = (int64_t)(address - frame.frame_pointer);
    }
}

static void describe_memory(uintptr_t address, struct logged_memory *memory)
{
    struct block block;
    const uintptr_t start = shadow_find_block(address, &block);
    if (start != 0) {
        *memory = (struct logged_memory){
            .kind = MEMORY_HEAP, .offset = address - start, .size_bytes = block.size_bytes};
        describe_stack(block.allocation, &memory->allocation);
    } else if (module_address(address).module != 0) {
        *memory = (struct logged_memory){.kind = MEMORY_GLOBAL, .address = module_address(address)};
    }
    for (struct thread *thread = threads_first(); thread != NULL; thread = thread->next) {
        if (memory->kind == MEMORY_UNKNOWN && address >= thread->stack_start &&
            address < thread->stack_end) {
            memory->kind = MEMORY_STACK;
            describe_frame(thread, address, memory);
        }
    }
}

static struct logged_race *add_race(const struct access *first, const struct access *second,
                                    uintptr_t address)
{
    if (race_log->race_count >= RACE_LOG_RACES) {
        note(RACE_NOTE_TOO_MANY);
        return NULL;
    }
    if (!has_file && race_log->race_count == 0) {
        const int saved_errno = errno;
        dprintf(STDERR_FILENO, "emberline: this program has a race. To see it, run it with "
                               "`emberline races -- PROGRAM`.\n");
        errno = saved_errno;
    }
    struct logged_race *const race = &race_log->races[race_log->race_count];
    race->first_address = address / 8;
    describe_access(first, &race->accesses[0]);
    describe_access(second, &race->accesses[1]);
    describe_memory(address, &race->memory);
    if (race->memory.kind == MEMORY_STACK) {
        /* The later access is this thread's. If the variable is not its own, it is an ancestor's.
         */
        const bool is_own =
            address < thread_here->task->stack_top && address >= thread_here->stack_start;
        race->accesses[1].is_in_own_frame = is_own;
        race->accesses[0].is_in_own_frame =
            !is_own && strand_descends(&thread_here->task->strand, first->epoch);
    }
    __atomic_fetch_add(&race_log->race_count, 1, __ATOMIC_RELEASE);
    return race;
}

/* An access is known by its instruction and by the first calls that led to it, because the
 * instruction may lie in a template of the standard library that many lines use. */
static uint64_t identity_of(const struct access *access)
{
    enum { CALLS = 6 };
    uint64_t hash = access->flags & ACCESS_WRITE;
    uint32_t chain = access->stack;
    for (uint32_t i = 0; i < CALLS && chain != 0 && !(links[chain].value & ORIGIN_BIT); i++) {
        hash = mix(hash + links[chain].value);
        chain = links[chain].outer;
        if (race_log->race_count > RACE_LOG_RACES / 2)
            break;
    }
    return hash;
}

void report_race(const struct access *first, const struct access *second, uintptr_t address)
{
    const uint64_t key = identity_of(first) + identity_of(second);
    spin_acquire(&lock);
    struct known_race *const known = table_get(&races, key, sizeof *known);
    if (known->logged == NULL)
        known->logged = add_race(first, second, address);
    if (known->logged != NULL) {
        known->logged->count++;
        known->logged->has_many_addresses |= address / 8 != known->logged->first_address;
    }
    spin_release(&lock);
}
