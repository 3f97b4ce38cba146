#include "recorder/sampling/unwind.h"

#include <string.h>

#include "recorder/sampling/prologue.h"

/* The dynamic loader's entry code has no unwind table, and is no longer than this. */
enum { ENTRY_CODE_BYTES = 96 };

/* A caller lies above its callee, unless that is on a stack of its own, as a handler can be. More
 * such steps than this mean that the walk goes round in a circle. */
enum { MAX_STACK_SWITCHES = 4 };

enum { LARGEST_GENERATED_FRAME_BYTES = 1 << 16 };

struct walk {
    const struct unwind_source *source;
    struct registers registers;
    struct instruction *frames[BACKTRACE_MAX_FRAMES];
    uint64_t stack_pointers[BACKTRACE_MAX_FRAMES];
    uint32_t count, switch_count;

    /* The frames up to the first step that was inferred from machine code, or 0. Those after it
     * count only if they go on to reach the thread's start, which a wrong step does not. */
    uint32_t certain_count;
};

static bool accept_inferred_step(struct walk *walk)
{
    if (walk->certain_count == 0)
        walk->certain_count = walk->count;
    return prologue_follows_call(walk->source->tid, walk->registers.value[REGISTER_PC]);
}

/* Stubs, and the middle of clone(), have no table and have pushed nothing. */
static bool step_out_of_stub(struct walk *walk)
{
    uint64_t *const value = walk->registers.value;
    if (!stack_memory_read(walk->source->stack, value[REGISTER_SP], &value[REGISTER_PC]))
        return false;
    value[REGISTER_SP] += sizeof(uint64_t);
    return accept_inferred_step(walk);
}

static bool step_without_frame_pointer(struct walk *walk, struct instruction *at, uint64_t address)
{
    uint64_t frame_bytes = 0;
    if (!prologue_frame_bytes(at, walk->source->tid, address - at->address, &frame_bytes))
        return false;
    registers_set(&walk->registers, REGISTER_FP, walk->registers.value[REGISTER_SP] + frame_bytes);
    return frame_rule_apply(at->rule, &walk->registers, walk->source->stack) &&
           accept_inferred_step(walk);
}

/* V8 keeps a frame pointer in the code that it generates and in its built-in functions, which have
 * no tables. So does the interpreter of a JVM that is not understood. */
static bool step_by_frame_pointer(struct walk *walk)
{
    struct registers *const registers = &walk->registers;
    const uint64_t frame = registers->value[REGISTER_FP];
    uint64_t callers_frame = 0, return_address = 0;
    if (!registers_have(registers, REGISTER_FP) ||
        frame - registers->value[REGISTER_SP] > LARGEST_GENERATED_FRAME_BYTES ||
        !stack_memory_read(walk->source->stack, frame, &callers_frame) ||
        !stack_memory_read(walk->source->stack, frame + sizeof frame, &return_address))
        return false;
    registers->known = 0;
    registers_set(registers, REGISTER_FP, callers_frame);
    registers_set(registers, REGISTER_SP, frame + 2 * sizeof frame);
    registers_set(registers, REGISTER_PC, return_address);
    if (walk->certain_count == 0)
        walk->certain_count = walk->count;
    return true;
}

static bool step(struct walk *walk, struct instruction *at, uint64_t address, bool is_interrupted)
{
    if (at->rule == NULL && (at->file->identity.module == NULL ||
                             at->file->traits.interpreter.kind == INTERPRETER_NODE))
        return step_by_frame_pointer(walk);
    if (at->rule == NULL)
        return is_interrupted && at->file->head_bytes != 0 && step_out_of_stub(walk);
    if (frame_rule_needs_frame_pointer(at->rule) && !registers_have(&walk->registers, REGISTER_FP))
        return step_without_frame_pointer(walk, at, address);
    return frame_rule_apply(at->rule, &walk->registers, walk->source->stack);
}

static bool is_thread_start(const struct instruction *at)
{
    const uint64_t entry = at->file->entry_address;
    return at->rule != NULL ? at->rule->is_outermost
                            : entry != 0 && at->address - entry < ENTRY_CODE_BYTES;
}

