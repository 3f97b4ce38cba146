#include "recorder/interpreters/hotspot.h"

#include <string.h>

#include "recorder/interpreters/hotspot_code.h"

/* The interpreter keeps the address of the current bytecode here, and on entry to a method the
 * caller's stack pointer. */
enum { REGISTER_R13 = 13 };

/* The words of a frame, from its frame pointer. All but the first two are the interpreter's. */
enum slot {
    SLOT_RETURN = 1,
    SLOT_CALLERS_FP = 0,
    SLOT_CALLERS_SP = -1,
    SLOT_SP_AT_CALL = -2,
    SLOT_METHOD = -3,
    SLOT_BYTECODE = -8,
};

enum { WORD_BYTES = 8, LARGEST_FRAME_BYTES = 1 << 20, LONGEST_PROLOGUE_BYTES = 128 };

struct hotspot {
    struct code_file *file;
    uint64_t bias;
    bool is_unknown;
    struct hotspot_layout layout;
    struct hotspot_methods *methods;
    struct hotspot_code *code; /* NULL until the JVM runs Java; the rest is valid only with it */
    uint64_t interpreter, interpreter_start; /* its StubQueue, and the code in that */
    uint64_t call_stub_return;               /* where the outermost Java frame returns to */
};

struct hotspot *hotspot_create(struct code_file *file, uint64_t bias)
{
    struct hotspot *const hotspot = g_new(struct hotspot, 1);
    *hotspot = (struct hotspot){
        .file = file,
        .bias = bias,
        .is_unknown = file->traits.interpreter.structs_address == 0,
        .methods = hotspot_methods_create(&hotspot->layout, file),
    };
    return hotspot;
}

void hotspot_destroy(struct hotspot *hotspot)
{
    g_clear_pointer(&hotspot->code, hotspot_code_destroy);
    hotspot_methods_destroy(hotspot->methods);
    g_free(hotspot);
}

bool hotspot_is_unknown(const struct hotspot *hotspot)
{
    return hotspot->is_unknown;
}

static bool get_ready(struct hotspot *hotspot, uint32_t tid)
{
    if (hotspot->code != NULL || hotspot->is_unknown)
        return hotspot->code != NULL;
    const struct interpreter_exports *const exports = &hotspot->file->traits.interpreter;
    const uint64_t structs = hotspot->bias + exports->structs_address;
    struct hotspot_layout *const layout = &hotspot->layout;
    if (layout->version == 0 &&
        !hotspot_layout_find(layout, tid, structs, hotspot->bias + exports->types_address)) {
        /* A thread that has just ended says nothing about its JVM. */
        hotspot->is_unknown = hotspot_read_word(tid, structs) != 0;
        layout->version = 0;
        return false;
    }
    hotspot->interpreter = hotspot_read(layout, tid, 0, HS_INTERPRETER);
    hotspot->interpreter_start = hotspot_read(layout, tid, hotspot->interpreter, HS_QUEUE_START);
    hotspot->call_stub_return = hotspot_read(layout, tid, 0, HS_CALL_STUB_RETURN);
    if (hotspot->interpreter_start != 0 && hotspot->call_stub_return != 0)
        hotspot->code = hotspot_code_create(layout, hotspot->methods, tid);
    return hotspot->code != NULL;
}

static bool add(struct vm_walk *walk, struct instruction *frame)
{
    if (frame == NULL || walk->count == walk->room)
        return false;
    walk->frames[walk->count++] = frame;
    return true;
}

static bool add_helper(const struct hotspot *hotspot, struct vm_walk *walk, const char *name)
{
    const ember_frame_info frame = {.name = name, .file = "", .system = true};
    return add(walk, code_file_named_frame(hotspot->file, &frame));
}

/* 0 if the word cannot be read. */
static uint64_t stack_word(const struct vm_walk *walk, uint64_t address)
{
    uint64_t word = 0;
    return stack_memory_read(walk->stack, address, &word) ? word : 0;
}

/* Compiled code uses the frame pointer as any other register, so it may point anywhere. */
static uint64_t slot(const struct vm_walk *walk, enum slot which)
{
    const uint64_t *const value = walk->registers->value;
    return registers_have(walk->registers, REGISTER_FP) &&
                   value[REGISTER_FP] - value[REGISTER_SP] < LARGEST_FRAME_BYTES
               ? stack_word(walk, value[REGISTER_FP] + (uint64_t)which * WORD_BYTES)
               : 0;
}

