#include "trial.h"

void build(const char *compiler, const char *sources)
{
    shell_ok(WITH_FLAGS "%s -fopenmp %s $(pkg-config --cflags --libs emberline-races) -o program",
             compiler, sources);
}

const char *races_of(const char *command, uint32_t threads)
{
    const struct outcome outcome =
        shell("OMP_NUM_THREADS=%u OMP_WAIT_POLICY=passive OMP_CANCELLATION=true "
              "emberline races --json -- %s > report.json",
              threads, command);
    if (strcmp(shell_ok("jq .status report.json"), "0\n") != 0)
        fail_msg("%s failed: %s", command, outcome.err);
    const char *races =
        shell_ok("jq -r '.races[] | \"\\(.first.line) \\(.second.line)\"' report.json | sort");
    assert_int_equal(outcome.status, races[0] != '\0' ? 66 : 0);
    return races;
}

const char *marked_races(const char *source)
{
    return shell_ok("awk '/races alone/ { print NR, NR } "
                    "match($0, /races: [a-z_]+/) { name = substr($0, RSTART, RLENGTH); "
                    "if (name in first) print first[name], NR; else first[name] = NR }' %s | sort",
                    source);
}
