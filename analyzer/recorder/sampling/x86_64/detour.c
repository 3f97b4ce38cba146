#include "recorder/sampling/x86_64/detour.h"

#include <string.h>

#include "record/common/detour_code.h"
#include "recorder/sampling/memory.h"

enum { PAGE_BYTES = 4096, SYSCALL_BYTES = 2 };

static bool is_code_at(uint32_t tid, uint64_t address)
{
    uint8_t present[EMBER_DETOUR_BYTES];
    return address != 0 && address % EMBER_DETOUR_BYTES == 0 &&
           memory_read(tid, address, present, sizeof present) &&
           memcmp(present, ember_detour_code, sizeof present) == 0;
}

/* Returns the code's address, or 0. The process gets a private copy of that one page. */
static uint64_t install_code(uint32_t tid)
{
    const uint64_t vdso = memory_auxiliary_value(tid, AT_SYSINFO_EHDR);
    Elf64_Ehdr header;
    if (!memory_read(tid, vdso, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    const uint64_t image_end = vdso + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    const uint64_t address =
        (image_end + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES - EMBER_DETOUR_BYTES;
    uint64_t present[EMBER_DETOUR_BYTES / sizeof(uint64_t)],
        wanted[EMBER_DETOUR_BYTES / sizeof(uint64_t)];
    if (address < image_end || !memory_read(tid, address, present, sizeof present))
        return 0;
    memcpy(wanted, ember_detour_code, sizeof wanted);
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

bool detour_start(uint32_t tid, uint64_t preload_entry, const struct user_regs_struct *home,
                  const struct user_regs_struct *call, size_t data_bytes)
{
    const uint64_t address = is_code_at(tid, preload_entry) ? preload_entry : install_code(tid);
    const struct ember_detour_home record = {home->rbx,    home->rdi, home->rsi,
                                             home->rdx,    home->r10, home->r8,
                                             home->eflags, home->rip, home->rsp};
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
    struct ember_detour_home home;
    if (!is_code_at(tid, registers->rip - SYSCALL_BYTES) ||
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
