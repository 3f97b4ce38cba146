#include "read/stacks.h"

#include <pthread.h>

#include "read/array.h"
#include "read/hash.h"

enum {
    FIRST_BUCKET_COUNT = 256,
    /* The second copy of the entries waits until there are this many, to compress well. */
    REPEAT_ENTRIES = 8192,
};

struct frame {
    ember_frame_info info; /* first, as a stack points to it */
    struct ember_stored_frame stored;
};

struct entry {
    union {
        char *text;
        struct frame *frame;
        ember_stack_info stack;
        struct ember_stored_alias alias;
    };
    uint32_t next;            /* in its bucket */
    uint32_t text_bytes : 30; /* of all the texts that it stands for */
    uint32_t kind : 2;
};

struct ember_stacks {
    pthread_mutex_t lock;
    EMBER_ARRAY(struct entry) entries;
    uint32_t *buckets;
    uint32_t bucket_count; /* a power of two */
    uint32_t limit;
    uint64_t text_bytes;
    uint32_t written_end, repeated_end; /* the entries that have been given once, and twice */
    bool overflowed;
};

struct ember_stacks *ember_stacks_create(uint32_t limit)
{
    struct ember_stacks *const stacks = calloc(1, sizeof *stacks);
    if (stacks == NULL)
        return NULL;
    pthread_mutex_init(&stacks->lock, NULL);
    stacks->limit = limit;
    stacks->written_end = stacks->repeated_end = EMBER_FIRST_ENTRY;
    stacks->bucket_count = FIRST_BUCKET_COUNT;
    stacks->buckets = calloc(FIRST_BUCKET_COUNT, sizeof *stacks->buckets);
    if (stacks->buckets == NULL || !ember_array_reserve(&stacks->entries, EMBER_FIRST_ENTRY)) {
        ember_stacks_destroy(stacks);
        return NULL;
    }
    for (uint32_t unwind = 0; unwind < EMBER_FIRST_ENTRY; unwind++)
        stacks->entries.items[stacks->entries.count++] = (struct entry){
            .stack = {.caller = unwind, .unwind = (uint8_t)unwind}, .kind = EMBER_ENTRY_STACK};
    return stacks;
}

static void entry_finish(const struct entry *entry)
{
    if (entry->kind == EMBER_ENTRY_TEXT)
        free(entry->text);
    else if (entry->kind == EMBER_ENTRY_FRAME)
        free(entry->frame);
}

void ember_stacks_destroy(struct ember_stacks *stacks)
{
    if (stacks == NULL)
        return;
    for (size_t i = 0; i < stacks->entries.count; i++)
        entry_finish(&stacks->entries.items[i]);
    free(stacks->entries.items);
    free(stacks->buckets);
    pthread_mutex_destroy(&stacks->lock);
    free(stacks);
}

static struct ember_table_entry stored_entry(const void *table, uint32_t number)
{
    const struct entry *const entry = &((const struct ember_stacks *)table)->entries.items[number];
    if (entry->kind == EMBER_ENTRY_TEXT)
        return (struct ember_table_entry){EMBER_ENTRY_TEXT, .text = entry->text};
    if (entry->kind == EMBER_ENTRY_FRAME)
        return (struct ember_table_entry){EMBER_ENTRY_FRAME, .frame = entry->frame->stored};
    if (entry->kind == EMBER_ENTRY_ALIAS)
        return (struct ember_table_entry){EMBER_ENTRY_ALIAS, .alias = entry->alias};
    return (struct ember_table_entry){EMBER_ENTRY_STACK,
                                      .stack = {entry->stack.caller, entry->stack.frame->number}};
}

/* The bytes that tell an entry from the others of its kind. */
static const void *key_of(const struct ember_table_entry *entry, size_t *size_bytes)
{
    if (entry->kind == EMBER_ENTRY_TEXT) {
        *size_bytes = strnlen(entry->text, EMBER_MAX_NAME_BYTES);
        return entry->text;
    }
    *size_bytes = entry->kind == EMBER_ENTRY_FRAME ? sizeof entry->frame : sizeof entry->stack;
    return &entry->frame;
}

