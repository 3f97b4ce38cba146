#include "preload/mpi/roll.h"

#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>

#include "preload/real.h"

/* The number is that of the clocks' exchange, which all ranks must do alike. */
static const char entry[] = "emberline.1";

static bool is_open;
static __typeof__(&PMIx_Get) get; /* set once this rank has signed */

void roll_open(void)
{
    is_open = true;
}

const char *roll_job_name(void)
{
    const char *name = getenv("PMIX_NAMESPACE");
    return name != NULL ? name : "";
}

static void *pmix_function(const char *name, const void *caller)
{
    void *address = real_next(name, NULL);
    return address != NULL ? address : real_beside(name, NULL, caller);
}

#define PMIX(name) __extension__((__typeof__(&(name)))pmix_function(#name, REAL_CALLER))

REAL_EXPORT pmix_status_t PMIx_Commit(void)
{
    const __typeof__(&PMIx_Commit) commit = PMIX(PMIx_Commit);
    if (commit == NULL)
        return PMIX_ERR_NOT_SUPPORTED;
    pmix_value_t present = {.type = PMIX_BOOL, .data.flag = true};
    if (is_open && PMIX(PMIx_Put)(PMIX_GLOBAL, entry, &present) == PMIX_SUCCESS)
        get = PMIX(PMIx_Get);
    is_open = false;
    return commit();
}

bool roll_is_full(int ranks)
{
    is_open = false;
    if (get == NULL)
        return ranks == 1;

    /* Without this, asking for an entry that is not there would wait for it. */
    pmix_info_t at_once = {.key = PMIX_IMMEDIATE, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_proc_t process = {0};
    snprintf(process.nspace, sizeof process.nspace, "%s", roll_job_name());
    for (process.rank = 0; process.rank < (pmix_rank_t)ranks; process.rank++) {
        pmix_value_t *value = NULL;
        if (get(&process, entry, &at_once, 1, &value) != PMIX_SUCCESS)
            return false;
        free(value);
    }
    return true;
}
