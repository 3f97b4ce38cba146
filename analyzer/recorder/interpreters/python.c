#include "recorder/interpreters/python.h"

#include <inttypes.h>

#include "recorder/interpreters/python_code.h"
#include "recorder/sampling/memory.h"

enum { MAX_THREAD_STATES = 4096, MAX_FRAMES = 2048 };

/* From 3.12, each native call of the interpreter puts a frame without code on the native stack. */
enum { FIRST_NATIVE_OWNER = 3 };

/* What only 3.11 has: the offsets of _PyCFrame's fields, and of a frame's `is_entry`. */
enum { CFRAME_FRAME_311 = 8, CFRAME_PREVIOUS_311 = 16, FRAME_IS_ENTRY_311 = 68 };

struct python {
    struct python_layout layout;
    uint64_t version, runtime, runtime_bytes;
    struct python_codes *codes;
    GHashTable *states; /* the address of each thread's PyThreadState when it was last seen */
};

/* 0 if it cannot be read. */
static uint64_t read_word(uint32_t tid, uint64_t address)
{
    uint64_t word = 0;
    return memory_read(tid, address, &word, sizeof word) ? word : 0;
}

struct python *python_create(const struct interpreter_exports *exports, uint64_t bias, uint32_t tid)
{
    if (exports->runtime_address == 0 || exports->version_address == 0 ||
        exports->code_type_address == 0)
        return NULL;
    struct python *const python = g_new0(struct python, 1);
    python->version = read_word(tid, bias + exports->version_address);
    python->runtime = bias + exports->runtime_address;
    python->runtime_bytes = exports->runtime_bytes;
    if (!python_layout_find(&python->layout, python->version, tid, python->runtime)) {
        g_free(python);
        return NULL;
    }
    python->codes = python_codes_create(&python->layout, bias + exports->code_type_address, tid);
    python->states = g_hash_table_new(NULL, NULL);
    return python;
}

void python_destroy(struct python *python)
{
    python_codes_destroy(python->codes);
    g_hash_table_unref(python->states);
    g_free(python);
}

const char *python_name(const struct python *python)
{
    g_autofree char *name =
        g_strdup_printf("CPython 3.%" PRIu32 ".%" PRIu64 "%s", python->layout.minor,
                        python->version >> 8 & 0xff, python->layout.is_free_threaded ? "t" : "");
    return g_intern_string(name);
}

/* The lock's mutexes and conditions are the only ones that lie in _PyRuntime itself. */
bool python_owns_futex(const struct python *python, uint64_t address)
{
    return address - python->runtime < python->runtime_bytes;
}

static uint64_t read_field(const struct python *python, uint32_t tid, uint64_t object,
                           enum python_field field)
{
    return read_word(tid, object + python->layout.offset[field]);
}

struct sought_thread {
    uint32_t tid;
    uint64_t stack_start, stack_end;
};

/* Before 3.13 a thread that runs Python points into its own native stack. That tells it even where
 * its id does not: an early 3.11 keeps the parent's id after a fork. */
static bool is_state_of(const struct python *python, uint64_t state,
                        const struct sought_thread *thread)
{
    uint8_t bytes[PYTHON_OBJECT_BYTES];
    const struct python_layout *const layout = &python->layout;
    if (!python_read_object(layout, thread->tid, state, PY_THREAD_NATIVE_ID, PY_THREAD_FRAME,
                            bytes))
        return false;
    const uint64_t frame = python_field(layout, bytes, PY_THREAD_FRAME);
    return frame != 0 &&
           (python_field(layout, bytes, PY_THREAD_NATIVE_ID) == thread->tid ||
            (layout->minor < 13 && frame >= thread->stack_start && frame < thread->stack_end));
}

static uint64_t search_states(const struct python *python, const struct sought_thread *thread)
{
    const uint32_t tid = thread->tid;
    uint32_t steps = 0;
    for (uint64_t interpreter = read_field(python, tid, python->runtime, PY_RUNTIME_INTERPRETERS);
         interpreter != 0 && steps++ < MAX_THREAD_STATES;
         interpreter = read_field(python, tid, interpreter, PY_INTERPRETER_NEXT))
        for (uint64_t state = read_field(python, tid, interpreter, PY_INTERPRETER_THREADS);
             state != 0 && steps++ < MAX_THREAD_STATES;
             state = read_field(python, tid, state, PY_THREAD_NEXT))
            if (is_state_of(python, state, thread))
                return state;
    return 0;
}

static uint64_t find_state(struct python *python, const struct sought_thread *thread)
{
    void *const key = GUINT_TO_POINTER(thread->tid);
    uint64_t state = (uintptr_t)g_hash_table_lookup(python->states, key);
    if (state != 0 && is_state_of(python, state, thread))
        return state;
    if (g_hash_table_size(python->states) > MAX_THREAD_STATES)
        g_hash_table_remove_all(python->states);
    state = search_states(python, thread);
    g_hash_table_insert(python->states, key, (void *)state);
    return state;
}

enum python_walk python_walk(struct python *python, uint32_t tid, uint64_t stack_start,
                             uint64_t stack_end, const struct python_visitor *visitor)
{
    enum { TAG_BITS = 3 }; /* of a reference, from 3.14 */
    const struct python_layout *const layout = &python->layout;
    const uint64_t state = find_state(python, &(struct sought_thread){tid, stack_start, stack_end});
    if (state == 0)
        return PYTHON_WALK_WHOLE;
    uint64_t frame = read_field(python, tid, state, PY_THREAD_FRAME), cframe = frame;
    if (layout->minor < 13)
        frame = read_word(tid, cframe + (layout->minor == 11 ? CFRAME_FRAME_311 : 0));

    bool goes_on = true;
    for (uint32_t count = 0; frame != 0 && goes_on; count++) {
        uint8_t bytes[PYTHON_OBJECT_BYTES];
        if (count == MAX_FRAMES ||
            !python_read_object(layout, tid, frame, PY_FRAME_PREVIOUS, PY_FRAME_OWNER, bytes))
            return PYTHON_WALK_BROKEN;
        ember_frame_info info = {0};
        if ((uint8_t)python_field(layout, bytes, PY_FRAME_OWNER) >= FIRST_NATIVE_OWNER)
            goes_on = visitor->native_call(visitor->user, frame);
        else if (python_codes_describe(python->codes, tid,
                                       python_field(layout, bytes, PY_FRAME_CODE) &
                                           ~(uint64_t)TAG_BITS,
                                       python_field(layout, bytes, PY_FRAME_INSTRUCTION), &info))
            goes_on = visitor->frame(visitor->user, &info);
        else
            return PYTHON_WALK_BROKEN;
        if (goes_on && layout->minor == 11 && bytes[FRAME_IS_ENTRY_311] != 0) {
            goes_on = visitor->native_call(visitor->user, cframe);
            cframe = read_word(tid, cframe + CFRAME_PREVIOUS_311);
        }
        frame = python_field(layout, bytes, PY_FRAME_PREVIOUS);
    }
    return PYTHON_WALK_WHOLE;
}
