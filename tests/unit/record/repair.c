/* A child is stopped in a write to a pipe, at moments that are too rare to meet by sampling. */
#include "recorder/sampling/repair.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "filter.h"
#include "recorder/sampling/tracee.h"
#include "support.h"

enum { PIPE_BYTES = 4096, BLOCK_BYTES = 5 * PIPE_BYTES, SYSCALL_BYTES = 2 };

static uint8_t block[BLOCK_BYTES];
static int ends[2];
static pid_t child;

/* The child exits with 0 if its write returns the whole count. */
static void start_writer(size_t bytes, void (*prepare)(void))
{
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        block[i] = (uint8_t)(i % 251);
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES), PIPE_BYTES);
    child = fork();
    if (child == 0) {
        close(ends[0]);
        if (prepare != NULL)
            prepare();
        _exit(write(ends[1], block, bytes) != (ssize_t)bytes);
    }
    close(ends[1]);
}

static struct user_regs_struct await_stop(void)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSTOPPED(status));
    struct user_regs_struct registers;
    assert_true(tracee_request(PTRACE_GETREGS, (uint32_t)child, 0, (uint64_t)&registers));
    return registers;
}

static struct user_regs_struct stop_once_asleep(void)
{
    shell_ok("until grep -q '^State:.S' /proc/%d/status; do sleep 0.001; done", child);
    if (!tracee_request(PTRACE_SEIZE, (uint32_t)child, 0, 0)) {
        kill(child, SIGKILL);
        skip_because("this machine does not allow ptrace");
    }
    assert_true(tracee_request(PTRACE_INTERRUPT, (uint32_t)child, 0, 0));
    return await_stop();
}

static void repair(void)
{
    struct snapshot snapshot;
    assert_true(
        repair_stopped_thread((uint32_t)child, (struct repair_means){.has_room = true}, &snapshot));
}

static void release(int signal)
{
    assert_true(tracee_request(PTRACE_DETACH, (uint32_t)child, 0, (uint64_t)signal));
}

/* What the kernel does on the way out of a stop, before which another stop can come. */
static void wind_back(void)
{
    struct user_regs_struct registers;
    assert_true(tracee_request(PTRACE_GETREGS, (uint32_t)child, 0, (uint64_t)&registers));
    assert_in_range(-registers.rax, 512, 514); /* the results that ask for a restart */
    registers.rax = registers.orig_rax;
    registers.rip -= SYSCALL_BYTES;
    assert_true(tracee_request(PTRACE_SETREGS, (uint32_t)child, 0, (uint64_t)&registers));
}

static void assert_written(size_t skipped_bytes, size_t bytes)
{
    uint8_t got[2 * BLOCK_BYTES];
    FILE *const stream = fdopen(ends[0], "r");
    const size_t count = fread(got, 1, sizeof got, stream);
    fclose(stream);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_int_equal(count, skipped_bytes + bytes);
    assert_memory_equal(got + skipped_bytes, block, bytes);
}

static void fill_pipe(void)
{
    if (write(ends[1], block, PIPE_BYTES) != PIPE_BYTES)
        _exit(2);
}

static void a_short_write_is_finished(G_GNUC_UNUSED void **state)
{
    start_writer(BLOCK_BYTES, NULL);
    assert_int_equal(stop_once_asleep().rax, PIPE_BYTES);
    repair();
    release(0);
    assert_written(0, BLOCK_BYTES);
}

static void a_call_that_is_about_to_restart_is_left_alone(G_GNUC_UNUSED void **state)
{
    start_writer(BLOCK_BYTES, fill_pipe);
    stop_once_asleep();
    wind_back();
    repair();
    release(0);
    assert_written(PIPE_BYTES, BLOCK_BYTES);
}

static void so_is_the_call_for_the_rest(G_GNUC_UNUSED void **state)
{
    start_writer(BLOCK_BYTES, NULL);
    stop_once_asleep();
    repair();
    wind_back();
    repair();
    release(0);
    assert_written(0, BLOCK_BYTES);
}

static void write_one_byte(void)
{
    if (write(ends[1], block, 1) != 1)
        _exit(2);
}

/* The odd byte joins the one in the pipe, and the whole page must wait. 1 is also write's number.
 */
static void a_true_count_may_equal_the_calls_number(G_GNUC_UNUSED void **state)
{
    start_writer(PIPE_BYTES + 1, write_one_byte);
    assert_int_equal(stop_once_asleep().rax, SYS_write);
    repair();
    release(0);
    assert_written(1, PIPE_BYTES + 1);
}

static void emulate_write(G_GNUC_UNUSED int number, G_GNUC_UNUSED siginfo_t *info, void *context)
{
    greg_t *const registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (registers[REG_RSI] != (greg_t)block)
        _exit(3);
    registers[REG_RAX] = registers[REG_RDX];
}

/* The sleep lets the parent attach first. It ends with the first stop. */
static void enter_sandbox(void)
{
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = emulate_write, .sa_flags = SA_SIGINFO},
              NULL);
    if (!filter_one_call(SYS_write, SECCOMP_RET_TRAP))
        _exit(2);
    sigset_t none;
    sigemptyset(&none);
    sigwaitinfo(&none, NULL);
}

static void a_trapped_call_reaches_its_handler_as_it_was_made(G_GNUC_UNUSED void **state)
{
    start_writer(BLOCK_BYTES, enter_sandbox);
    stop_once_asleep();
    assert_true(tracee_request(PTRACE_CONT, (uint32_t)child, 0, 0));
    assert_int_equal(await_stop().rax, SYS_write);
    repair();
    release(SIGSYS);
    assert_written(0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_short_write_is_finished),
        SCENARIO(a_call_that_is_about_to_restart_is_left_alone),
        SCENARIO(so_is_the_call_for_the_rest),
        SCENARIO(a_true_count_may_equal_the_calls_number),
        SCENARIO(a_trapped_call_reaches_its_handler_as_it_was_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
