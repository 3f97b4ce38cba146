/* confine WHAT COMMAND...: runs the command as an ordinary user on a stricter system. WHAT is
 * "nothing", "perf" to refuse perf_event_open as Debian does, or "both" to refuse ptrace too.
 * Root stays root if CONFINE_KEEPS_USER is set.
 *
 * confine allows perf|ptrace: succeeds if this machine allows that source of samples. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOBODY = 65534 };

/* Root needs no promise to gain no privileges, so its set-id programs still work. */
static int refuse(unsigned call)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0 &&
           (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0);
}

static bool become_ordinary_user(void)
{
    return getuid() != 0 || getenv("CONFINE_KEEPS_USER") != NULL ||
           (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static bool allows_perf(void)
{
    const struct perf_event_attr attributes = {.size = sizeof attributes,
                                               .type = PERF_TYPE_SOFTWARE,
                                               .config = PERF_COUNT_SW_TASK_CLOCK,
                                               .exclude_kernel = 1};
    return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) >= 0;
}

/* The sampler stops threads on x86-64 only. */
static bool allows_ptrace(void)
{
#ifdef __x86_64__
    return ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0;
#else
    return false;
#endif
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "allows") == 0)
        _exit(strcmp(argv[2], "perf") == 0 ? !(become_ordinary_user() && allows_perf())
                                           : !allows_ptrace());
    if (argc > 2 && (strcmp(argv[1], "nothing") == 0 || refuse(SYS_perf_event_open) == 0) &&
        (strcmp(argv[1], "both") != 0 || refuse(SYS_ptrace) == 0) && become_ordinary_user())
        execvp(argv[2], argv + 2);
    perror("confine");
    return 126;
}
