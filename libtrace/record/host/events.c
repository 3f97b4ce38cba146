/* Every way to record an event other than the inline one. */
#include <string.h>

#include "record/host/forward.h"
#include "record/host/thread.h"

enum { MAX_KEY_BYTES = 255, MAX_FIELDS = 1 + 2 * EMBER_MAX_EXTRA_SLOTS };

/* A queue, taken for one event. */
struct turn {
    struct ember_thread *thread;
    struct ember_queue_writer *queue;
    sigset_t signals; /* saved, if it is the side queue */
};

static atomic_bool program_reports_gc;

/* A thread that has begun and has no writer is in a signal handler, in the middle of an event. */
static inline bool take_turn(struct turn *turn)
{
    turn->thread = ember_thread_self();
    if (turn->thread == NULL) {
        ember_thread_count_unrecorded();
        return false;
    }
    if (__atomic_load_n(&ember_writer_v1, __ATOMIC_RELAXED) != NULL) {
        __atomic_store_n(&ember_writer_v1, NULL, __ATOMIC_RELAXED);
        atomic_signal_fence(memory_order_seq_cst);
        turn->queue = &turn->thread->queues[EMBER_QUEUE_MAIN];
    } else {
        ember_block_signals(&turn->signals);
        turn->queue = &turn->thread->queues[EMBER_QUEUE_SIDE];
    }
    return true;
}

static inline void end_turn(const struct turn *turn)
{
    if (turn->queue == &turn->thread->queues[EMBER_QUEUE_SIDE]) {
        ember_restore_signals(&turn->signals);
    } else {
        atomic_signal_fence(memory_order_seq_cst);
        __atomic_store_n(&ember_writer_v1, &turn->queue->writer, __ATOMIC_RELAXED);
    }
}

static uint64_t stamp(uint64_t ticks, uint32_t head)
{
    return (ticks != 0 ? ticks : ember_clock_ticks(ember_setup.clock)) << EMBER_HEAD_BITS_ | head;
}

/* The fields fill the slots that `head` announces. */
static inline void put(const struct turn *turn, uint64_t ticks, uint32_t head,
                       const uint64_t *fields)
{
    const uint32_t tag = head >> EMBER_TYPE_BITS_, type = head & ((1U << EMBER_TYPE_BITS_) - 1);
    const size_t words = tag < EMBER_LONG_ ? 2 : 2 + 2 * (tag - EMBER_LONG_);
    uint64_t *const slot = ember_queue_reserve(turn->queue, words);
    ember_nest_(&turn->queue->writer, type);
    if (type == EMBER_EV_WORKER_BEGIN || type == EMBER_EV_WORKER_END)
        turn->thread->is_worker = type == EMBER_EV_WORKER_BEGIN;
    if (slot == NULL)
        return;
    slot[0] = stamp(ticks, head);
    for (size_t i = 1; i < words; i++)
        slot[i] = fields[i - 1];
    ember_queue_publish(turn->queue, slot + words);
}

static void put_one(uint64_t ticks, uint32_t head, const uint64_t *fields)
{
    struct turn turn;
    if (take_turn(&turn)) {
        put(&turn, ticks, head, fields);
        end_turn(&turn);
    }
}

void ember_put_v1(uint32_t head, uint64_t first, uint64_t second, uint64_t third)
{
    EMBER_FORWARD(put, head, first, second, third);
    put_one(0, head, (const uint64_t[]){first, second, third});
}

static uint32_t long_head(uint32_t type, uint32_t field_count)
{
    return (EMBER_LONG_ + field_count / 2) << EMBER_TYPE_BITS_ | type;
}

void ember_emit_fields(uint64_t ticks, uint32_t type, const uint64_t *fields, uint32_t count)
{
    uint64_t padded[MAX_FIELDS] = {0};
    count = count < MAX_FIELDS ? count : MAX_FIELDS;
    for (uint32_t i = 0; i < count; i++)
        padded[i] = fields[i];
    put_one(ticks, count <= 1 ? type : long_head(type, count), padded);
}

