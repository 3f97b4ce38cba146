/* Runs the recorder's rare, deep work on a stack of its own. See ember_on_side_stack() in emit.h.
 */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/common/valgrind.h"
#include "record/emit.h"
#include "record/host/sanitizer.h"

/* The deepest work takes about 6 kB. The rest is for the frame of one of glibc's own signals. */
enum { SIDE_STACK_BYTES = 32768 };

static struct ember_pool stacks = {.block_bytes = SIDE_STACK_BYTES};
static __thread bool is_on_side_stack __attribute__((tls_model("initial-exec")));

/* Calls work(argument) with the stack pointer at `top`. The frame pointer keeps the way back, and
 * the unwinding table says so, so that a backtrace goes on into the thread's own stack. */
void ember_call_on_stack(void *argument, void (*work)(void *), void *top)
    __attribute__((visibility("hidden")));

#if defined(__x86_64__)
#define CALL_ON_STACK                                                                              \
    "push %rbp\n"                                                                                  \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset %rbp, -16\n"                                                                      \
    "mov %rsp, %rbp\n"                                                                             \
    ".cfi_def_cfa_register %rbp\n"                                                                 \
    "mov %rdx, %rsp\n"                                                                             \
    "call *%rsi\n"                                                                                 \
    "mov %rbp, %rsp\n"                                                                             \
    "pop %rbp\n"                                                                                   \
    ".cfi_def_cfa %rsp, 8\n"                                                                       \
    "ret\n"
#elif defined(__aarch64__)
#define CALL_ON_STACK                                                                              \
    "stp x29, x30, [sp, -16]!\n"                                                                   \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset x29, -16\n"                                                                       \
    ".cfi_offset x30, -8\n"                                                                        \
    "mov x29, sp\n"                                                                                \
    ".cfi_def_cfa_register x29\n"                                                                  \
    "mov sp, x2\n"                                                                                 \
    "blr x1\n"                                                                                     \
    "mov sp, x29\n"                                                                                \
    "ldp x29, x30, [sp], 16\n"                                                                     \
    ".cfi_def_cfa sp, 0\n"                                                                         \
    ".cfi_restore x29\n"                                                                           \
    ".cfi_restore x30\n"                                                                           \
    "ret\n"
#endif

/* A sanitizer that instruments the recorder itself keeps its own picture of the thread's stack. */
#if defined(CALL_ON_STACK) && !EMBER_IS_SANITIZED && !defined(__SANITIZE_ADDRESS__)
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl ember_call_on_stack\n"
        ".hidden ember_call_on_stack\n"
        ".type ember_call_on_stack, %function\n"
        "ember_call_on_stack:\n"
        ".cfi_startproc\n" CALL_ON_STACK ".cfi_endproc\n"
        ".size ember_call_on_stack, . - ember_call_on_stack\n"
        ".popsection\n");
#else
void ember_call_on_stack(void *argument, void (*work)(void *), void *top)
{
    (void)top;
    work(argument);
}
#endif

/* A raw call, whose mask takes 8 bytes of the stack where a sigset_t takes 128. */
static uint64_t swap_signal_mask(uint64_t mask)
{
    uint64_t old = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

void ember_on_side_stack(void (*work)(void *), void *argument)
{
    const int error = errno;
    /* DRD aborts at the end of a thread that has ever left its stack. */
    const bool stays = is_on_side_stack || ember_valgrind_is_running();
    uint8_t *const stack = stays ? NULL : ember_pool_take(&stacks);
    if (stack == NULL) {
        work(argument);
        errno = error;
        return;
    }
    /* The program's handlers expect the thread's own stack, and a collector's would scan the wrong
     * one. The two signals that glibc keeps for itself stay open, as they do in sigfillset(). */
    const uint64_t signals = swap_signal_mask(~(UINT64_C(3) << (__SIGRTMIN - 1)));
    ember_hide_thread(true); /* Other threads have used this stack. */
    is_on_side_stack = true;
    ember_call_on_stack(argument, work, stack + SIDE_STACK_BYTES);
    is_on_side_stack = false;
    ember_hide_thread(false);
    ember_pool_give(&stacks, stack);
    swap_signal_mask(signals);
    errno = error;
}
