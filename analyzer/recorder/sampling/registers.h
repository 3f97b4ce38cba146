/* A thread's general registers, numbered as DWARF numbers them on this machine. */
#ifndef ANALYZER_RECORDER_SAMPLING_REGISTERS_H
#define ANALYZER_RECORDER_SAMPLING_REGISTERS_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, NATIVE_MACHINE = EM_X86_64 };
#define CODE_ADDRESS_MASK UINT64_MAX
/* A fault sets this in the flags that it saves, and an interrupt does not. */
enum { RESUME_FLAG = 1 << 16 };
#elif defined(__aarch64__)
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_PC = 32, NATIVE_MACHINE = EM_AARCH64 };
/* Pointer authentication signs a return address in the bits above these. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
#error "The sampler knows the registers of x86-64 and aarch64 only."
#endif

enum { REGISTER_COUNT = REGISTER_PC + 1 };

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each; of a sleeping thread the kernel shows only two */
};

static inline bool registers_have(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1) != 0;
}

static inline void registers_set(struct registers *registers, uint32_t number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* What a thread was doing when it was sampled. */
enum cpu_mode { MODE_USER, MODE_SYSTEM_CALL, MODE_PAGE_FAULT };

enum { NO_CALL = -1 };

/* A thread at one instant, as every source gives it. */
struct snapshot {
    int64_t time_ns;
    struct registers registers;
    uint64_t flags; /* x86-64's, of a running thread */
    enum cpu_mode mode;
    int64_t call; /* the system call's number, where the source can tell it, or NO_CALL */
    uint64_t first_argument;
};

#endif
