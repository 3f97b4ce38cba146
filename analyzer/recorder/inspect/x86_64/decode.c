#include "recorder/inspect/x86_64/decode.h"

#include <Zydis/Zydis.h>
#include <glib.h>

#include "recorder/sampling/memory.h"

static const struct code_block *block_at(struct code_reader *code, uint64_t address)
{
    const uint64_t start = address - address % CODE_BLOCK_BYTES;
    for (uint32_t i = 0; i < MIN(code->count, CODE_BLOCKS); i++)
        if (code->blocks[i].start == start)
            return &code->blocks[i];
    struct code_block *const block = &code->blocks[code->count++ % CODE_BLOCKS];
    block->start = start;
    /* The last instruction may run on into the next page, or that page may not be there. */
    block->size_bytes =
        memory_read(code->tid, start, block->bytes, sizeof block->bytes) ? sizeof block->bytes
        : memory_read(code->tid, start, block->bytes, CODE_BLOCK_BYTES)  ? CODE_BLOCK_BYTES
                                                                         : 0;
    return block;
}

static uint8_t number_of(ZydisRegister name)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if (name == ZYDIS_REGISTER_RFLAGS)
        return REGISTER_FLAGS;
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? numbers[whole - ZYDIS_REGISTER_RAX]
               : NO_REGISTER;
}

static enum op_kind kind_by_category(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return OP_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return OP_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return OP_CALL;
    case ZYDIS_CATEGORY_RET:
        return OP_RETURN;
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_PREFETCH:
        return OP_NOTHING;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
        return decoded->meta.isa_ext == ZYDIS_ISA_EXT_BASE ? OP_INTEGER : OP_OTHER;
    default:
        return OP_OTHER;
    }
}

static enum op_kind kind_of(const ZydisDecodedInstruction *decoded)
{
    static const uint8_t kinds[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
        [ZYDIS_MNEMONIC_ADD] = OP_ADD,
        [ZYDIS_MNEMONIC_AND] = OP_AND,
        [ZYDIS_MNEMONIC_BTS] = OP_TEST_AND_SET,
        [ZYDIS_MNEMONIC_CDQE] = OP_MOVE_SIGNED,
        [ZYDIS_MNEMONIC_CMP] = OP_COMPARE,
        [ZYDIS_MNEMONIC_CMPXCHG] = OP_COMPARE_EXCHANGE,
        [ZYDIS_MNEMONIC_DEC] = OP_SUBTRACT,
        [ZYDIS_MNEMONIC_HLT] = OP_TRAP,
        [ZYDIS_MNEMONIC_IMUL] = OP_MULTIPLY,
        [ZYDIS_MNEMONIC_INC] = OP_ADD,
        [ZYDIS_MNEMONIC_INT3] = OP_TRAP,
        [ZYDIS_MNEMONIC_LEA] = OP_ADDRESS,
        [ZYDIS_MNEMONIC_LEAVE] = OP_LEAVE,
        [ZYDIS_MNEMONIC_LFENCE] = OP_NOTHING,
        [ZYDIS_MNEMONIC_MFENCE] = OP_NOTHING,
        [ZYDIS_MNEMONIC_MOV] = OP_MOVE,
        [ZYDIS_MNEMONIC_MOVSX] = OP_MOVE_SIGNED,
        [ZYDIS_MNEMONIC_MOVSXD] = OP_MOVE_SIGNED,
        [ZYDIS_MNEMONIC_MOVZX] = OP_MOVE,
        [ZYDIS_MNEMONIC_OR] = OP_OR,
        [ZYDIS_MNEMONIC_PAUSE] = OP_PAUSE,
        [ZYDIS_MNEMONIC_POP] = OP_POP,
        [ZYDIS_MNEMONIC_PUSH] = OP_PUSH,
        [ZYDIS_MNEMONIC_SHL] = OP_SHIFT_LEFT,
        [ZYDIS_MNEMONIC_SHR] = OP_SHIFT_RIGHT,
        [ZYDIS_MNEMONIC_SUB] = OP_SUBTRACT,
        [ZYDIS_MNEMONIC_SYSCALL] = OP_SYSTEM_CALL,
        [ZYDIS_MNEMONIC_TEST] = OP_COMPARE,
        [ZYDIS_MNEMONIC_TPAUSE] = OP_PAUSE,
        [ZYDIS_MNEMONIC_UD2] = OP_TRAP,
        [ZYDIS_MNEMONIC_UMWAIT] = OP_PAUSE,
        [ZYDIS_MNEMONIC_XADD] = OP_FETCH_ADD,
        [ZYDIS_MNEMONIC_XCHG] = OP_EXCHANGE,
    };
    return kinds[decoded->mnemonic] != OP_OTHER ? kinds[decoded->mnemonic]
                                                : kind_by_category(decoded);
}

