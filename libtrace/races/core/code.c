#include "races/core/code.h"

enum { FARTHEST_BYTES = 256, MOST_INSTRUCTIONS = 32 };

#if defined(__x86_64__)

enum { NOP = 0x90, SHORT_JUMP = 0xeb, JUMP = 0xe9 };

struct instruction {
    uint32_t length; /* 0 for a branch, or one that is not known */
    bool is_call, reads_rax, sets_rax;
};

/* The shape of each one-byte opcode: m has a ModRM byte; b and z have an immediate of 1 or 4 bytes;
 * B and Z have both; - has neither; q moves an immediate to a register; c calls; g depends on its
 * ModRM byte. */
static const char shapes[] = "mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz.."
                             "................----------------...m....zZbB...................."
                             "BZ.Bmmmmmmmm.m..----------..............bz......bbbbbbbbqqqqqqqq"
                             "BB....BZ........mmmm....mmmmmmmm........c.............gg......mg";

/* The same for the opcodes after 0F: vector instructions, conditional moves and the like. */
static char shape_after_escape(uint8_t opcode)
{
    if ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6))
        return 'B';
    const bool is_plain = (opcode >= 0x10 && opcode <= 0x2f) ||
                          (opcode >= 0x40 && opcode <= 0x7f) ||
                          (opcode >= 0x90 && opcode <= 0x9f) || opcode == 0xaf ||
                          (opcode >= 0xb6 && opcode <= 0xbf && opcode != 0xba) || opcode >= 0xd0;
    return is_plain && opcode != 0x77 ? 'm' : '.';
}