ember_task ember_spawn_v1(ember_site site, uint32_t tag)
{
    EMBER_FORWARD_RESULT(spawn, site, tag);
    struct turn turn;
    if (!take_turn(&turn))
        return 0;
    const ember_task task = ++turn.queue->writer.last_task;
    const uint64_t word = ember_spawn_word_(task, site);
    put(&turn, 0, tag << EMBER_TYPE_BITS_ | EMBER_SHORT_SPAWN_, &word);
    end_turn(&turn);
    return task;
}

ember_task ember_emit_spawn(ember_site site, bool spark, uint32_t role, uint64_t region)
{
    struct turn turn;
    if (!ember_wants(EMBER_CLASS_TASKS) || !take_turn(&turn))
        return 0;
    const ember_task task = ++turn.queue->writer.last_task;
    const uint64_t fields[] = {task, site, spark ? EMBER_SPARK_TRUE : EMBER_SPARK_FALSE, role,
                               region};
    put(&turn, 0, long_head(EMBER_EV_TASK_SPAWN, sizeof fields / sizeof fields[0]), fields);
    end_turn(&turn);
    return task;
}

ember_task ember_reserve_tasks(uint32_t count)
{
    struct turn turn;
    if (!ember_wants(EMBER_CLASS_TASKS) || !take_turn(&turn))
        return 0;
    const ember_task first = turn.queue->writer.last_task + 1;
    turn.queue->writer.last_task += count;
    end_turn(&turn);
    return first;
}

/* How much of a text is kept: no more than `max_bytes`, and no part of a UTF-8 character. */
static size_t kept_length(const char *text, size_t max_bytes)
{
    size_t length = strnlen(text, max_bytes);
    for (int i = 0; i < 3 && ((uint8_t)text[length] & 0xc0) == 0x80; i++)
        length--;
    return length;
}

static char *put_text(char *out, const char *text, size_t length)
{
    out = mempcpy(out, text, length);
    *out = 0;
    return out + 1;
}

/* `key` may be NULL. */
static void put_texts(uint32_t type, const char *key, const char *text)
{
    text = text != NULL ? text : "";
    const size_t key_length = key != NULL ? kept_length(key, MAX_KEY_BYTES) : 0;
    const size_t length = kept_length(text, EMBER_MAX_TEXT_BYTES);
    const size_t size = (key != NULL ? key_length + 1 : 0) + length + 1;
    const size_t words = 2 + ember_round_up(size, 16) / sizeof(uint64_t);

    struct turn turn;
    if (!take_turn(&turn))
        return;
    uint64_t *const slot = ember_queue_reserve(turn.queue, words);
    if (slot != NULL) {
        char *const out = (char *)&slot[2];
        slot[0] = stamp(0, EMBER_TAG_TEXTS << EMBER_TYPE_BITS_ | type);
        slot[1] = size;
        put_text(key != NULL ? put_text(out, key, key_length) : out, text, length);
        ember_queue_publish(turn.queue, slot + words);
    }
    end_turn(&turn);
}

void ember_text_v1(uint32_t type, const char *text)
{
    EMBER_FORWARD(text, type, text);
    put_texts(type, NULL, text);
}

void ember_emit_info(const char *key, const char *value)
{
    put_texts(EMBER_EV_INFO, key, value);
}

void ember_emit_unseen(const char *what, const char *advice)
{
    put_texts(EMBER_EV_UNSEEN, what, advice);
}

void ember_gc_v1(uint32_t generation, uint32_t scope)
{
    EMBER_FORWARD(gc, generation, scope);
    atomic_store_explicit(&program_reports_gc, true, memory_order_relaxed);
    ember_put2_(EMBER_GC_BEGIN_, generation, scope);
}

bool ember_program_reports_gc(void)
{
    return atomic_load_explicit(&program_reports_gc, memory_order_relaxed);
}

void ember_flush_v1(void)
{
    EMBER_FORWARD(flush, );
    if (!ember_host_is_recording())
        return;
    ember_put1_(EMBER_EV_STALL_BEGIN, 0);
    ember_flush_rings();
    ember_put1_(EMBER_EV_STALL_END, 0);
}