static struct operand operand_of(const ZydisDecodedOperand *from, uint64_t next_address)
{
    struct operand operand = {
        .size_bytes = (uint8_t)MIN(from->size / 8, UINT8_MAX),
        .base = NO_REGISTER,
        .index = NO_REGISTER,
        .is_read = (from->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
        .is_written = (from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
    };
    if (from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        operand.kind = OPERAND_REGISTER;
        operand.base = number_of(from->reg.value);
    } else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        operand.kind = OPERAND_IMMEDIATE;
        operand.value = (int64_t)(from->imm.value.u + (from->imm.is_relative ? next_address : 0));
    } else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        operand.kind = OPERAND_MEMORY;
        operand.base = number_of(from->mem.base);
        operand.index = number_of(from->mem.index);
        operand.scale = from->mem.scale;
        operand.value = (int64_t)((uint64_t)from->mem.disp.value +
                                  (from->mem.base == ZYDIS_REGISTER_RIP ? next_address : 0));
        operand.is_obscure = from->mem.segment == ZYDIS_REGISTER_FS ||
                             from->mem.segment == ZYDIS_REGISTER_GS ||
                             from->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
    }
    return operand;
}

/* Gives some instructions the form of a commoner one that does the same. */
static void simplify(struct op *op, ZydisMnemonic mnemonic)
{
    struct operand *const first = &op->operands[0], *const second = &op->operands[1];
    const struct operand *const memory = op_memory(op);
    if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
        *second = (struct operand){.kind = OPERAND_IMMEDIATE, .value = 1};
    } else if (mnemonic == ZYDIS_MNEMONIC_XOR && memory == NULL && first->base == second->base) {
        op->kind = OP_MOVE;
        *second = (struct operand){.kind = OPERAND_IMMEDIATE};
    } else if (op->kind == OP_EXCHANGE && memory == second) {
        const struct operand other = *first;
        *first = *second;
        *second = other;
    } else if (op->kind == OP_MULTIPLY && second->kind == OPERAND_NONE) {
        op->kind = OP_INTEGER;
    } else if (op->kind == OP_OR && op->is_atomic && first->base == REGISTER_SP) {
        *op = (struct op){op->address, op->size_bytes, .kind = OP_NOTHING}; /* a fence */
    }
    op->is_atomic |= op->kind == OP_EXCHANGE && memory != NULL;
}

bool decode_op(struct code_reader *code, uint64_t address, struct op *op)
{
    const struct code_block *const block = block_at(code, address);
    const size_t at = address - block->start;
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (at >= block->size_bytes ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, block->bytes + at, block->size_bytes - at,
                                             &decoded, operands)))
        return false;

    *op = (struct op){.address = address,
                      .size_bytes = decoded.length,
                      .kind = (uint8_t)kind_of(&decoded),
                      .is_atomic = (decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0};
    if (op->kind == OP_NOTHING)
        return true;
    const uint32_t shown =
        decoded.mnemonic == ZYDIS_MNEMONIC_CDQE ? 2 : decoded.operand_count_visible;
    for (uint32_t i = 0; i < decoded.operand_count; i++) {
        const struct operand operand = operand_of(&operands[i], address + decoded.length);
        if (i < MIN(shown, G_N_ELEMENTS(op->operands)))
            op->operands[i] = operand;
        if (operand.kind == OPERAND_REGISTER && operand.base != NO_REGISTER) {
            op->reads |= (uint32_t)operand.is_read << operand.base;
            op->writes |= (uint32_t)operand.is_written << operand.base;
        }
    }
    simplify(op, decoded.mnemonic);
    return true;
}

uint64_t op_target(const struct code_reader *code, const struct op *op)
{
    const struct operand *const operand = &op->operands[0];
    uint64_t target = (uint64_t)operand->value;
    if (operand->kind == OPERAND_IMMEDIATE)
        return target;
    const bool is_fixed = operand->kind == OPERAND_MEMORY && operand->base == NO_REGISTER &&
                          operand->index == NO_REGISTER && !operand->is_obscure;
    return is_fixed && memory_read(code->tid, target, &target, sizeof target) ? target : 0;
}

const struct operand *op_memory(const struct op *op)
{
    for (size_t i = 0; i < G_N_ELEMENTS(op->operands) && op->kind != OP_ADDRESS; i++)
        if (op->operands[i].kind == OPERAND_MEMORY)
            return &op->operands[i];
    return NULL;
}