/* Reads a ModRM byte and what it announces. `rex` has the bits that extend its registers. */
static const uint8_t *read_operands(const uint8_t *at, uint8_t rex, bool *names_rax)
{
    const uint32_t mode = *at >> 6;
    uint32_t base = *at++ & 7;
    if (mode != 3 && base == 4) {
        *names_rax |= (*at >> 3 & 7) == 0 && !(rex & 2);
        base = *at++ & 7;
    }
    *names_rax |= base == 0 && !(rex & 1);
    return at + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static struct instruction decode(const uint8_t *start)
{
    const uint8_t *at = start;
    bool is_short = false;
    for (; *at == 0x66 || *at == 0x67 || *at == 0xf2 || *at == 0xf3 || *at == 0x64; at++)
        is_short |= *at == 0x66;
    const uint8_t rex = (*at & 0xf0) == 0x40 ? *at++ : 0, opcode = *at++;
    char shape = shapes[opcode];
    if (opcode == 0xc4) { /* a VEX prefix, which names a table of opcodes */
        const uint32_t table = *at & 31;
        shape = table == 1 ? shape_after_escape(at[2]) : table == 2 ? 'm' : 'B';
        at += 3;
    } else if (opcode == 0x0f || opcode == 0xc5) {
        at += opcode == 0xc5;
        shape = shape_after_escape(*at++);
    }

    struct instruction instruction = {.is_call = shape == 'c'};
    const uint32_t reg = *at >> 3 & 7;
    if (shape == 'g' && opcode == 0xff) {
        instruction.is_call = reg == 2;
        shape = reg <= 2 || reg == 6 ? 'm' : '.';
    } else if (shape == 'g') {
        instruction.reads_rax = true;
        shape = reg > 1 ? 'm' : opcode == 0xf6 ? 'B' : 'Z';
    }
    if (shape == '.')
        return (struct instruction){0};
    if (shape == 'm' || shape == 'B' || shape == 'Z') {
        const bool reg_is_rax = reg == 0 && !(rex & 4) && (shape == 'm' || opcode < 0x80);
        const bool loads = opcode == 0x8b || opcode == 0x8d || opcode == 0x63;
        const bool copies_into_rax = opcode == 0x89 && (*at & 0xc7) == 0xc0 && !(rex & 1);
        const bool clears = opcode == 0x31 && *at == 0xc0 && !(rex & 5);
        at = read_operands(at, rex, &instruction.reads_rax);
        instruction.sets_rax = (loads && reg_is_rax) || copies_into_rax || clears;
        instruction.reads_rax =
            copies_into_rax || clears ? false : instruction.reads_rax || (reg_is_rax && !loads);
    } else {
        instruction.sets_rax = opcode == 0xb8 && !(rex & 1);
        instruction.reads_rax =
            shape != 'q' && shape != 'c' && opcode != NOP && (opcode < 0x51 || opcode > 0x5f);
    }
    if (shape == 'b' || shape == 'B')
        at += 1;
    else if (shape != 'm' && shape != '-')
        at += shape == 'q' && (rex & 8) ? 8 : is_short && shape != 'c' ? 2 : 4;
    instruction.length = (uint32_t)(at - start);
    return instruction;
}

bool code_runs_straight(uintptr_t from, uintptr_t to)
{
    if (to - from > FARTHEST_BYTES)
        return false;
    for (uint32_t length = 1; from < to && length != 0; from += length)
        length = decode((const uint8_t *)from).length;
    return from == to;
}

bool code_ignores_result(uintptr_t code)
{
    const uint8_t *at = (const uint8_t *)code;
    for (uint32_t i = 0; i < MOST_INSTRUCTIONS; i++) {
        if (*at == SHORT_JUMP || *at == JUMP) {
            typedef int32_t unaligned __attribute__((aligned(1)));
            at += *at == JUMP ? 5 + *(const unaligned *)(at + 1) : 2 + (int8_t)at[1];
            continue;
        }
        const struct instruction instruction = decode(at);
        if (instruction.length == 0 || instruction.reads_rax)
            return false;
        if (instruction.is_call || instruction.sets_rax)
            return true;
        at += instruction.length;
    }
    return false;
}

#elif defined(__aarch64__)

#define NOP UINT32_C(0xd503201f)

static uint32_t bits(uint32_t word, uint32_t highest, uint32_t lowest)
{
    return word >> lowest & ((2U << (highest - lowest)) - 1);
}

/* BL, or BLR, which calls through the table of imports. */
static bool is_call(uint32_t word)
{
    return bits(word, 31, 26) == 0x25 || (word & 0xfffffc1f) == 0xd63f0000;
}

bool code_runs_straight(uintptr_t from, uintptr_t to)
{
    if (to - from > FARTHEST_BYTES)
        return false;
    for (const uint32_t *at = (const uint32_t *)from; at < (const uint32_t *)to; at++)
        if (bits(*at, 28, 26) == 5 && !is_call(*at) && *at != NOP)
            return false;
    return true;
}

enum use { X0_UNTOUCHED, X0_SET, X0_MAY_BE_READ };

/* A call may read x0, as that also holds its first argument. */
static enum use use_of_x0(uint32_t word)
{
    const bool is_target = bits(word, 4, 0) == 0, is_first = bits(word, 9, 5) == 0;
    const bool is_second = bits(word, 20, 16) == 0, is_third = bits(word, 14, 10) == 0;
    bool is_read;
    if (word == NOP)
        return X0_UNTOUCHED;
    if (bits(word, 28, 24) == 0x10) /* ADR and ADRP */
        is_read = false;
    else if (bits(word, 28, 23) == 0x25) /* moves of a constant, of which MOVK keeps the rest */
        is_read = is_target && bits(word, 30, 29) == 3;
    else if (bits(word, 28, 23) == 0x22 || bits(word, 28, 23) == 0x24) /* with a constant */
        is_read = is_first;
    else if (bits(word, 28, 23) == 0x26) /* shifts and bit fields, of which BFM keeps the rest */
        is_read = is_first || (is_target && bits(word, 30, 29) == 1);
    else if (bits(word, 28, 25) == 0x5) /* sums and logic of two registers, and so moves */
        is_read = is_first || is_second;
    else if (bits(word, 28, 24) == 0x1b) /* products */
        is_read = is_first || is_second || is_third;
    else if (bits(word, 29, 23) == 0x72) /* stores and loads at an offset */
        is_read = is_first || (is_target && bits(word, 22, 22) == 0);
    else
        is_read = true;
    return is_read ? X0_MAY_BE_READ : is_target ? X0_SET : X0_UNTOUCHED;
}

bool code_ignores_result(uintptr_t code)
{
    const uint32_t *at = (const uint32_t *)code;
    for (uint32_t i = 0; i < MOST_INSTRUCTIONS; i++) {
        if (bits(*at, 31, 26) == 5) { /* a jump, by a signed count of instructions */
            at += (int32_t)(*at << 6) / 64;
            continue;
        }
        const enum use use = use_of_x0(*at++);
        if (use != X0_UNTOUCHED)
            return use == X0_SET;
    }
    return false;
}

#else

bool code_runs_straight(uintptr_t from, uintptr_t to)
{
    return from == to;
}

bool code_ignores_result(uintptr_t code)
{
    (void)code;
    return false;
}

#endif
