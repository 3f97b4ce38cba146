#include "runtimes/ghc/launch.h"

#include "runtimes/ghc/executable.h"
#include "symbols/system.h"

/* These are Haskell programs too, which build the user's and start it. */
static bool is_build_tool(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_regex_match_simple(
        "^(cabal|stack|ghc|ghci|ghcup|ghc-pkg|ghc-iserv.*|runghc|runhaskell|haddock|hsc2hs|c2hs|"
        "alex|happy|hpack|[Ss]etup|Cabal-simple_.*)([-_][0-9].*)?$",
        name, 0, 0);
}

struct log_flags {
    bool asks_for_log;
    const char *path; /* of the last -ol, or NULL */
};

static void take_flag(struct log_flags *flags, const char *flag)
{
    flags->asks_for_log |= g_str_has_prefix(flag, "-l");
    if (g_str_has_prefix(flag, "-ol"))
        flags->path = flag + strlen("-ol");
}

/* The file that the user's own flags name or imply, or NULL. */
static char *own_log(const struct ghc_command *command, enum ghc_flag_policy policy)
{
    struct log_flags flags = {0};
    g_auto(GStrv) words =
        g_strsplit_set(command->ghcrts != NULL ? command->ghcrts : "", " \t\n", -1);
    for (char **word = words; *word != NULL; word++)
        take_flag(&flags, *word);
    bool for_runtime = false;
    for (char *const *word = command->argv + 1;
         *word != NULL && policy != GHC_FLAGS_FROM_ENVIRONMENT; word++) {
        if (strcmp(*word, "--RTS") == 0 || strcmp(*word, "--") == 0)
            break;
        if (strcmp(*word, "+RTS") == 0 || strcmp(*word, "-RTS") == 0)
            for_runtime = **word == '+';
        else if (for_runtime)
            take_flag(&flags, *word);
    }
    if (flags.path != NULL || !flags.asks_for_log)
        return g_strdup(flags.path);
    g_autofree char *name = g_path_get_basename(command->argv[0]);
    return g_strconcat(name, ".eventlog", NULL);
}

static const char *find_remedy(const struct ghc_executable *executable)
{
    if (!executable->can_log)
        return "Rebuild it with `ghc -threaded -eventlog`, in GHC 8.8 or later.";
    if (executable->policy == GHC_FLAGS_REFUSED)
        return "Rebuild it with `ghc -rtsopts`.";
    if (!executable->is_dynamic && executable->policy != GHC_FLAGS_TAKEN)
        return "Rebuild it with `ghc -rtsopts`, and do not strip it.";
    return NULL;
}

struct ghc_plan ghc_plan_log(const struct ghc_command *command)
{
    /* A packaged tool that a script happens to run is not what is being studied. */
    if (command->argv[0] == NULL || is_build_tool(command->name) ||
        (!command->is_named && system_packages_module(command->name)))
        return (struct ghc_plan){0};
    const struct ghc_executable executable = ghc_executable_inspect(command->executable);
    const char *const remedy = executable.is_haskell ? find_remedy(&executable) : NULL;
    if (!executable.is_haskell || remedy != NULL)
        return (struct ghc_plan){.remedy = remedy};
    return (struct ghc_plan){.wants_log = true,
                             .by_arguments = !executable.is_dynamic,
                             .own_log = own_log(command, executable.policy)};
}

char **ghc_add_log_flags(char *const *argv, const char *path)
{
    g_autofree char *log_flag = path != NULL ? g_strconcat("-ol", path, NULL) : g_strdup("-l");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *const first[] = {argv[0], "+RTS", "-l", log_flag, "-RTS"};
    for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
        g_strv_builder_add(words, first[i]);
    for (char *const *word = argv + 1; *word != NULL; word++)
        g_strv_builder_add(words, *word);
    return g_strv_builder_end(words);
}
