#include "recorder/inspect/inspect.h"

#include <sys/syscall.h>

#include "recorder/inspect/cache_lines.h"
#include "recorder/inspect/x86_64/accesses.h"
#include "recorder/inspect/x86_64/spin.h"

/* To decode a place takes tens of microseconds, and only a hot one can matter. So after the first
 * few, a place is decoded once it has had two samples, and one more for each so many of the whole
 * process's. Past the most places, all are forgotten. */
enum { EAGER_SAMPLES = 40, SAMPLES_PER_HIT = 200, MOST_HITS = 16, MOST_PLACES = 4096 };

/* A count that is being fought over moves at least this often. */
enum { SLOWEST_COUNT_NS = 2000 };

/* A larger read or write has no size in its sample. */
enum { LARGEST_TOLD_TRANSFER_BYTES = 4095 };

enum { POLL_SLOTS = 509, CARRY_FLAG = 1, ZERO_FLAG = 1 << 6 };

/* What the code at one address shows. */
struct place {
    const struct instruction *instruction; /* only compared: another means that the code changed */
    uint64_t first_bytes;                  /* the same, for code that is made at run time */
    struct window window;
    int64_t call;   /* the system call that it follows, or NO_CALL */
    uint64_t count; /* the value of a doubtful access at its last sample, and that sample's time */
    int64_t count_ns;
};

struct inspector {
    struct address_space *space;
    uint64_t sample_count;
    GHashTable *hits;           /* by address: the samples of a place that has not been decoded */
    GHashTable *places;         /* by address */
    GHashTable *spins;          /* of struct spin, by a hash of the position */
    struct cache_lines *lines;  /* made at the first sample */
    uint32_t polls[POLL_SLOTS]; /* hashes of a thread and an address that it has polled */
};

const bool inspection_is_possible = true;

struct inspector *inspector_create(struct address_space *space)
{
    struct inspector *const inspector = g_new0(struct inspector, 1);
    inspector->space = space;
    inspector->hits = g_hash_table_new(NULL, NULL);
    inspector->places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    inspector->spins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return inspector;
}

void inspector_destroy(struct inspector *inspector)
{
    if (inspector == NULL)
        return;
    g_hash_table_unref(inspector->hits);
    g_hash_table_unref(inspector->places);
    g_hash_table_unref(inspector->spins);
    cache_lines_destroy(inspector->lines);
    g_free(inspector);
}

/* The C library loads a call's number a few instructions before it makes the call. */
static int64_t call_before(struct code_reader *code, const struct window *window)
{
    const struct op *const previous = window_previous(window);
    struct op ops[MOST_OPS_BEFORE];
    if (previous == NULL || previous->kind != OP_SYSTEM_CALL)
        return NO_CALL;
    for (uint32_t i = decode_before(code, previous->address, ops);
         i-- > 0 && ops[i].kind < OP_JUMP;)
        if ((ops[i].writes >> REGISTER_AX & 1) != 0)
            return ops[i].kind == OP_MOVE && ops[i].operands[1].kind == OPERAND_IMMEDIATE
                       ? ops[i].operands[1].value
                       : NO_CALL;
    return NO_CALL;
}

/* Each of these calls has its count of bytes as its third argument, which the kernel leaves be. */
static uint16_t transfer_bytes(int64_t call, const struct registers *registers)
{
    const bool transfers = call == SYS_read || call == SYS_write || call == SYS_pread64 ||
                           call == SYS_pwrite64 || call == SYS_recvfrom || call == SYS_sendto;
    return transfers && registers_have(registers, REGISTER_DX) &&
                   registers->value[REGISTER_DX] <= LARGEST_TOLD_TRANSFER_BYTES
               ? (uint16_t)registers->value[REGISTER_DX]
               : 0;
}