static uint32_t *bucket_of(const struct ember_stacks *stacks, const struct ember_table_entry *entry)
{
    size_t size_bytes = 0;
    const void *const key = key_of(entry, &size_bytes);
    return &stacks->buckets[ember_hash_bytes(0, key, size_bytes) & (stacks->bucket_count - 1)];
}

static bool are_equal(const struct ember_table_entry *a, const struct ember_table_entry *b)
{
    size_t a_bytes = 0, b_bytes = 0;
    const void *const a_key = key_of(a, &a_bytes), *const b_key = key_of(b, &b_bytes);
    return a->kind == b->kind && a_bytes == b_bytes && memcmp(a_key, b_key, a_bytes) == 0;
}

static void link_entry(struct ember_stacks *stacks, uint32_t number)
{
    const struct ember_table_entry stored = stored_entry(stacks, number);
    if (stored.kind == EMBER_ENTRY_ALIAS)
        return;
    uint32_t *const bucket = bucket_of(stacks, &stored);
    stacks->entries.items[number].next = *bucket;
    *bucket = number;
}

static const char *text_at(const struct ember_stacks *stacks, uint32_t number)
{
    return number == 0 ? "" : stacks->entries.items[number].text;
}

static bool make_text(struct ember_stacks *stacks, const char *text, struct entry *entry)
{
    const size_t length = strnlen(text, EMBER_MAX_NAME_BYTES);
    if (stacks->text_bytes + length > (uint64_t)stacks->limit * EMBER_TEXT_BYTES_PER_ENTRY)
        return false;
    stacks->text_bytes += length;
    *entry = (struct entry){
        .text = strndup(text, length), .text_bytes = length & 0xffff, .kind = EMBER_ENTRY_TEXT};
    return entry->text != NULL;
}

static bool make_frame(const struct ember_stacks *stacks, const struct ember_stored_frame *stored,
                       struct entry *entry)
{
    const struct entry *const items = stacks->entries.items;
    const uint32_t text_bytes =
        (uint32_t)(items[stored->name].text_bytes + items[stored->file].text_bytes +
                   items[stored->module].text_bytes);
    struct frame *const frame = malloc(sizeof *frame);
    if (frame == NULL)
        return false;
    frame->stored = *stored;
    frame->info = (ember_frame_info){
        .name = text_at(stacks, stored->name),
        .file = text_at(stacks, stored->file),
        .module = text_at(stacks, stored->module),
        .line = stored->line,
        .inlined = (stored->flags & EMBER_FRAME_INLINED) != 0,
        .system = (stored->flags & EMBER_FRAME_SYSTEM) != 0,
        .number = (uint32_t)stacks->entries.count,
    };
    *entry = (struct entry){
        .frame = frame, .text_bytes = text_bytes & 0xffff, .kind = EMBER_ENTRY_FRAME};
    return true;
}

static bool make_stack(const struct ember_stacks *stacks, const struct ember_stored_stack *stored,
                       struct entry *entry)
{
    const struct entry *const caller = &stacks->entries.items[stored->caller];
    const struct entry *const frame = &stacks->entries.items[stored->frame];
    *entry = (struct entry){
        .stack = {&frame->frame->info, stored->caller, (uint16_t)(caller->stack.depth + 1),
                  caller->stack.unwind},
        .text_bytes = (uint32_t)(caller->text_bytes + frame->text_bytes) & 0xffffff,
        .kind = EMBER_ENTRY_STACK,
    };
    return true;
}

/* The last quarter of the table is kept for texts, frames and stacks of one frame. */
static bool has_room_for(const struct ember_stacks *stacks, const struct ember_table_entry *entry)
{
    const bool is_deep =
        entry->kind == EMBER_ENTRY_STACK && entry->stack.caller >= EMBER_FIRST_ENTRY;
    return stacks->entries.count < stacks->limit - (is_deep ? stacks->limit / 4 : 0);
}

