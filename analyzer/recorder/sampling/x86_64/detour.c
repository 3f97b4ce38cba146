#include "recorder/sampling/x86_64/detour.h"

#include <string.h>

#include "recorder/sampling/memory.h"

enum { PAGE_BYTES = 4096, CODE_BYTES = 32, SYSCALL_BYTES = 2 };

/* In the order in which the code pops them. A system call clobbers rcx anyway. */
struct home_record {
    uint64_t rbx, rdi, rsi, rdx, r10, r8, eflags, rip, rsp;
};

/* rbx holds the result so far. */
static const uint8_t code[CODE_BYTES] = {
    0x0f, 0x05,             /*    syscall */
    0x48, 0x85, 0xc0,       /*    test %rax,%rax */
    0x78, 0x03,             /*    js 1f */
    0x48, 0x01, 0xc3,       /*    add %rax,%rbx */
    0x48, 0x89, 0xd8,       /* 1: mov %rbx,%rax */
    0x5b, 0x5f, 0x5e, 0x5a, /*    pop %rbx, %rdi, %rsi, %rdx */
    0x41, 0x5a, 0x41, 0x58, /*    pop %r10, %r8 */
    0x9d,                   /*    popf */
    0x59, 0x5c,             /*    pop %rcx, %rsp */
    0xff, 0xe1,             /*    jmp *%rcx */
};

/* Returns the code's address, or 0. The process gets a private copy of that one page. */
static uint64_t install_code(uint32_t tid)
{
    const uint64_t vdso = memory_auxiliary_value(tid, AT_SYSINFO_EHDR);
    Elf64_Ehdr header;
    if (!memory_read(tid, vdso, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    const uint64_t image_end = vdso + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    const uint64_t address = (image_end + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES - CODE_BYTES;
    uint64_t present[CODE_BYTES / sizeof(uint64_t)], wanted[CODE_BYTES / sizeof(uint64_t)];
    if (address < image_end || !memory_read(tid, address, present, sizeof present))
        return 0;
    memcpy(wanted, code, sizeof wanted);
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        if (present[i] != wanted[i] &&
            (present[i] != 0 ||
             !tracee_request(PTRACE_POKETEXT, tid, address + i * sizeof *wanted, wanted[i])))
            return 0;
    return address;
}

uint64_t detour_data_address(const struct user_regs_struct *home, size_t size_bytes)
{
    return (home->rsp - RED_ZONE_BYTES - size_bytes) & ~UINT64_C(15);
}

bool detour_start(uint32_t tid, const struct user_regs_struct *home,
                  const struct user_regs_struct *call, size_t data_bytes)
{
    const uint64_t address = install_code(tid);
    const struct home_record record = {home->rbx, home->rdi,    home->rsi, home->rdx, home->r10,
                                       home->r8,  home->eflags, home->rip, home->rsp};
    /* The thread is made to look as if a signal had cut short the detour's call at its start. */
    struct user_regs_struct away = *call;
    away.rip = address + SYSCALL_BYTES;
    away.rax = (uint64_t)-ERESTARTNOHAND;
    away.rbx = home->rax;
    away.rsp = detour_data_address(home, data_bytes) - sizeof record;
    return address != 0 && memory_write(tid, away.rsp, &record, sizeof record) &&
           tracee_request(PTRACE_SETREGS, tid, 0, (uint64_t)&away);
}

bool detour_find_home(uint32_t tid, struct user_regs_struct *registers)
{
    const uint64_t address = registers->rip - SYSCALL_BYTES;
    uint8_t present[CODE_BYTES];
    struct home_record home;
    if (address % PAGE_BYTES != PAGE_BYTES - CODE_BYTES ||
        !memory_read(tid, address, present, sizeof present) ||
        memcmp(present, code, sizeof code) != 0 ||
        !memory_read(tid, registers->rsp, &home, sizeof home))
        return false;
    registers->rax = registers->rbx + ((int64_t)registers->rax > 0 ? registers->rax : 0);
    registers->rbx = home.rbx;
    registers->rdi = home.rdi;
    registers->rsi = home.rsi;
    registers->rdx = home.rdx;
    registers->r10 = home.r10;
    registers->r8 = home.r8;
    registers->eflags = home.eflags;
    registers->rip = home.rip;
    registers->rsp = home.rsp;
    return true;
}
