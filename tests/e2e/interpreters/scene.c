#include "scene.h"

#include <stdlib.h>

int line_with(const char *file, const char *comment)
{
    return (int)strtol(shell_ok("grep -n '%s$' " SCENES "%s", comment, file), NULL, 10);
}

const char *finding_of_kind(const char *kind)
{
    return shell_ok("emberline explain --cores 2 --json t.ember | "
                    "jq '[.findings[] | select(.kind == \"%s\")][0]'",
                    kind);
}

double waited_s(const char *reason, int line)
{
    return g_ascii_strtod(
        shell_ok("emberline stats --json t.ember | jq '[.waits[] | select(.reason "
                 "== \"%s\" and (%d == 0 or .line == %d)) | .total_s] | add // 0'",
                 reason, line, line),
        NULL);
}
