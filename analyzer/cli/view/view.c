#include "cli/view/view.h"

#include <errno.h>
#include <unistd.h>

#include "base/install.h"

static int become_viewer(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *path = install_find("viewer/emberline-viewer");
    g_autofree char **arguments = g_new0(char *, (size_t)argc + 2);

    if (path == NULL) {
        error_set(error, ERROR_FAILED,
                  "'%s' needs the viewer: install the package emberline-viewer, or build again "
                  "with libsdl2-dev, libcairo2-dev and libpango1.0-dev",
                  command->name);
        return STATUS_FAILED;
    }
    arguments[0] = path;
    memcpy(arguments + 1, argv, (size_t)argc * sizeof *argv);
    execv(path, arguments);
    error_set(error, ERROR_FAILED, "cannot run %s: %s", path, g_strerror(errno));
    return STATUS_FAILED;
}

const struct command view_command = VIEW_COMMAND(become_viewer);
const struct command render_command = RENDER_COMMAND(become_viewer);
