#include "recorder/sampling/prologue.h"

#include <string.h>

/* How `frame_bytes` is kept in an instruction: one more than the size, or one of these. */
enum { NOT_YET_READ = 0, NOT_FOUND = -1 };

enum { MAX_ROWS = 64, PROLOGUE_BYTES = 96 };

static const uint8_t set_frame_pointer[] = {0x48, 0x89, 0xe5}; /* mov %rsp,%rbp */

/* A new row of the unwind table starts just after the frame pointer is set. */
static bool read_prologue(struct instruction *instruction, uint32_t tid, uint64_t bias,
                          uint8_t *code)
{
    const struct frame_rule *row = instruction->rule;
    for (uint32_t i = 0; i < MAX_ROWS && row != NULL && !row->is_outermost; i++) {
        uint8_t before[sizeof set_frame_pointer];
        if (frame_rule_needs_frame_pointer(row) &&
            memory_read(tid, bias + row->start - sizeof before, before, sizeof before) &&
            memcmp(before, set_frame_pointer, sizeof before) == 0)
            return memory_read(tid, bias + row->start, code, PROLOGUE_BYTES);
        row = code_file_instruction(instruction->file, row->start - 1)->rule;
    }
    return false;
}

/* The registers that are pushed after the frame pointer, less the return address and itself. */
static int32_t pushed_bytes(const struct frame_rule *rule)
{
    int32_t count = 0;
    for (uint32_t i = 0; i < rule->register_count; i++)
        count += !rule->registers[i].is_value && rule->registers[i].number != REGISTER_FP &&
                 rule->registers[i].number != REGISTER_PC;
    return count * (int32_t)sizeof(uint64_t);
}

/* The operand of the first "sub $N,%rsp". Compilers write 128 as "add $-128,%rsp". */
static int32_t reserved_bytes(const uint8_t *code)
{
    for (const uint8_t *at = code; at + 7 <= code + PROLOGUE_BYTES; at++) {
        int32_t wide = 0;
        memcpy(&wide, at + 3, sizeof wide);
        if (memcmp(at, "\x48\x83\xec", 3) == 0)
            return at[3];
        if (memcmp(at, "\x48\x83\xc4\x80", 4) == 0)
            return 128;
        if (memcmp(at, "\x48\x81\xec", 3) == 0)
            return CLAMP(wide, 0, INT32_MAX / 2);
        /* A function that returns this early reserves nothing. */
        if (memcmp(at, "\x5d\xc3", 2) == 0)
            break;
    }
    return 0;
}

bool prologue_frame_bytes(struct instruction *instruction, uint32_t tid, uint64_t bias,
                          uint64_t *frame_bytes)
{
    if (instruction->frame_bytes == NOT_YET_READ) {
        uint8_t code[PROLOGUE_BYTES];
        instruction->frame_bytes = NOT_FOUND;
        /* The stack pointer is a multiple of 16 at a call, and so is the frame pointer. */
        if (NATIVE_MACHINE == EM_X86_64 && read_prologue(instruction, tid, bias, code))
            instruction->frame_bytes =
                1 + (pushed_bytes(instruction->rule) + reserved_bytes(code) + 15) / 16 * 16;
    }
    *frame_bytes = (uint64_t)instruction->frame_bytes - 1;
    return instruction->frame_bytes != NOT_FOUND;
}

bool prologue_follows_call(uint32_t tid, uint64_t address)
{
    enum { LONGEST = 7, DIRECT_BYTES = 5, CALL_DIRECT = 0xe8, GROUP_5 = 0xff, CALL_INDIRECT = 2 };
    uint8_t code[LONGEST];
    if (NATIVE_MACHINE != EM_X86_64 || !memory_read(tid, address - LONGEST, code, LONGEST))
        return false;
    bool is_call = code[LONGEST - DIRECT_BYTES] == CALL_DIRECT;
    for (size_t i = 0; i + 1 < LONGEST; i++)
        is_call |= code[i] == GROUP_5 && (code[i + 1] >> 3 & 7) == CALL_INDIRECT;
    return is_call;
}