/* Returns false if no virtual machine knows the code. */
static bool walk_vm_frames(struct walk *walk, bool is_interrupted, enum ember_unwind *end)
{
    const struct unwind_source *const source = walk->source;
    if (source->vm == NULL || source->vm->unwind == NULL)
        return false;
    const uint64_t sp = walk->registers.value[REGISTER_SP];
    struct vm_walk run = {.stack = source->stack,
                          .tid = source->tid,
                          .registers = &walk->registers,
                          .is_interrupted = is_interrupted,
                          .frames = walk->frames + walk->count,
                          .room = BACKTRACE_MAX_FRAMES - walk->count};
    *end = source->vm->unwind(source->vm->user, &run);
    for (uint32_t i = 0; i < run.count; i++) {
        code_file_ref(run.frames[i]->file);
        walk->stack_pointers[walk->count++] = sp;
    }
    return run.count > 0;
}

static enum ember_unwind walk_frames(struct walk *walk)
{
    const uint64_t *const value = walk->registers.value;
    for (bool is_interrupted = true; walk->count < BACKTRACE_MAX_FRAMES;) {
        /* A return address can already belong to the next line, or the next function. */
        const uint64_t address = value[REGISTER_PC] - !is_interrupted, sp = value[REGISTER_SP];
        struct instruction *const at = walk->source->locate(walk->source->user, address);
        if (at == NULL)
            return EMBER_UNWIND_BROKEN;
        enum ember_unwind end = EMBER_UNWIND_WHOLE;
        if (at->file->identity.module == NULL && walk_vm_frames(walk, is_interrupted, &end)) {
            if (end != EMBER_UNWIND_WHOLE)
                return end;
            is_interrupted = false;
            continue;
        }
        code_file_ref(at->file);
        walk->stack_pointers[walk->count] = sp;
        walk->frames[walk->count++] = at;
        if (is_thread_start(at))
            return EMBER_UNWIND_WHOLE;
        if (!step(walk, at, address, is_interrupted) ||
            !registers_have(&walk->registers, REGISTER_SP))
            return EMBER_UNWIND_BROKEN;

        const bool is_signal = at->rule != NULL && at->rule->is_signal;
        const bool has_risen =
            value[REGISTER_SP] > sp || (value[REGISTER_SP] == sp && is_interrupted);
        if (!has_risen && ++walk->switch_count > MAX_STACK_SWITCHES)
            return EMBER_UNWIND_BROKEN;
        is_interrupted = is_signal;
    }
    return EMBER_UNWIND_CUT;
}

struct backtrace *unwind(const struct registers *registers, const struct unwind_source *source)
{
    struct walk walk;
    walk.source = source;
    walk.registers = *registers;
    walk.count = walk.switch_count = walk.certain_count = 0;
    const enum ember_unwind end = walk_frames(&walk);
    const bool is_doubtful = end != EMBER_UNWIND_WHOLE && walk.certain_count != 0;
    struct backtrace *const backtrace = backtrace_create(
        walk.frames, walk.stack_pointers, is_doubtful ? walk.certain_count : walk.count,
        is_doubtful ? EMBER_UNWIND_BROKEN : end);
    backtrace->stack_bytes = walk.registers.value[REGISTER_SP] - registers->value[REGISTER_SP];
    while (walk.count > 0)
        code_file_unref(walk.frames[--walk.count]->file);
    return backtrace;
}

struct backtrace *backtrace_create(struct instruction *const *frames,
                                   const uint64_t *stack_pointers, uint32_t count,
                                   enum ember_unwind end)
{
    const size_t frame_bytes = count * sizeof frames[0];
    const size_t pointer_bytes = stack_pointers != NULL ? count * sizeof stack_pointers[0] : 0;
    struct backtrace *const backtrace = g_malloc(sizeof *backtrace + frame_bytes + pointer_bytes);
    *backtrace = (struct backtrace){.reference_count = 1, .end = end, .count = count};
    for (uint32_t i = 0; i < count; i++) {
        backtrace->frames[i] = frames[i];
        code_file_ref(frames[i]->file);
    }
    if (stack_pointers != NULL)
        backtrace->stack_pointers =
            memcpy(&backtrace->frames[count], stack_pointers, pointer_bytes);
    return backtrace;
}

struct backtrace *backtrace_ref(struct backtrace *backtrace)
{
    backtrace->reference_count++;
    return backtrace;
}

void backtrace_unref(struct backtrace *backtrace)
{
    if (backtrace == NULL || --backtrace->reference_count > 0)
        return;
    for (uint32_t i = 0; i < backtrace->count; i++)
        code_file_unref(backtrace->frames[i]->file);
    g_free(backtrace);
}
