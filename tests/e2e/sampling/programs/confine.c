/* confine WHAT COMMAND...: runs the command as an ordinary user on a stricter system. WHAT is
 * "nothing", "perf" to refuse perf_event_open as Debian does, or "both" to refuse ptrace too. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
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

int main(int argc, char **argv)
{
    if (argc > 2 && (strcmp(argv[1], "nothing") == 0 || refuse(SYS_perf_event_open) == 0) &&
        (strcmp(argv[1], "both") != 0 || refuse(SYS_ptrace) == 0) &&
        (getuid() != 0 || (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0)))
        execvp(argv[2], argv + 2);
    perror("confine");
    return 126;
}
