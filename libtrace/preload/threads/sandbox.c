#include "preload/threads/sandbox.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "preload/threads/probe.h"

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* A filter that kills for a call which does not exist allows only what its program needs. */
enum { NO_SUCH_CALL = 1023 };

/* What the recorder cannot do without, as threads and children begin and end. */
static const uint32_t needed_calls[] = {
    NO_SUCH_CALL, SYS_getpid, SYS_gettid,  SYS_rt_sigprocmask, SYS_futex,   SYS_mmap,
    SYS_madvise,  SYS_socket, SYS_connect, SYS_sendmsg,        SYS_recvmsg, SYS_sched_getaffinity,
};

/* What a filter's accumulator can hold. The arguments of a call are among the other values. */
enum value { CALL_NUMBER, ARCHITECTURE, OTHER_VALUE, VALUE_COUNT };

/* The pairs of a step and a value that the filter can reach. */
struct reach {
    uint8_t bits[VALUE_COUNT][BPF_MAXINSNS / 8];
};

static void reach_add(struct reach *reach, enum value value, uint32_t step)
{
    if (step < BPF_MAXINSNS)
        reach->bits[value][step / 8] |= (uint8_t)(1 << step % 8);
}

static bool is_harmless(const struct sock_filter *ending)
{
    const uint32_t action = ending->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(ending->code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
            action == SECCOMP_RET_ERRNO);
}

static bool holds(const struct sock_filter *jump, uint32_t value)
{
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return value == jump->k;
    case BPF_JGT:
        return value > jump->k;
    case BPF_JGE:
        return value >= jump->k;
    default:
        return (value & jump->k) != 0;
    }
}

/* Marks what can follow a step that is not an ending. An unknown value takes both ways. */
static void follow(struct reach *reach, const struct sock_filter *step, uint32_t next,
                   enum value value, uint32_t call)
{
    const uint16_t class = BPF_CLASS(step->code);
    if (step->code == (BPF_JMP | BPF_JA)) {
        reach_add(reach, value, next + step->k);
    } else if (class == BPF_JMP) {
        const bool is_known = value != OTHER_VALUE && BPF_SRC(step->code) == BPF_K;
        const bool is_true = holds(step, value == CALL_NUMBER ? call : OWN_ARCHITECTURE);
        if (!is_known || is_true)
            reach_add(reach, value, next + step->jt);
        if (!is_known || !is_true)
            reach_add(reach, value, next + step->jf);
    } else if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
        reach_add(reach,
                  step->k == offsetof(struct seccomp_data, nr)     ? CALL_NUMBER
                  : step->k == offsetof(struct seccomp_data, arch) ? ARCHITECTURE
                                                                   : OTHER_VALUE,
                  next);
    } else {
        reach_add(reach, OTHER_VALUE, next);
    }
}

/* A filter only jumps forward, so one pass finds every ending that a call can come to. */
static bool may_punish(const struct sock_fprog *filter, uint32_t call)
{
    struct reach reach = {0};
    reach_add(&reach, OTHER_VALUE, 0);
    for (uint32_t i = 0; i < filter->len; i++) {
        for (enum value value = 0; value < VALUE_COUNT; value++) {
            if ((reach.bits[value][i / 8] >> i % 8 & 1) == 0)
                continue;
            if (BPF_CLASS(filter->filter[i].code) != BPF_RET)
                follow(&reach, &filter->filter[i], i + 1, value, call);
            else if (!is_harmless(&filter->filter[i]))
                return true;
        }
    }
    return false;
}

static bool is_too_strict(const struct sock_fprog *filter)
{
    for (size_t i = 0; filter != NULL && i < sizeof needed_calls / sizeof *needed_calls; i++)
        if (may_punish(filter, needed_calls[i]))
            return true;
    return filter == NULL;
}

/* Afterwards it may be too late for any call, so the recorder gets ready to go as for an exec. */
void sandbox_begin(void)
{
    ember_exec_begin();
    probe_stop();
}

void sandbox_end(bool is_installed, const struct sock_fprog *filter)
{
    if (is_installed && is_too_strict(filter))
        ember_leave_for_sandbox();
    else
        ember_exec_failed();
}
