#include "record/host/warn.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/common/system.h"
#include "record/emit.h"

static struct stat first_stderr;

void ember_warn_init(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

/* A write that fails sends its thread a signal, which would end the program. */
static void write_quietly(const char *line, size_t length)
{
    sigset_t saved, pending, raised;
    ember_block_signals(&saved);
    sigpending(&pending);
    const int error = ember_write_all(STDERR_FILENO, line, length);
    const int signal = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    if (signal != 0 && sigismember(&pending, signal) == 0) {
        const long no_time[2] = {0, 0};
        sigemptyset(&raised);
        sigaddset(&raised, signal);
        syscall(SYS_rt_sigtimedwait, &raised, NULL, no_time, _NSIG / 8);
    }
    ember_restore_signals(&saved);
}

struct message {
    const char *format;
    va_list arguments;
};

static void print(void *pointer)
{
    struct message *const message = pointer;
    char line[512] = "emberline: ";
    const size_t prefix = strlen(line);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): ember_warn() has started it */
    vsnprintf(line + prefix, sizeof line - prefix, message->format, message->arguments);

    size_t length = 0;
    for (; line[length] != 0; length++)
        if ((uint8_t)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    line[length++] = '\n';

    struct stat now;
    if (fstat(STDERR_FILENO, &now) == 0 && ember_is_same_file(&now, &first_stderr))
        write_quietly(line, length);
}

void ember_warn(const char *format, ...)
{
    struct message message = {.format = format};
    va_start(message.arguments, format);
    ember_on_side_stack(print, &message);
    va_end(message.arguments);
}