/* Finds or adds an entry, with the lock held. Returns 0 if there is no room. */
static uint32_t intern(struct ember_stacks *stacks, const struct ember_table_entry *wanted)
{
    for (uint32_t number = *bucket_of(stacks, wanted); number != 0;
         number = stacks->entries.items[number].next) {
        const struct ember_table_entry known = stored_entry(stacks, number);
        if (are_equal(&known, wanted))
            return number;
    }
    const uint32_t number = (uint32_t)stacks->entries.count;
    if (!has_room_for(stacks, wanted) || !ember_array_reserve(&stacks->entries, number + 1)) {
        stacks->overflowed = true;
        return 0;
    }
    struct entry *const entry = &stacks->entries.items[number];
    if (!(wanted->kind == EMBER_ENTRY_TEXT    ? make_text(stacks, wanted->text, entry)
          : wanted->kind == EMBER_ENTRY_FRAME ? make_frame(stacks, &wanted->frame, entry)
                                              : make_stack(stacks, &wanted->stack, entry))) {
        stacks->overflowed = true;
        return 0;
    }
    stacks->entries.count++;
    link_entry(stacks, number);
    if (stacks->entries.count > stacks->bucket_count &&
        ember_double_buckets(&stacks->buckets, &stacks->bucket_count))
        for (uint32_t known = EMBER_FIRST_ENTRY; known <= number; known++)
            link_entry(stacks, known);
    return number;
}

/* A caller that leaves no room for one more frame is dropped, and the stack is cut there. */
static uint32_t push(struct ember_stacks *stacks, uint32_t caller, uint32_t frame)
{
    const struct entry *const items = stacks->entries.items;
    if (items[caller].stack.depth == EMBER_MAX_STACK_DEPTH ||
        items[caller].text_bytes + items[frame].text_bytes > EMBER_MAX_STACK_TEXT_BYTES)
        caller = EMBER_UNWIND_CUT;
    return intern(stacks, &(struct ember_table_entry){EMBER_ENTRY_STACK, .stack = {caller, frame}});
}

uint32_t ember_stacks_add_entry(struct ember_stacks *stacks, const struct ember_table_entry *entry)
{
    pthread_mutex_lock(&stacks->lock);
    const uint32_t number = entry->kind == EMBER_ENTRY_STACK
                                ? push(stacks, entry->stack.caller, entry->stack.frame)
                                : intern(stacks, entry);
    pthread_mutex_unlock(&stacks->lock);
    return number;
}

static bool add_text(struct ember_stacks *stacks, const char *text, uint32_t *number)
{
    const bool is_empty = text == NULL || text[0] == '\0';
    *number =
        is_empty ? 0 : intern(stacks, &(struct ember_table_entry){EMBER_ENTRY_TEXT, .text = text});
    return is_empty || *number != 0;
}

uint32_t ember_stacks_add_frame(struct ember_stacks *stacks, const ember_frame_info *frame)
{
    struct ember_table_entry entry = {EMBER_ENTRY_FRAME, .frame = {.line = frame->line}};
    entry.frame.flags =
        (frame->inlined ? EMBER_FRAME_INLINED : 0U) | (frame->system ? EMBER_FRAME_SYSTEM : 0U);
    pthread_mutex_lock(&stacks->lock);
    const bool has_texts = add_text(stacks, frame->module, &entry.frame.module) &&
                           add_text(stacks, frame->file, &entry.frame.file) &&
                           add_text(stacks, frame->name, &entry.frame.name);
    const uint32_t number = has_texts ? intern(stacks, &entry) : 0;
    pthread_mutex_unlock(&stacks->lock);
    return number;
}

