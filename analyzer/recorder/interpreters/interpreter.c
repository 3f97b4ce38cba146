#include "recorder/interpreters/interpreter.h"

#include <sys/syscall.h>

#include "recorder/interpreters/hotspot.h"
#include "recorder/interpreters/python.h"
#include "recorder/sampling/state.h"

/* A thread can be stopped halfway through a call. So many failures in a row are no such accident.
 */
enum { MAX_BROKEN_WALKS = 20 };

void interpreter_forget(struct interpreter *interpreter)
{
    g_clear_pointer(&interpreter->python, python_destroy);
    g_clear_pointer(&interpreter->hotspot, hotspot_destroy);
    code_file_unref(interpreter->file);
    *interpreter = (struct interpreter){0};
}

static void announce(struct ember_sampled_thread *thread, int64_t time_ns)
{
    const struct interpreter *const interpreter = &thread->process->interpreter;
    const enum interpreter_kind kind = interpreter->file->traits.interpreter.kind;
    queue_runtime(thread, NOTICE_INTERPRETER,
                  interpreter->python != NULL  ? python_name(interpreter->python)
                  : kind == INTERPRETER_PYTHON ? "CPython"
                  : kind == INTERPRETER_JVM    ? "JVM"
                                               : "Node",
                  time_ns);
    queue_notice(thread, NOTICE_COLLECTOR, time_ns);
    if (interpreter->python != NULL)
        queue_notice(thread, NOTICE_SAMPLED_WAITS, time_ns);
    else if (kind == INTERPRETER_PYTHON)
        queue_notice(thread, NOTICE_UNKNOWN_PYTHON, time_ns);
}

/* Starts to read the interpreter that an instruction belongs to. */
static bool adopt(struct ember_sampled_thread *thread, const struct instruction *inside)
{
    struct interpreter *const interpreter = &thread->process->interpreter;
    struct address_space *const space = thread->process->space;
    const struct interpreter_exports *const exports = &inside->file->traits.interpreter;
    const uint64_t address = address_space_address_of(space, inside);
    /* The maps were read again during the walk, and so the file's place is not yet known. */
    if (address == 0)
        return false;
    const uint64_t bias = address - inside->address;
    interpreter_forget(interpreter);
    interpreter->file = code_file_ref(inside->file);
    if (exports->kind == INTERPRETER_PYTHON) {
        interpreter->python = python_create(exports, bias, thread->files.tid);
    } else if (exports->kind == INTERPRETER_JVM) {
        interpreter->hotspot = hotspot_create(inside->file, bias);
        interpreter->unwinder = (struct vm_unwinder){hotspot_unwind, interpreter->hotspot};
        address_space_set_vm(space, &interpreter->unwinder);
    }
    return true;
}

/* Returns whether the backtrace passes through a CPython that can be read. */
static bool notice(struct ember_sampled_thread *thread, int64_t time_ns,
                   const struct backtrace *backtrace)
{
    struct interpreter *const interpreter = &thread->process->interpreter;
    const struct instruction *inside = NULL;
    for (uint32_t i = 0; i < backtrace->count; i++) {
        const enum interpreter_kind kind = backtrace->frames[i]->file->traits.interpreter.kind;
        if (kind == INTERPRETER_PYTHON || (kind != INTERPRETER_NONE && inside == NULL))
            inside = backtrace->frames[i];
        if (backtrace->frames[i]->file->numerical_library != NULL)
            queue_runtime(thread, NOTICE_NUMERICAL_LIBRARY,
                          backtrace->frames[i]->file->numerical_library, time_ns);
    }
    if (interpreter->hotspot != NULL && hotspot_is_unknown(interpreter->hotspot))
        queue_notice(thread, NOTICE_UNKNOWN_JVM, time_ns);
    if (inside == NULL)
        return false;
    struct code_file *const file = inside->file;
    /* A process with both a CPython and a JVM is read as the first. */
    const bool is_new =
        (interpreter->python == NULL && interpreter->hotspot == NULL) ||
        (file != interpreter->file && file->traits.interpreter.kind == INTERPRETER_PYTHON);
    if (is_new && !adopt(thread, inside))
        return false;
    announce(thread, time_ns);
    return interpreter->python != NULL && file == interpreter->file;
}

