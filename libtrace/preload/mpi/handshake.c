#include "preload/mpi/handshake.h"

#include "preload/mpi/abi.h"

#ifdef OPEN_MPI

#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number is the version of the exchange in clocks.c, which all ranks must do alike. */
static const char entry[] = "emberline.2";

static bool is_open;
static __typeof__(&PMIx_Get) get; /* set once this rank has published its entry */

void handshake_begin(void)
{
    is_open = true;
}

#define PMIX(name) __extension__((__typeof__(&(name)))library_first_definition(#name))

static int wrap_commit(void)
{
    pmix_value_t present = {.type = PMIX_BOOL, .data.flag = true};
    if (is_open && PMIX(PMIx_Put)(PMIX_GLOBAL, entry, &present) == PMIX_SUCCESS)
        get = PMIX(PMIx_Get);
    is_open = false;
    return PMIX(PMIx_Commit)();
}

void *handshake_wrapper(const char *name)
{
    return strcmp(name, "PMIx_Commit") == 0 ? (void *)wrap_commit : NULL;
}

bool handshake_end(int ranks)
{
    is_open = false;
    if (get == NULL)
        return ranks == 1;

    /* Without this, asking for an entry that is not there would wait for it. */
    pmix_info_t at_once = {.key = PMIX_IMMEDIATE, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_proc_t process = {0};
    const char *const job = getenv("PMIX_NAMESPACE");
    snprintf(process.nspace, sizeof process.nspace, "%s", job != NULL ? job : "");
    for (process.rank = 0; process.rank < (pmix_rank_t)ranks; process.rank++) {
        pmix_value_t *value = NULL;
        if (get(&process, entry, &at_once, 1, &value) != PMIX_SUCCESS)
            return false;
        free(value);
    }
    return true;
}

#else

void handshake_begin(void)
{
}

void *handshake_wrapper(const char *name)
{
    (void)name;
    return NULL;
}

bool handshake_end(int ranks)
{
    return ranks == 1;
}

#endif
