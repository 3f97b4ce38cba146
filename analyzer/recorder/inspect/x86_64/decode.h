/* Reads a process's x86-64 instructions, and keeps of each what the inspector needs. Zydis decodes
 * them, and no other file uses it. */
#ifndef ANALYZER_RECORDER_INSPECT_X86_64_DECODE_H
#define ANALYZER_RECORDER_INSPECT_X86_64_DECODE_H

#include <stddef.h>

#include "recorder/sampling/registers.h"

/* General registers have their DWARF numbers. The flags take the program counter's. */
enum {
    REGISTER_AX = 0,
    REGISTER_DX = 1,
    REGISTER_FLAGS = REGISTER_PC,
    NO_REGISTER = REGISTER_COUNT
};

/* What a call may change: ax, dx, cx, si, di, r8 to r11, and the flags. */
enum { CALL_CLOBBERS = 0x10f37 };

enum op_kind {
    OP_OTHER, /* floating point, vectors, strings and the rest */
    OP_NOTHING,
    OP_PAUSE,
    OP_IMPORT, /* a whole call into another module, as a cycle may take it */
    OP_MOVE,   /* a narrower source is filled with zeros */
    OP_MOVE_SIGNED,
    OP_ADDRESS, /* lea */
    OP_ADD,     /* inc and dec too, with an immediate operand */
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_AND,
    OP_OR,
    OP_COMPARE,
    OP_INTEGER, /* any other integer arithmetic */
    OP_EXCHANGE,
    OP_COMPARE_EXCHANGE,
    OP_FETCH_ADD,
    OP_TEST_AND_SET,
    OP_PUSH,
    OP_POP,
    OP_LEAVE,
    OP_BRANCH,
    OP_JUMP, /* from here on, the next instruction in memory is not the next to run */
    OP_CALL,
    OP_RETURN,
    OP_SYSTEM_CALL,
    OP_TRAP,
};

enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_IMMEDIATE };

struct operand {
    uint8_t kind, size_bytes;
    uint8_t base, index, scale; /* a register operand is its `base` */
    bool is_read, is_written;
    bool is_obscure; /* memory that is the thread's own, or is addressed by a vector */
    int64_t value;   /* an immediate or a displacement; absolute if it was relative to the code */
};

struct op {
    uint64_t address;
    uint8_t size_bytes, kind;
    bool is_atomic;
    uint32_t reads, writes;     /* a bit for each register, but for those that form an address */
    struct operand operands[3]; /* the destination first */
};

/* A few blocks of one process's code. All zero but `tid` is empty. */
enum { CODE_BLOCK_BYTES = 512, CODE_BLOCKS = 8, LONGEST_OP_BYTES = 15 };

struct code_reader {
    uint32_t tid, count;
    struct code_block {
        uint64_t start;
        size_t size_bytes;
        uint8_t bytes[CODE_BLOCK_BYTES + LONGEST_OP_BYTES];
    } blocks[CODE_BLOCKS];
};

/* False if the bytes cannot be read, or are no instruction. */
bool decode_op(struct code_reader *code, uint64_t address, struct op *op);

/* Where a branch, jump or call leads, through a table of imports if need be. 0 if it is not known.
 */
uint64_t op_target(const struct code_reader *code, const struct op *op);

/* The operand through which it reads or writes memory, or NULL. */
const struct operand *op_memory(const struct op *op);

/* Whether a memory operand looks like one of the function's own variables. */
static inline bool operand_is_local(const struct operand *memory)
{
    return memory->base == REGISTER_SP || (memory->base == REGISTER_FP && memory->value < 0);
}

#endif
