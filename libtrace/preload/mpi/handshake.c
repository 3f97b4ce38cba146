#include "preload/mpi/handshake.h"

#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>

#include "preload/mpi/library.h"
#include "preload/mpi/redirect.h"

/* The number is the version of the exchange in clocks.c, which all ranks must do alike. */
static const char entry[] = "emberline.2";

static bool is_open;
static __typeof__(&PMIx_Get) get; /* set once this rank has published its entry */

void handshake_begin(void)
{
    is_open = true;
}

const char *handshake_job_name(void)
{
    const char *name = getenv("PMIX_NAMESPACE");
    return name != NULL ? name : "";
}

#define PMIX(name) __extension__((__typeof__(&(name)))library_first_definition(#name))

WRAPPER(PMIx_Commit)(void)
{
    pmix_value_t present = {.type = PMIX_BOOL, .data.flag = true};
    if (is_open && PMIX(PMIx_Put)(PMIX_GLOBAL, entry, &present) == PMIX_SUCCESS)
        get = PMIX(PMIx_Get);
    is_open = false;
    return PMIX(PMIx_Commit)();
}

bool handshake_end(int ranks)
{
    is_open = false;
    if (get == NULL)
        return ranks == 1;

    /* Without this, asking for an entry that is not there would wait for it. */
    pmix_info_t at_once = {.key = PMIX_IMMEDIATE, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_proc_t process = {0};
    snprintf(process.nspace, sizeof process.nspace, "%s", handshake_job_name());
    for (process.rank = 0; process.rank < (pmix_rank_t)ranks; process.rank++) {
        pmix_value_t *value = NULL;
        if (get(&process, entry, &at_once, 1, &value) != PMIX_SUCCESS)
            return false;
        free(value);
    }
    return true;
}
