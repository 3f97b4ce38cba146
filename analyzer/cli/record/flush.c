/* emberline flush: makes a flight recorder, or each one under an `emberline record`, write. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/command.h"
#include "record/common/socket.h"
#include "record/drain/drain.h"

static bool flush(uint32_t pid, GError **error)
{
    const int call = ember_socket_connect(ember_flush_socket(pid).text);
    if (call < 0 && errno == ECONNREFUSED)
        return kill((pid_t)pid, 0) != 0 && errno == ESRCH
                   ? error_set(error, ERROR_FAILED, "there is no process %u", pid)
                   : error_set(error, ERROR_FAILED,
                               "process %u is not a flight recorder. Start it with EMBERLINE_KEEP "
                               "set, and EMBERLINE_TRACE or `emberline record`",
                               pid);
    if (call < 0)
        return error_set(error, ERROR_FAILED, "cannot reach process %u: %s", pid,
                         g_strerror(errno));

    uint32_t answer = 0;
    const bool has_answered = ember_socket_receive(call, &answer, NULL);
    close(call);
    if (!has_answered)
        return error_set(error, ERROR_FAILED, "process %u stopped recording before it answered",
                         pid);
    return answer == 0 || error_set(error, ERROR_FAILED, "process %u cannot write its trace: %s",
                                    pid, ember_drain_error_text((int)answer));
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    struct command_line line = {0};
    guint64 pid = 0;
    if (command_parse(command, argc, argv, 0, NULL, &line, error)) {
        if (line.operand_count == 1 &&
            g_ascii_string_to_unsigned(line.operands[0], 10, 1, INT32_MAX, &pid, NULL))
            flush((uint32_t)pid, error);
        else
            error_set(error, ERROR_USAGE,
                      "name one process by its number, as in: emberline flush 1234");
    }
    command_line_finish(&line);
    return STATUS_DONE;
}

const struct command flush_command = {
    .name = "flush",
    .arguments = "PID",
    .job = "Make a running flight recorder write what it holds",
    .examples = "  EMBERLINE_KEEP=10s emberline record -- ./server &\n"
                "  emberline flush $! && emberline stats trace.ember\n",
    .run = run,
};
