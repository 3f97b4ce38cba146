#include "recorder/sampling/naming.h"

#include <string.h>

#include "base/lock.h"
#include "read/hash.h"
#include "record/common/system.h"

#define DRAFTING_NS (2 * EMBER_SECOND)

/* A draft keeps its files open, and descriptors are few. */
enum { MOST_DRAFTED_FILES = 24 };

struct naming {
    struct symbols *symbols;
    struct ember_stacks *stacks;

    pthread_mutex_t lock; /* guards the rest, and the instructions' `frames` and `draft_frames` */
    int64_t drafts_until_ns;
    GHashTable *drafts;        /* the alias of each backtrace */
    GHashTable *drafted_files; /* a set */
    atomic_bool has_drafts;
};

static size_t frames_bytes(const struct backtrace *backtrace)
{
    return backtrace->count * sizeof(struct instruction *);
}

static guint hash_backtrace(const void *key)
{
    const struct backtrace *const backtrace = key;
    return (guint)ember_hash_bytes(0, (const void *)backtrace->frames, frames_bytes(backtrace));
}

static gboolean are_equal(const void *left, const void *right)
{
    const struct backtrace *const a = left, *const b = right;
    return a->end == b->end && a->count == b->count &&
           memcmp((const void *)a->frames, (const void *)b->frames, frames_bytes(a)) == 0;
}

struct naming *naming_create(struct symbols *symbols, struct ember_stacks *stacks, bool may_draft)
{
    struct naming *const naming = g_new(struct naming, 1);
    *naming = (struct naming){
        .symbols = symbols,
        .stacks = stacks,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .drafts_until_ns = may_draft ? ember_monotonic_ns() + DRAFTING_NS : 0,
        .drafts =
            g_hash_table_new_full(hash_backtrace, are_equal, (GDestroyNotify)backtrace_unref, NULL),
        .drafted_files = g_hash_table_new(NULL, NULL),
    };
    return naming;
}

void naming_destroy(struct naming *naming)
{
    g_hash_table_unref(naming->drafts);
    g_hash_table_unref(naming->drafted_files);
    g_free(naming);
}

static bool is_signal_frame(const struct instruction *instruction)
{
    return instruction->rule != NULL && instruction->rule->is_signal;
}

static bool needs_debug_information(const struct instruction *instruction)
{
    return instruction->named == NULL && !is_signal_frame(instruction) &&
           instruction->file->identity.module != NULL && !instruction->file->is_system;
}

/* Returns the numbers of the frames that one address stands for, innermost first. */
static GArray *name_instruction(const struct naming *naming, const struct instruction *instruction,
                                bool is_draft)
{
    struct code_address address = instruction->file->identity;
    address.offset = instruction->address;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ember_frame_info));
    if (instruction->named != NULL) {
        g_array_append_vals(frames, instruction->named, 1);
    } else if (is_signal_frame(instruction)) {
        const ember_frame_info signal_frame = {
            .name = "(signal)", .file = "", .module = address.module, .system = true};
        g_array_append_val(frames, signal_frame);
    } else if (is_draft) {
        const ember_frame_info draft = symbols_name_function(naming->symbols, &address);
        g_array_append_val(frames, draft);
    } else {
        /* A file that has been written over since the draft would give wrong names, or none. */
        GArray *const draft = instruction->draft_frames;
        if (draft != NULL && code_file_may_be_other(instruction->file))
            return g_array_ref(draft);
        symbols_name_frames(naming->symbols, &address, frames);
        if (draft != NULL && g_array_index(frames, ember_frame_info, 0).file[0] == '\0')
            return g_array_ref(draft);
    }
    GArray *const numbers = g_array_sized_new(false, false, sizeof(uint32_t), frames->len);
    for (guint i = 0; i < frames->len; i++) {
        const uint32_t number =
            ember_stacks_add_frame(naming->stacks, &g_array_index(frames, ember_frame_info, i));
        g_array_append_val(numbers, number);
    }
    return numbers;
}

static bool would_be_draft(const struct instruction *instruction)
{
    return instruction->frames == NULL && needs_debug_information(instruction);
}

static uint32_t add_stack(struct naming *naming, const struct backtrace *backtrace, bool may_draft)
{
    g_autoptr(GArray) numbers = g_array_sized_new(false, false, sizeof(uint32_t), backtrace->count);
    bool has_users_frame = false;
    for (uint32_t i = 0; i < backtrace->count; i++) {
        struct instruction *const instruction = backtrace->frames[i];
        has_users_frame |= !instruction_is_system(instruction);
        if (has_users_frame && instruction->file->is_preload)
            continue;
        const bool is_draft = may_draft && would_be_draft(instruction);
        GArray **const frames = is_draft ? &instruction->draft_frames : &instruction->frames;
        if (*frames == NULL)
            *frames = name_instruction(naming, instruction, is_draft);
        g_array_append_vals(numbers, (*frames)->data, (*frames)->len);
    }
    return ember_stacks_add_numbered(naming->stacks, (const uint32_t *)(void *)numbers->data,
                                     numbers->len, backtrace->end);
}

/* Returns the draft's alias, or 0 if the backtrace is to be named for good. */
static uint32_t add_draft(struct naming *naming, struct backtrace *backtrace)
{
    uint32_t alias = GPOINTER_TO_UINT(g_hash_table_lookup(naming->drafts, backtrace));
    if (alias != 0)
        return alias;
    bool is_draft = false;
    for (uint32_t i = 0; i < backtrace->count; i++) {
        if (would_be_draft(backtrace->frames[i])) {
            is_draft = true;
            g_hash_table_add(naming->drafted_files, backtrace->frames[i]->file);
        }
    }
    if (g_hash_table_size(naming->drafted_files) > MOST_DRAFTED_FILES)
        naming->drafts_until_ns = 0;
    const uint32_t stack = is_draft ? add_stack(naming, backtrace, true) : 0;
    if (stack >= EMBER_FIRST_ENTRY)
        alias = ember_stacks_add_alias(naming->stacks, (struct ember_stored_alias){stack, 0});
    if (alias != 0) {
        g_hash_table_insert(naming->drafts, backtrace_ref(backtrace), GUINT_TO_POINTER(alias));
        naming->has_drafts = true;
    }
    return alias;
}

uint32_t naming_add_backtrace(struct naming *naming, struct backtrace *backtrace)
{
    HOLD_TO_END_OF_BLOCK(&naming->lock);
    const uint32_t alias =
        ember_monotonic_ns() < naming->drafts_until_ns ? add_draft(naming, backtrace) : 0;
    return alias != 0 ? alias : add_stack(naming, backtrace, false);
}

static void replace_draft(void *backtrace, void *alias, void *user)
{
    struct naming *const naming = user;
    const uint32_t stack = add_stack(naming, backtrace, false);
    if (stack >= EMBER_FIRST_ENTRY)
        ember_stacks_add_alias(naming->stacks,
                               (struct ember_stored_alias){stack, GPOINTER_TO_UINT(alias)});
}

void naming_replace_drafts(struct naming *naming, bool is_urgent)
{
    if (!naming->has_drafts)
        return;
    HOLD_TO_END_OF_BLOCK(&naming->lock);
    if (!is_urgent && ember_monotonic_ns() < naming->drafts_until_ns)
        return;
    g_hash_table_foreach(naming->drafts, replace_draft, naming);
    g_hash_table_remove_all(naming->drafts);
    g_hash_table_remove_all(naming->drafted_files);
    naming->has_drafts = false;
}