/* How many of the innermost frames one stack can hold. */
static uint32_t fitting_count(const struct ember_stacks *stacks, const uint32_t *frames,
                              uint32_t count)
{
    uint32_t kept = 0, text_bytes = 0;
    for (; kept < count && kept < EMBER_MAX_STACK_DEPTH && frames[kept] != 0; kept++) {
        text_bytes += stacks->entries.items[frames[kept]].text_bytes;
        if (text_bytes > EMBER_MAX_STACK_TEXT_BYTES)
            break;
    }
    return kept;
}

uint32_t ember_stacks_add_numbered(struct ember_stacks *stacks, const uint32_t *frames,
                                   uint32_t count, enum ember_unwind unwind)
{
    pthread_mutex_lock(&stacks->lock);
    uint32_t left = fitting_count(stacks, frames, count);
    uint32_t stack = left < count ? EMBER_UNWIND_CUT : unwind;
    bool has_room = true;
    while (left > 0 && has_room) {
        stack = push(stacks, stack, frames[--left]);
        has_room = stack != 0;
    }
    if (!has_room)
        stack = push(stacks, EMBER_UNWIND_CUT, frames[0]);
    pthread_mutex_unlock(&stacks->lock);
    return has_room || stack != 0 ? stack : EMBER_UNWIND_CUT;
}

uint32_t ember_stacks_add(struct ember_stacks *stacks, const ember_frame_info *frames,
                          uint32_t count, enum ember_unwind unwind)
{
    uint32_t numbers[EMBER_MAX_STACK_DEPTH];
    const uint32_t kept = count < EMBER_MAX_STACK_DEPTH ? count : EMBER_MAX_STACK_DEPTH;
    for (uint32_t i = 0; i < kept; i++)
        numbers[i] = ember_stacks_add_frame(stacks, &frames[i]);
    return ember_stacks_add_numbered(stacks, numbers, kept,
                                     kept < count ? EMBER_UNWIND_CUT : unwind);
}

uint32_t ember_stacks_add_alias(struct ember_stacks *stacks, struct ember_stored_alias alias)
{
    const struct entry entry = {.alias = alias, .kind = EMBER_ENTRY_ALIAS};
    pthread_mutex_lock(&stacks->lock);
    const uint32_t number = ember_stacks_end(stacks);
    const bool is_added = number < stacks->limit && ember_array_add(&stacks->entries, entry);
    pthread_mutex_unlock(&stacks->lock);
    return is_added ? number : 0;
}

bool ember_stacks_overflowed(struct ember_stacks *stacks)
{
    pthread_mutex_lock(&stacks->lock);
    const bool overflowed = stacks->overflowed;
    pthread_mutex_unlock(&stacks->lock);
    return overflowed;
}

uint32_t ember_stacks_end(const struct ember_stacks *stacks)
{
    return (uint32_t)stacks->entries.count;
}

const ember_stack_info *ember_stacks_get(const struct ember_stacks *stacks, uint32_t number)
{
    const bool is_stack =
        number < stacks->entries.count && stacks->entries.items[number].kind == EMBER_ENTRY_STACK;
    return &stacks->entries.items[is_stack ? number : EMBER_UNWIND_BROKEN].stack;
}

static bool next_block(void *table, struct ember_encoder *encoder, struct ember_stream *stream,
                       bool is_ending, struct ember_block *block)
{
    struct ember_stacks *const stacks = table;
    pthread_mutex_lock(&stacks->lock);
    const uint32_t end = ember_stacks_end(stacks);
    uint32_t *const next = stacks->written_end < end ? &stacks->written_end
                           : end - stacks->repeated_end >= (is_ending ? 1U : REPEAT_ENTRIES)
                               ? &stacks->repeated_end
                               : NULL;
    if (next != NULL)
        *block = ember_encode_stacks(encoder, stream, stored_entry, stacks, next, end);
    pthread_mutex_unlock(&stacks->lock);
    return next != NULL;
}

struct ember_stack_source ember_stacks_source(struct ember_stacks *stacks)
{
    return (struct ember_stack_source){next_block, stacks};
}
