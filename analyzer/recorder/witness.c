#include "recorder/witness.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/common/socket.h"
#include "record/common/system.h"

/* A question is a signal's number, with this bit if the witness should wait for it. */
enum { PATIENT = 1 << 8 };
enum { PATIENCE_MS = 10, ANSWER_WITHIN_MS = 2000 };

/* It holds no descriptor of the user's, and ends when `record` closes the socket or dies. Its name
 * keeps `pkill emberline` from passing for a signal to the group. */
static _Noreturn void bear_witness(int socket)
{
    prctl(PR_SET_NAME, "signal-witness");
    dup2(socket, 0);
    closefrom(1);
    for (uint32_t question = 0; ember_socket_receive(0, &question, NULL);) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, (int)(question & ~(uint32_t)PATIENT));
        const struct timespec wait = {0, (question & PATIENT) != 0 ? PATIENCE_MS * EMBER_MS : 0};
        ember_socket_send(0, sigtimedwait(&set, NULL, &wait) > 0, -1);
    }
    syscall(SYS_exit_group, 0);
    __builtin_unreachable();
}

void witness_start(struct witness *witness)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    /* As fork(), but with no exit signal, which tells it from the program's processes. */
    const pid_t pid = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (pid == 0)
        bear_witness(ends[1]);
    close(ends[1]);
    if (pid > 0)
        *witness = (struct witness){pid, ends[0]};
    else
        close(ends[0]);
}

void witness_finish(struct witness *witness)
{
    if (witness->pid == 0)
        return;
    close(witness->socket);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, (int)__WCLONE);
    witness->pid = 0;
}

bool witness_has_seen(struct witness *witness, int signal, bool patient)
{
    if (witness->pid == 0)
        return false;
    uint32_t answer = 0;
    /* One that does not answer, having been stopped or killed, is not asked again. */
    if (!ember_socket_send(witness->socket, (uint32_t)signal | (patient ? PATIENT : 0), -1) ||
        poll(&(struct pollfd){witness->socket, POLLIN, 0}, 1, ANSWER_WITHIN_MS) <= 0 ||
        !ember_socket_receive(witness->socket, &answer, NULL))
        witness_finish(witness);
    return answer != 0;
}