static bool go_to_caller(struct vm_walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
    const bool has_risen = sp > walk->registers->value[REGISTER_SP];
    walk->registers->known = 0;
    registers_set(walk->registers, REGISTER_PC, pc);
    registers_set(walk->registers, REGISTER_SP, sp);
    registers_set(walk->registers, REGISTER_FP, fp);
    walk->is_interrupted = false;
    return pc != 0 && has_risen;
}

static bool leave_by_frame_pointer(struct vm_walk *walk)
{
    return go_to_caller(walk, slot(walk, SLOT_RETURN),
                        walk->registers->value[REGISTER_FP] + 2 * (uint64_t)WORD_BYTES,
                        slot(walk, SLOT_CALLERS_FP));
}

/* With more than the return address in a frame, the caller's frame pointer is next to it. */
static bool leave_frame(struct vm_walk *walk, uint64_t frame_bytes, bool has_saved_fp)
{
    const uint64_t sp = walk->registers->value[REGISTER_SP] + frame_bytes;
    const uint64_t fp = has_saved_fp ? stack_word(walk, sp - 2 * (uint64_t)WORD_BYTES)
                                     : walk->registers->value[REGISTER_FP];
    return go_to_caller(walk, stack_word(walk, sp - WORD_BYTES), sp, fp);
}

static struct instruction *interpreted_frame(const struct hotspot *hotspot,
                                             const struct vm_walk *walk, uint64_t bytecode)
{
    return hotspot_methods_at_pointer(hotspot->methods, walk->tid, slot(walk, SLOT_METHOD),
                                      bytecode);
}

/* Whether the frame pointer is still that of the direct caller of a method that is being entered.
 * Later releases keep the stack pointer as a number of words from the frame pointer. */
static bool is_entering_method(const struct vm_walk *walk)
{
    const uint64_t *const value = walk->registers->value, sp = slot(walk, SLOT_SP_AT_CALL);
    return sp != 0 && (value[REGISTER_R13] == sp ||
                       value[REGISTER_R13] == value[REGISTER_FP] + sp * WORD_BYTES);
}

/* The interpreter has already stepped past `monitorenter`, perhaps to the next line, when it calls
 * the JVM to wait for the monitor. */
static uint64_t saved_bytecode(const struct vm_walk *walk)
{
    enum { MONITORENTER = 0xc2 };
    const uint64_t bytecode = slot(walk, SLOT_BYTECODE);
    uint8_t before = 0;
    return bytecode - (walk->count == 0 && memory_read(walk->tid, bytecode - 1, &before, 1) &&
                       before == MONITORENTER);
}

static bool step_interpreted(const struct hotspot *hotspot, struct vm_walk *walk)
{
    struct instruction *frame = NULL;
    if (walk->is_interrupted) {
        frame = interpreted_frame(hotspot, walk, walk->registers->value[REGISTER_R13]);
        if (frame == NULL &&
            (!add_helper(hotspot, walk, "(interpreter)") || !is_entering_method(walk)))
            return false;
    }
    if (frame == NULL)
        frame = interpreted_frame(hotspot, walk, saved_bytecode(walk));
    return add(walk, frame) &&
           go_to_caller(walk, slot(walk, SLOT_RETURN), slot(walk, SLOT_CALLERS_SP),
                        slot(walk, SLOT_CALLERS_FP));
}

#define STARTS_WITH(code, text) (memcmp(code, text, sizeof(text) - 1) == 0)

static bool is_sub_rsp(const uint8_t *code)
{
    return STARTS_WITH(code, "\x48\x83\xec") || STARTS_WITH(code, "\x48\x81\xec");
}

/* An interrupted method may have only part of its frame. The compilers make one with `push rbp` and
 * `sub rsp`, or with `sub rsp` and a `mov` of rbp. After `add rsp` they end with `pop rbp`, a
 * `cmp rsp` and `ja` that poll for a safepoint, and `ret`. */