bool interpreter_needs_stop(struct ember_sampled_thread *thread, const struct snapshot *snapshot,
                            const struct backtrace *backtrace)
{
    return notice(thread, snapshot->time_ns, backtrace);
}

/* A backtrace in the making, from a native one and the Python frames. */
struct merge {
    struct code_file *file; /* the interpreter's */
    const struct backtrace *native;
    uint32_t next_native;

    struct instruction *frames[BACKTRACE_MAX_FRAMES];
    uint32_t count;
    uint32_t placed_count; /* the frames after these wait for their native call to be known */
    bool has_python, is_cut;
};

static bool insert(struct merge *merge, uint32_t index, struct instruction *frame)
{
    if (frame == NULL || merge->count == BACKTRACE_MAX_FRAMES) {
        merge->is_cut = true;
        return false;
    }
    memmove(&merge->frames[index + 1], &merge->frames[index],
            (merge->count++ - index) * sizeof merge->frames[0]);
    merge->frames[index] = frame;
    return true;
}

static bool add_python_frame(void *user, const ember_frame_info *frame)
{
    struct merge *const merge = user;
    merge->has_python = true;
    return insert(merge, merge->count, code_file_named_frame(merge->file, frame));
}

/* Puts the native frames that lie below `address` inside the Python frames that are waiting. */
static bool add_native_frames(void *user, uint64_t address)
{
    struct merge *const merge = user;
    const struct backtrace *const native = merge->native;
    for (uint32_t *i = &merge->next_native;
         *i < native->count && native->stack_pointers[*i] <= address; ++*i)
        if (native->frames[*i]->file != merge->file &&
            !insert(merge, merge->placed_count++, native->frames[*i]))
            return false;
    merge->placed_count = merge->count;
    return true;
}

/* Ends a stack whose walk stopped before the native call of its last Python frames was found. The
 * native frames before the interpreter's next one are surely inside them. */
static void end_early(struct merge *merge)
{
    const struct backtrace *const native = merge->native;
    uint32_t i = merge->next_native;
    while (i < native->count && native->frames[i]->file != merge->file)
        i++;
    if (merge->count == BACKTRACE_MAX_FRAMES)
        merge->count -= MIN(i - merge->next_native, merge->count - merge->placed_count);
    if (i > merge->next_native)
        add_native_frames(merge, native->stack_pointers[i - 1]);
}

struct backtrace *interpreter_add_frames(struct ember_sampled_thread *thread,
                                         const struct snapshot *snapshot, struct backtrace *native)
{
    static const ember_frame_info waiting = {.name = "(GIL)", .file = "", .system = true};
    struct interpreter *const interpreter = &thread->process->interpreter;
    if (!notice(thread, snapshot->time_ns, native))
        return native;
    struct merge merge = {.file = interpreter->file, .native = native};
    const uint64_t stack_start = snapshot->registers.value[REGISTER_SP];
    if (snapshot->call == SYS_futex &&
        python_owns_futex(interpreter->python, snapshot->first_argument))
        add_python_frame(&merge, &waiting);

    const struct python_visitor visitor = {add_python_frame, add_native_frames, &merge};
    const bool is_broken =
        python_walk(interpreter->python, thread->files.tid, stack_start,
                    stack_start + native->stack_bytes, &visitor) == PYTHON_WALK_BROKEN;
    interpreter->broken_walks = is_broken ? interpreter->broken_walks + 1 : 0;
    if (interpreter->broken_walks >= MAX_BROKEN_WALKS)
        queue_notice(thread, NOTICE_UNKNOWN_PYTHON, snapshot->time_ns);
    if (is_broken || !merge.has_python)
        return native;
    if (merge.is_cut)
        end_early(&merge);
    else
        add_native_frames(&merge, UINT64_MAX);

    struct backtrace *const merged = backtrace_create(
        merge.frames, NULL, merge.count, merge.is_cut ? EMBER_UNWIND_CUT : native->end);
    merged->stack_bytes = native->stack_bytes;
    backtrace_unref(native);
    return merged;
}
