/* How libomp comes to start our OMPT tool, beside any tool that it would have started without us.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "preload/imports.h"
#include "preload/openmp/ompt.h"
#include "preload/openmp/ompt_chain.h"
#include "preload/openmp/ompt_search.h"
#include "preload/openmp/runtime.h"
#include "preload/openmp/site.h"

/* Whether our tool has started, or an `unseen` event has said why not. */
static atomic_bool is_settled;

static void report_unseen(const char *what, const char *advice)
{
    atomic_store(&is_settled, true);
    ember_emit_unseen(what, advice);
}

/* Our tool's own word points at the other tool, or is NULL. */
static int initialize(ompt_lookup lookup, int initial_device, ompt_data *data)
{
    const ompt_set_callback set = (ompt_set_callback)lookup("ompt_set_callback");
    if (set == NULL)
        return false;
    site_exclude_runtime((const void *)set);
    if (data->pointer != NULL && !ompt_chain_start(data->pointer, lookup, initial_device))
        data->pointer = NULL;
    if (data->pointer == NULL)
        ompt_watch(set);
    atomic_store(&is_settled, true);
    ember_emit_info("runtime", "libomp");
    ember_emit_info("capabilities", "regions");
    return true;
}

static void finalize(ompt_data *data)
{
    struct ompt_tool *const other = data->pointer;
    if (other != NULL && other->finalize != NULL)
        other->finalize(&other->data);
}

/* The tool to give the runtime, which would otherwise have had `other`, or none. */
static struct ompt_tool *tool_beside(const struct ompt_request *request, struct ompt_tool *other)
{
    static struct ompt_tool alone = {initialize, finalize, {0}};
    static struct ompt_tool chained = {initialize, finalize, {0}};
    static atomic_flag is_chained = ATOMIC_FLAG_INIT;
    if (request->openmp_version > OMPT_NEWEST_KNOWN_VERSION)
        ember_emit_unseen("The OpenMP runtime is newer than emberline knows, so some of its "
                          "constructs may be missing or misnamed.",
                          "Try a newer emberline.");
    if (other == NULL)
        return &alone;
    if (atomic_flag_test_and_set(&is_chained)) {
        report_unseen("OpenMP was not recorded in a second copy of libomp, which has another tool.",
                      "Link the program's plugins against one copy of libomp.");
        return other;
    }
    chained.data.pointer = other;
    return &chained;
}

/* A shared libomp asks for this under its own version, which dlsym() and weak references pass by.
 */
REAL_EXPORT ompt_starter wrap_ompt_start_tool;
REAL_EXPORT_AS(wrap_ompt_start_tool, "ompt_start_tool@VERSION");
REAL_EXPORT struct ompt_tool *wrap_ompt_start_tool(unsigned openmp_version,
                                                   const char *runtime_version)
{
    const struct ompt_request request = {openmp_version, runtime_version, REAL_CALLER};
    struct ompt_tool *const other = ompt_search_process(&request);
    if (!ember_start())
        return other;
    return tool_beside(&request, other != NULL ? other : ompt_search_libraries(&request, false));
}

/* Any other libomp comes here through OMP_TOOL_LIBRARIES: see ompt_listed.c. */
REAL_EXPORT struct ompt_tool *wrap_start_listed(const struct ompt_request *request);
REAL_EXPORT_AS(wrap_start_listed, "ember_start_listed_tool@EMBERLINE_PRIVATE");
REAL_EXPORT struct ompt_tool *wrap_start_listed(const struct ompt_request *request)
{
    return ember_start() ? tool_beside(request, ompt_search_libraries(request, true)) : NULL;
}

static void *choose_our_starter(const struct import *import, void *unused)
{
    (void)unused;
    return strcmp(import->name, "ompt_start_tool") == 0 ? (void *)wrap_ompt_start_tool : NULL;
}

__attribute__((constructor)) static void prepare_libomp(void)
{
    ember_hide_from_valgrind(&is_settled);
    const void *const libomp = ember_start() ? real_next("__kmpc_fork_call", NULL) : NULL;
    struct dl_phdr_info module;
    if (!module_at(libomp, &module))
        return;
    /* The loader would give it a tool in the executable or the user's LD_PRELOAD ahead of ours. */
    imports_redirect_in(&module, choose_our_starter, NULL);

    const char *const setting = getenv("OMP_TOOL");
    if (setting != NULL && *setting != '\0' && strcasecmp(setting, "enabled") != 0)
        report_unseen("OMP_TOOL kept OpenMP from being recorded, so its threads seem idle.",
                      "Unset OMP_TOOL and record again.");
}

__attribute__((destructor)) static void check_that_tool_started(void)
{
    if (!atomic_load(&is_settled) && runtime_with_ompt_was_called() &&
        ember_wants(EMBER_CLASS_ALWAYS))
        report_unseen("libomp did not start emberline's tool, so OpenMP's threads seem idle.",
                      "Unset OMP_TOOL, leave out any other OMPT tool, and record again.");
}