static bool leave_interrupted(struct vm_walk *walk, const struct hotspot_site *site)
{
    enum { PUSH_RBP = 0x55, POP_RBP = 0x5d, RET = 0xc3, JA_BYTES = 6, MARGIN_BYTES = 8 };
    const uint64_t pc = walk->registers->value[REGISTER_PC];
    const uint64_t prologue_left =
        site->prologue_end - pc <= LONGEST_PROLOGUE_BYTES ? site->prologue_end - pc : 0;
    uint8_t bytes[1 + LONGEST_PROLOGUE_BYTES + MARGIN_BYTES];
    const uint8_t *const code = bytes + 1;
    if (!memory_read(walk->tid, pc - 1, bytes, 1 + prologue_left + MARGIN_BYTES))
        return false;
    for (uint64_t i = 0; i < prologue_left; i++) {
        const bool has_pushed = i == 0 && code[-1] == PUSH_RBP;
        if (is_sub_rsp(code + i))
            return leave_frame(walk, has_pushed ? 2 * WORD_BYTES : WORD_BYTES, has_pushed);
    }
    if (code[0] == POP_RBP)
        return leave_frame(walk, 2 * (uint64_t)WORD_BYTES, true);
    if (code[0] == RET || STARTS_WITH(code, "\x49\x3b\xa7") || STARTS_WITH(code, "\x49\x3b\x67") ||
        (STARTS_WITH(code, "\x0f\x87") && code[JA_BYTES] == RET))
        return leave_frame(walk, WORD_BYTES, false);
    return leave_frame(walk, site->frame_bytes, prologue_left == 0);
}

/* Code with no fixed frame has either pushed nothing, or made a frame with a frame pointer. */
static bool leave_stub(const struct hotspot *hotspot, struct vm_walk *walk)
{
    const uint64_t *const value = walk->registers->value;
    const uint64_t top = stack_word(walk, value[REGISTER_SP]);
    if (walk->is_interrupted && hotspot_code_contains(hotspot->code, top))
        return leave_frame(walk, WORD_BYTES, false);
    const bool is_callers =
        value[REGISTER_FP] - value[REGISTER_SP] >= (uint64_t)-SLOT_BYTECODE * WORD_BYTES &&
        interpreted_frame(hotspot, walk, slot(walk, SLOT_BYTECODE)) != NULL;
    return !is_callers && hotspot_code_contains(hotspot->code, slot(walk, SLOT_RETURN)) &&
           leave_by_frame_pointer(walk);
}

/* The JVM deoptimizes a caller by pointing its return address at a handler in the same code. */
static const struct hotspot_site *find_caller(const struct hotspot *hotspot,
                                              const struct vm_walk *walk)
{
    const uint64_t *const value = walk->registers->value;
    const struct hotspot_site *site =
        hotspot_code_find(hotspot->code, walk->tid, value[REGISTER_PC]);
    if (site == NULL || site->can_be_returned_to)
        return site;
    if (site->count == 0 || site->original_pc_offset >= site->frame_bytes)
        return NULL;
    const uint64_t block = site->block;
    site = hotspot_code_find(hotspot->code, walk->tid,
                             stack_word(walk, value[REGISTER_SP] + site->original_pc_offset));
    return site != NULL && site->block == block && site->can_be_returned_to ? site : NULL;
}

static bool step_compiled(const struct hotspot *hotspot, struct vm_walk *walk)
{
    const struct hotspot_site *const site =
        walk->is_interrupted
            ? hotspot_code_find(hotspot->code, walk->tid, walk->registers->value[REGISTER_PC])
            : find_caller(hotspot, walk);
    /* No stub calls Java code, so one further out is a mistake, or the edge of a virtual thread. */
    if (site == NULL ||
        (site->count == 0 && (walk->count > 0 || !add_helper(hotspot, walk, "(stub)"))))
        return false;
    for (uint32_t i = 0; i < site->count; i++)
        if (!add(walk, site->frames[i]))
            return false;
    return site->frame_bytes == 0 ? leave_stub(hotspot, walk)
           : walk->is_interrupted ? leave_interrupted(walk, site)
                                  : leave_frame(walk, site->frame_bytes, true);
}

enum ember_unwind hotspot_unwind(void *user, struct vm_walk *walk)
{
    struct hotspot *const hotspot = user;
    const uint64_t *const value = walk->registers->value;
    if (!get_ready(hotspot, walk->tid))
        return EMBER_UNWIND_BROKEN;
    /* This shrinks while the JVM starts, and other code then takes the room. */
    const uint64_t interpreter_bytes =
        hotspot_read(&hotspot->layout, walk->tid, hotspot->interpreter, HS_QUEUE_BYTES);
    while (value[REGISTER_PC] != hotspot->call_stub_return) {
        const bool is_interpreted =
            value[REGISTER_PC] - hotspot->interpreter_start < interpreter_bytes;
        if (!(is_interpreted ? step_interpreted(hotspot, walk) : step_compiled(hotspot, walk)))
            return walk->count == walk->room ? EMBER_UNWIND_CUT : EMBER_UNWIND_BROKEN;
    }
    return walk->count > 0 && leave_by_frame_pointer(walk) ? EMBER_UNWIND_WHOLE
                                                           : EMBER_UNWIND_BROKEN;
}
