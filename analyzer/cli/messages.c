/* What commands put on a terminal besides their answer. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/command.h"
#include "report/layout.h"

enum { PATIENCE_US = 400000, REDRAW_US = 100000, BAR_COLUMNS = 30 };

static struct {
    int64_t due_us; /* 0 until a job first asks for the bar */
    bool shown;
} bar;

static void clear_bar(void)
{
    if (bar.shown)
        fputs("\r\033[K", stderr);
    bar.shown = false;
}

static bool draw_bar(void *user, const char *stage, double share)
{
    (void)user;
    const int64_t now_us = g_get_monotonic_time();
    if (share >= 1) {
        clear_bar();
    } else if (now_us >= bar.due_us) {
        char filled[BAR_COLUMNS + 1] = "";
        memset(filled, '#', (size_t)(MAX(share, 0) * BAR_COLUMNS));
        fprintf(stderr, "\r%s [%-*s] %2d%%\033[K", stage, BAR_COLUMNS, filled, (int)(100 * share));
        bar.due_us = now_us + REDRAW_US;
        bar.shown = true;
    }
    return true;
}

const struct progress *command_progress(void)
{
    static const struct progress progress = {draw_bar, NULL};
    if (bar.due_us == 0)
        bar.due_us = g_get_monotonic_time() + PATIENCE_US;
    return report_is_terminal(STDERR_FILENO) ? &progress : NULL;
}

void command_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = escape_for_display(message);
    clear_bar();
    fflush(stdout);
    fprintf(stderr, "emberline: %s\n", shown);
}

int command_refuse_launch(const char *name, int error)
{
    enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };
    const bool is_local = strchr(name, '/') == NULL && access(name, X_OK) == 0;
    if (error == ENOENT && is_local)
        command_warn("cannot run %s: it is not on PATH. Did you mean ./%s?", name, name);
    else
        command_warn("cannot run %s: %s", name, g_strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
