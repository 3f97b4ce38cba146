#include "recorder/sampling/repair.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "record/common/system.h"
#include "recorder/sampling/memory.h"
#include "recorder/sampling/x86_64/detour.h"
#include "recorder/sampling/x86_64/short_transfer.h"

enum { CODE_SEGMENT_64 = 0x33, SYSCALL_OPCODE = 0x050f, ERESTART_RESTARTBLOCK = 516 };

static bool read_registers(uint32_t tid, struct user_regs_struct *registers)
{
    return tracee_request(PTRACE_GETREGS, tid, 0, (uint64_t)registers) &&
           registers->cs == CODE_SEGMENT_64;
}

static struct snapshot describe(const struct user_regs_struct *r)
{
    const bool is_in_call = (int64_t)r->orig_rax >= 0;
    return (struct snapshot){
        .registers = {{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
                       r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip},
                      (UINT64_C(1) << REGISTER_COUNT) - 1},
        .flags = r->eflags,
        .mode = is_in_call                       ? MODE_SYSTEM_CALL
                : (r->eflags & RESUME_FLAG) != 0 ? MODE_PAGE_FAULT
                                                 : MODE_USER,
        .call = is_in_call ? (int64_t)r->orig_rax : NO_CALL,
        .first_argument = is_in_call ? r->rdi : 0,
    };
}

static int64_t count_seccomp_filters(uint32_t tid)
{
    char path[32], text[4096];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/status", tid);
    ember_read_file(path, text, sizeof text);
    return ember_number_after(text, "\nSeccomp:") + ember_number_after(text, "\nSeccomp_filters:");
}

/* Whether the call is to be made again from its start. If a real signal came too, its handler runs
 * and the call still fails, as it would have. A close() has closed its descriptor whatever it
 * returns.
 *
 * The kernel goes on with a timed wait through restart_syscall(), for which a sandbox of the
 * program's own might kill it. */
static bool needs_restart(uint32_t tid, uint64_t call, int64_t result)
{
    return result == -ERESTART_RESTARTBLOCK
               ? count_seccomp_filters(tid) > count_seccomp_filters(ember_tid())
               : result == -EINTR && call != SYS_close;
}

/* The signal is either the one that the thread has stopped for, or still in its queue. */
static bool has_sigsys(uint32_t tid)
{
    enum { MOST_QUEUED = 32 };
    siginfo_t signals[1 + MOST_QUEUED] = {0};
    const struct __ptrace_peeksiginfo_args range = {.nr = MOST_QUEUED};
    tracee_request(PTRACE_GETSIGINFO, tid, 0, (uint64_t)signals);
    tracee_request(PTRACE_PEEKSIGINFO, tid, (uint64_t)&range, (uint64_t)(signals + 1));
    for (const siginfo_t *signal = signals; signal <= signals + MOST_QUEUED; signal++)
        if (signal->si_signo == SIGSYS)
            return true;
    return false;
}

/* Whether the thread is just past a `syscall` instruction, with that call's result in rax. It can
 * also stop with the call's number in rax, which would pass for a count of bytes:
 * - The kernel has wound it back to the instruction, to make the call again.
 * - A sandbox has trapped the call, and leaves the result to a handler of SIGSYS. */
static bool has_returned(uint32_t tid, const struct user_regs_struct *registers)
{
    struct {
        uint16_t before, next;
    } code;
    return memory_read(tid, registers->rip - sizeof code.before, &code, sizeof code) &&
           code.before == SYSCALL_OPCODE && code.next != SYSCALL_OPCODE &&
           (registers->rax != registers->orig_rax || !has_sigsys(tid));
}

bool repair_stopped_thread(uint32_t tid, struct repair_means means, struct snapshot *snapshot)
{
    struct user_regs_struct registers;
    if (!read_registers(tid, &registers))
        return false;
    const bool is_in_call = (int64_t)registers.orig_rax >= 0;
    const int64_t result = (int64_t)registers.rax;
    if (is_in_call && needs_restart(tid, registers.orig_rax, result))
        tracee_request(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax),
                       (uint64_t)-ERESTARTNOHAND);
    const bool may_be_short =
        is_in_call && result > 0 && means.has_room && has_returned(tid, &registers);
    detour_find_home(tid, &registers);
    if (may_be_short)
        short_transfer_finish(tid, means.preload_entry, &registers);
    *snapshot = describe(&registers);
    return true;
}

static bool is_privileged(const char *path, const struct stat *status)
{
    return (status->st_mode & (S_ISUID | S_ISGID)) != 0 ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

/* The address of the name that exec was given, if that still leads to the program. Or else 0. */
static uint64_t find_exec_name(uint32_t tid, const struct stat *program)
{
    const uint64_t address = memory_auxiliary_value(tid, AT_EXECFN);
    char name[PATH_MAX], path[PATH_MAX + 32];
    if (!memory_read_string(tid, address, name, sizeof name))
        return 0;
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/%s/%s", tid, name[0] == '/' ? "root" : "cwd",
             name);
    struct stat status;
    return stat(path, &status) == 0 && ember_is_same_file(&status, program) ? address : 0;
}

/* A new program's stack holds the count of its arguments, the arguments and its environment. */
void repair_exec(uint32_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/exe", tid);
    struct stat program;
    struct user_regs_struct home;
    uint64_t argument_count = 0;
    if (stat(path, &program) != 0 || !is_privileged(path, &program) ||
        !read_registers(tid, &home) ||
        !memory_read(tid, home.rsp, &argument_count, sizeof argument_count))
        return;
    struct user_regs_struct call = home;
    call.orig_rax = SYS_execve;
    call.rdi = find_exec_name(tid, &program);
    call.rsi = home.rsp + sizeof(uint64_t);
    call.rdx = call.rsi + (argument_count + 1) * sizeof(uint64_t);
    if (call.rdi != 0)
        detour_start(tid, 0, &home, &call, 0);
}

void repair_hide_detour(uint32_t tid, struct registers *registers)
{
    struct user_regs_struct home = {.rip = registers->value[REGISTER_PC],
                                    .rsp = registers->value[REGISTER_SP]};
    if (!detour_find_home(tid, &home))
        return;
    registers_set(registers, REGISTER_PC, home.rip);
    registers_set(registers, REGISTER_SP, home.rsp);
    registers_set(registers, 3, home.rbx); /* the only callee-saved register that it borrows */
}
