#include "recorder/sampling/goroutines.h"

#include <sys/auxv.h>

#include "recorder/sampling/state.h"

enum {
    /* A round looks again at those that were waiting for a lock, and then at so many others. */
    LOOKS = 24,
    MOST_BLOCKED = 16,
    STATUS_WAITING = 4,
    STATUS_BEING_SCANNED = 0x1000,
};

struct blocked {
    enum go_function wait;
    uint64_t address; /* of the goroutine */
    struct backtrace *backtrace;
};

struct goroutines {
    uint64_t bias;
    uint64_t next_index; /* in the program's list of them all */
    int64_t round_ns;    /* of the latest look */
    struct blocked blocked[MOST_BLOCKED + LOOKS];
    uint32_t count, given_count;
};

struct look {
    struct goroutines *goroutines;
    const struct go_program *program;
    struct address_space *space;
    uint32_t tid;
};

/* The first two words of what a goroutine saves as it leaves its thread. */
struct saved_registers {
    uint64_t sp, pc;
};

static void forget_from(struct goroutines *goroutines, uint32_t count)
{
    while (goroutines->count > count)
        backtrace_unref(goroutines->blocked[--goroutines->count].backtrace);
}

void goroutines_destroy(struct goroutines *goroutines)
{
    if (goroutines != NULL)
        forget_from(goroutines, 0);
    g_free(goroutines);
}

/* The most telling of the functions that a stack passes through. */
static enum go_function find_function(const struct backtrace *backtrace)
{
    enum go_function most = GO_OTHER;
    for (uint32_t i = 0; i < backtrace->count; i++) {
        const struct instruction *const frame = backtrace->frames[i];
        const enum go_function kind = go_function_at(frame->file->go, frame->address);
        most = MAX(most, kind);
    }
    return most;
}

static bool read_if_waiting(const struct look *look, uint64_t address,
                            struct saved_registers *saved)
{
    uint32_t status = 0;
    return memory_read(look->tid, address + look->program->status_offset, &status, sizeof status) &&
           (status & ~(uint32_t)STATUS_BEING_SCANNED) == STATUS_WAITING &&
           memory_read(look->tid, address + look->program->saved_registers_offset, saved,
                       sizeof *saved);
}

static void look_at(const struct look *look, uint64_t address)
{
    struct goroutines *const goroutines = look->goroutines;
    for (uint32_t i = 0; i < goroutines->count; i++)
        if (goroutines->blocked[i].address == address)
            return;
    struct saved_registers saved, after;
    if (!read_if_waiting(look, address, &saved))
        return;
    struct registers registers = {0};
    registers_set(&registers, REGISTER_SP, saved.sp);
    registers_set(&registers, REGISTER_PC, saved.pc);
    struct stack_memory stack;
    stack_memory_init_live(&stack, look->tid);
    struct backtrace *const backtrace =
        address_space_unwind(look->space, look->tid, &registers, &stack);
    const struct blocked found = {find_function(backtrace), address, backtrace};
    if (found.wait >= GO_SLEEP && backtrace->end == EMBER_UNWIND_WHOLE &&
        read_if_waiting(look, address, &after) && after.sp == saved.sp)
        goroutines->blocked[goroutines->count++] = found;
    else
        backtrace_unref(backtrace);
}

static void look_at_next(const struct look *look)
{
    struct goroutines *const goroutines = look->goroutines;
    struct {
        uint64_t address, length;
    } all;
    if (!memory_read(look->tid, goroutines->bias + look->program->goroutines_address, &all,
                     sizeof all) ||
        all.length == 0)
        return;
    const uint64_t first = goroutines->next_index < all.length ? goroutines->next_index : 0;
    const uint64_t count = MIN(all.length - first, (uint64_t)LOOKS);
    uint64_t addresses[LOOKS];
    goroutines->next_index = first + count;
    if (memory_read(look->tid, all.address + first * sizeof *addresses, addresses,
                    count * sizeof *addresses))
        for (uint64_t i = 0; i < count; i++)
            look_at(look, addresses[i]);
}

static int by_falling_wait(const void *left, const void *right)
{
    return (int)((const struct blocked *)right)->wait - (int)((const struct blocked *)left)->wait;
}

static void find_blocked(const struct look *look)
{
    struct goroutines *const goroutines = look->goroutines;
    uint64_t again[MOST_BLOCKED];
    uint32_t again_count = 0;
    for (; again_count < goroutines->count && goroutines->blocked[again_count].wait == GO_LOCK;
         again_count++)
        again[again_count] = goroutines->blocked[again_count].address;
    forget_from(goroutines, 0);
    goroutines->given_count = 0;
    for (uint32_t i = 0; i < again_count; i++)
        look_at(look, again[i]);
    look_at_next(look);
    qsort(goroutines->blocked, goroutines->count, sizeof *goroutines->blocked, by_falling_wait);
    forget_from(goroutines, MOST_BLOCKED);
}

struct backtrace *goroutines_stand_in(struct ember_sampled_thread *thread, int64_t time_ns)
{
    const struct backtrace *const own = thread->sleep.backtrace;
    const struct code_file *const file = own->count > 0 ? own->frames[0]->file : NULL;
    if (file == NULL || file->go == NULL)
        return NULL;
    queue_notice(thread, NOTICE_GO, time_ns);
    if (file->go->goroutines_address == 0) {
        queue_notice(thread, NOTICE_STRIPPED_GO, time_ns);
        return NULL;
    }
    if (find_function(own) != GO_IDLE)
        return NULL;

    struct sampled_process *const process = thread->process;
    const uint32_t tid = thread->files.tid;
    if (process->goroutines == NULL) {
        process->goroutines = g_new0(struct goroutines, 1);
        process->goroutines->bias = memory_auxiliary_value(tid, AT_ENTRY) - file->entry_address;
    }
    struct goroutines *const goroutines = process->goroutines;
    if (goroutines->round_ns != thread->sampler->round_ns) {
        goroutines->round_ns = thread->sampler->round_ns;
        find_blocked(&(struct look){goroutines, file->go, process->space, tid});
    }
    return goroutines->given_count < goroutines->count
               ? goroutines->blocked[goroutines->given_count++].backtrace
               : NULL;
}