static bool is_hot(struct inspector *inspector, uint64_t address)
{
    if (g_hash_table_size(inspector->hits) >= MOST_PLACES)
        g_hash_table_remove_all(inspector->hits);
    const size_t hits = GPOINTER_TO_SIZE(g_hash_table_lookup(inspector->hits, (void *)address)) + 1;
    g_hash_table_insert(inspector->hits, (void *)address, GSIZE_TO_POINTER(hits));
    return inspector->sample_count <= EAGER_SAMPLES ||
           hits >= MIN(2 + inspector->sample_count / SAMPLES_PER_HIT, MOST_HITS);
}

/* Code that no file holds may be rewritten at any time, and its callers are not known. */
static bool is_generated(const struct instruction *instruction)
{
    return instruction->file->identity.module == NULL || instruction->named != NULL;
}

/* NULL if it is not yet worth decoding. A program makes system calls in few places. */
static struct place *find_place(struct inspector *inspector, struct code_reader *code,
                                const struct snapshot *snapshot,
                                const struct instruction *instruction)
{
    const uint64_t address = snapshot->registers.value[REGISTER_PC];
    inspector->sample_count++;
    if (g_hash_table_size(inspector->places) + g_hash_table_size(inspector->spins) >= MOST_PLACES) {
        g_hash_table_remove_all(inspector->places);
        g_hash_table_remove_all(inspector->spins);
    }
    struct place *place = g_hash_table_lookup(inspector->places, (void *)address);
    uint64_t first_bytes = 0;
    if (is_generated(instruction) &&
        !memory_read(code->tid, address, &first_bytes, sizeof first_bytes))
        return NULL;
    if (place != NULL && place->instruction == instruction && place->first_bytes == first_bytes)
        return place;
    if (snapshot->mode != MODE_SYSTEM_CALL && !is_hot(inspector, address))
        return NULL;
    place = g_new0(struct place, 1);
    place->instruction = instruction;
    place->first_bytes = first_bytes;
    window_read(&place->window, code, address);
    place->call = call_before(code, &place->window);
    g_hash_table_insert(inspector->places, (void *)address, place);
    return place;
}

/* The thread's position in frame `first` of its stack. */
static struct code_position position_of(const struct inspector *inspector, uint64_t address,
                                        const struct backtrace *backtrace, uint32_t first)
{
    uint64_t places[MOST_CALLERS + 1] = {address};
    for (uint32_t i = first == 0; i <= MOST_CALLERS && first + i < backtrace->count; i++)
        places[i] = address_space_address_of(inspector->space, backtrace->frames[first + i]) + 1;
    struct code_position position = {.address = places[0]};
    memcpy(position.returns, places + 1, sizeof position.returns);
    return position;
}

/* The first frame from `first` on that is not the system's, or else the last. */
static uint32_t skip_frames(const struct backtrace *backtrace, uint32_t first, bool only_preloads)
{
    while (first + 1 < backtrace->count &&
           (only_preloads ? backtrace->frames[first]->file->is_preload
                          : backtrace->frames[first]->file->is_system))
        first++;
    return MIN(first, backtrace->count - 1);
}

