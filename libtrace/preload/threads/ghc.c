#include "preload/threads/ghc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/imports.h"
#include "preload/real.h"
#include "record/emit.h"

/* Both are set before the runtime starts a thread. */
static int log_fd = -1;
static char log_path[32];

/* The user's own flags come later, and so prevail. The result is never freed. */
static char *flags_with_log(char *users_flags)
{
    if (!ember_ask_for_eventlog(&log_fd))
        return users_flags;
    if (log_fd >= 0)
        snprintf(log_path, sizeof log_path, "/proc/self/fd/%d", log_fd);
    char *flags = NULL;
    return asprintf(&flags, "-l %s%s %s", log_fd >= 0 ? "-ol" : "", log_path,
                    users_flags != NULL ? users_flags : "") >= 0
               ? flags
               : users_flags;
}

static char *get_variable(const char *name)
{
    static atomic_flag has_asked = ATOMIC_FLAG_INIT; /* guards nothing but itself */
    char *const value = REAL(getenv)(name);
    return strcmp(name, "GHCRTS") == 0 && !atomic_flag_test_and_set(&has_asked)
               ? flags_with_log(value)
               : value;
}

/* A child of forkProcess opens its parent's log again, and would truncate it. */
static FILE *open_log_once(__typeof__(&fopen) real_open, const char *path, const char *mode)
{
    static atomic_flag is_open = ATOMIC_FLAG_INIT; /* guards nothing but itself */
    if (log_fd < 0 || path == NULL || strcmp(path, log_path) != 0)
        return real_open(path, mode);
    return atomic_flag_test_and_set(&is_open) ? real_open("/dev/null", "wbe")
                                              : fdopen(log_fd, "wb");
}

static FILE *open_file(const char *path, const char *mode)
{
    return open_log_once(REAL(fopen), path, mode);
}

static FILE *open_large_file(const char *path, const char *mode)
{
    return open_log_once(REAL(fopen64), path, mode);
}

static void *choose_wrapper(const struct import *import, void *user)
{
    (void)user;
    return import->is_also_defined                ? NULL
           : strcmp(import->name, "getenv") == 0  ? (void *)get_variable
           : strcmp(import->name, "fopen") == 0   ? (void *)open_file
           : strcmp(import->name, "fopen64") == 0 ? (void *)open_large_file
                                                  : NULL;
}

/* A runtime that is linked in exports nothing to know it by. But every Haskell program imports
 * these two, and few others do. One that does never asks for GHCRTS. */
static void *note_sign(const struct import *import, void *user)
{
    uint32_t *const signs = user;
    *signs |= (strcmp(import->name, "iconv_open") == 0 ? 1U : 0U) |
              (strcmp(import->name, "eventfd") == 0 ? 2U : 0U);
    return NULL;
}

static int attach_to_module(struct dl_phdr_info *module, size_t size, void *user)
{
    (void)size, (void)user;
    uint32_t signs = 0;
    if (module->dlpi_name[0] == '\0')
        imports_redirect_in(module, note_sign, &signs);
    if (signs == (1U | 2U) || strstr(module->dlpi_name, "/libHSrts") != NULL)
        imports_redirect_in(module, choose_wrapper, NULL);
    return 0;
}

void ghc_attach_if_linked(void)
{
    dl_iterate_phdr(attach_to_module, NULL);
}