static uint64_t hash_in(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 31 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static struct spin find_spin(struct inspector *inspector, struct code_reader *code,
                             const struct place *place, uint64_t address,
                             const struct backtrace *backtrace, bool has_yielded)
{
    const struct op *const previous = window_previous(&place->window);
    const bool has_paused =
        previous != NULL && previous->kind == OP_PAUSE && !place->window.may_have_jumped;
    /* A runtime that pauses has its whole loop to itself, whichever of many places called it. */
    const uint32_t own = skip_frames(backtrace, 0, false);
    const uint32_t depth = has_paused && own > 0 ? own : own + MOST_CALLERS + 1;
    uint64_t key = hash_in(has_yielded, address);
    for (uint32_t i = 0; i < depth && i < backtrace->count; i++)
        key = hash_in(key, (uint64_t)backtrace->frames[i]);
    struct spin *spin = g_hash_table_lookup(inspector->spins, (void *)key);
    if (spin != NULL)
        return *spin;
    g_hash_table_insert(inspector->spins, (void *)key, spin = g_new(struct spin, 1));

    /* The loop of a thread that yields is in the caller of sched_yield() and of its wrapper. */
    struct code_position position = position_of(inspector, address, backtrace,
                                                has_yielded ? skip_frames(backtrace, 1, true) : 0);
    position.yield_return = has_yielded ? position.address : 0;
    if (depth <= MOST_CALLERS)
        position.returns[depth - 1] = 0;
    *spin = spin_judge(code, &position, has_yielded || has_paused);
    position = position_of(inspector, address, backtrace, own);
    spin->can_poll_queue = (spin->kind == EMBER_SPIN_NONE || spin->proof == PROOF_FAILED_ATOMIC) &&
                           spin_can_poll_queue(code, &position);
    return *spin;
}

static bool has_atomic_failed(const struct window *window, const struct snapshot *snapshot)
{
    const struct op *const op = window_previous(window);
    if (op == NULL || !op->is_atomic || window->may_have_jumped)
        return false;
    const struct operand *const old = &op->operands[1];
    if (op->kind == OP_EXCHANGE)
        return snapshot->registers.value[old->base] << (64 - 8 * old->size_bytes) != 0;
    return op->kind == OP_TEST_AND_SET ? (snapshot->flags & CARRY_FLAG) != 0
                                       : (snapshot->flags & ZERO_FLAG) == 0;
}

static bool has_polled_before(struct inspector *inspector, uint32_t tid, uint64_t address)
{
    const uint32_t hash = (uint32_t)(hash_in(hash_in(0, tid), address) >> 32);
    /* Each thread has a few slots, so that a search of a small array does not pass. */
    uint32_t *const slot = &inspector->polls[(tid * 4 + hash % 4) % POLL_SLOTS];
    const bool has_polled = *slot == hash;
    *slot = hash;
    return has_polled;
}

/* `polled` is the nearest access, or NULL. */
static bool is_proven(struct inspector *inspector, uint32_t tid, struct spin spin,
                      const struct place *place, const struct snapshot *snapshot,
                      const struct access *polled)
{
    if (spin.proof == PROOF_NOT_NEEDED)
        return true;
    if (spin.proof == PROOF_FAILED_ATOMIC)
        return has_atomic_failed(&place->window, snapshot);
    return polled != NULL ? has_polled_before(inspector, tid, polled->address)
                          : spin.proof == PROOF_SAME_IF_KNOWN;
}

/* An addition that may have been jumped over counts if its sum is moving fast. */
static bool is_counting_fast(struct place *place, uint32_t tid, const struct access *access,
                             int64_t time_ns)
{
    uint64_t count = 0;
    if (!memory_read(tid, access->address, &count, MIN(access->size_bytes, sizeof count)))
        return false;
    const uint64_t moved = MIN(count - place->count, place->count - count);
    const int64_t since_ns = time_ns - place->count_ns;
    const bool is_first = place->count_ns == 0;
    place->count = count;
    place->count_ns = time_ns;
    return !is_first && moved > (uint64_t)ABS(since_ns) / SLOWEST_COUNT_NS;
}

/* Whether some thread writes to a line within the microsecond or two between two reads of it. */
static bool is_changing(uint32_t tid, uint64_t address)
{
    uint8_t before[CACHE_LINE_BYTES], after[CACHE_LINE_BYTES];
    address -= address % CACHE_LINE_BYTES;
    return memory_read(tid, address, before, sizeof before) &&
           memory_read(tid, address, after, sizeof after) &&
           memcmp(before, after, sizeof after) != 0;
}

/* Notes every access, and returns the one to keep, or NULL: the first to a shared line, with writes
 * before reads. Failing that, a write that may prove to be shared is kept too, and so is a read of
 * a line whose writes are too quick to be sampled. */
static const struct access *choose_access(struct inspector *inspector, struct place *place,
                                          uint32_t tid, struct access *accesses, uint32_t count,
                                          int64_t time_ns)
{
    const struct access *best = NULL;
    uint32_t best_rank = 0;
    for (struct access *access = accesses; access < accesses + count; access++) {
        if (access->is_doubtful && !is_counting_fast(place, tid, access, time_ns))
            continue;
        const bool writes = access->kind != EMBER_MEMORY_READ;
        const enum line_use use =
            cache_lines_touch(inspector->lines, access->address, tid, writes, time_ns);
        if (!writes && use == LINE_OWN && access == accesses &&
            cache_lines_watch(inspector->lines, access->address, is_changing(tid, access->address)))
            access->kind = EMBER_MEMORY_CHANGING;
        const bool may_be_shared = access->kind == EMBER_MEMORY_ATOMIC ||
                                   (use == LINE_OWN && access->kind != EMBER_MEMORY_READ);
        const uint32_t rank = use == LINE_SHARED ? 2U + writes : may_be_shared;
        if (rank > best_rank) {
            best = access;
            best_rank = rank;
        }
    }
    return best;
}

static void describe_access(struct inspector *inspector, const struct access *access,
                            struct inspection *inspection)
{
    inspection->access = access->kind;
    inspection->cache_line = cache_lines_number(inspector->lines, access->address);
    inspection->offset = access->address % CACHE_LINE_BYTES;
    inspection->size_bytes =
        (uint8_t)MIN(access->size_bytes, CACHE_LINE_BYTES - inspection->offset);
    inspection->data_file =
        address_space_find_data(inspector->space, access->address, &inspection->data_address);
}

struct inspection inspect_sample(struct inspector *inspector, uint32_t tid,
                                 const struct snapshot *snapshot, const struct backtrace *backtrace,
                                 struct stack_memory *stack)
{
    struct inspection inspection = {.call = snapshot->call};
    if (snapshot->mode == MODE_PAGE_FAULT || backtrace->count == 0)
        return inspection;
    struct code_reader code;
    code.tid = tid;
    code.count = 0;
    const uint64_t address = snapshot->registers.value[REGISTER_PC];
    struct place *const place = find_place(inspector, &code, snapshot, backtrace->frames[0]);
    if (place == NULL)
        return inspection;
    if (snapshot->mode == MODE_SYSTEM_CALL && snapshot->call == NO_CALL)
        inspection.call = place->call;
    if (snapshot->mode == MODE_SYSTEM_CALL)
        inspection.size_bytes = transfer_bytes(inspection.call, &snapshot->registers);
    const bool has_yielded = place->call == SYS_sched_yield || snapshot->call == SYS_sched_yield;
    if (snapshot->mode != MODE_USER && !has_yielded)
        return inspection;

    if (inspector->lines == NULL)
        inspector->lines = cache_lines_create();
    struct access accesses[MOST_ACCESSES];
    const uint32_t count =
        window_accesses(&place->window, &snapshot->registers, tid, stack, accesses);
    const struct access *const nearest = count > 0 ? accesses : NULL;
    const struct access *kept =
        choose_access(inspector, place, tid, accesses, count, snapshot->time_ns);
    const bool is_in_file = !is_generated(backtrace->frames[0]);
    const struct spin spin =
        is_in_file ? find_spin(inspector, &code, place, address, backtrace, has_yielded)
                   : (struct spin){0};
    if (spin.kind != EMBER_SPIN_NONE && is_proven(inspector, tid, spin, place, snapshot, nearest))
        inspection.spin = spin.kind;
    else if (spin.can_poll_queue)
        inspection.spin = EMBER_SPIN_QUEUE;
    if (kept == NULL && inspection.spin == EMBER_SPIN_LOCK)
        kept = nearest;
    if (kept != NULL) {
        describe_access(inspector, kept, &inspection);
        inspection.code_shift_bytes = is_in_file ? (int64_t)(kept->op_address - address) : 0;
    }
    return inspection;
}
