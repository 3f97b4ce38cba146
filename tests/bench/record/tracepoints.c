/* Preloaded, this turns a program's emberline calls into LTTng-UST tracepoints, so that both record
 * the same binaries. It costs LTTng a function call for each event, and spares it sites and texts.
 */
#include <emberline.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracepoints.h"

__attribute__((constructor)) static void turn_on(void)
{
    ember_classes_v1 = UINT32_MAX;
}

void ember_put_v1(uint32_t head, uint64_t first, uint64_t second, uint64_t third)
{
    (void)second;
    (void)third;
    if (head == EMBER_TASK_RUN_)
        lttng_ust_tracepoint(work, run, first);
    else if (head == EMBER_TASK_DONE_)
        lttng_ust_tracepoint(work, done, first);
    else if (head == EMBER_TASK_JOIN_)
        lttng_ust_tracepoint(work, join, first);
    else
        lttng_ust_tracepoint(work, other, head, first);
}

ember_task ember_spawn_v1(ember_site site, uint32_t tag)
{
    static __thread ember_task last __attribute__((tls_model("initial-exec")));
    (void)site;
    (void)tag;
    last++;
    lttng_ust_tracepoint(work, spawn, last);
    return last;
}

ember_site ember_site_v1(const char *name, const char *file, uint32_t line)
{
    (void)name;
    (void)file;
    return line;
}

void ember_text_v1(uint32_t type, const char *text)
{
    (void)text;
    ember_put_v1(type, 0, 0, 0);
}

void ember_flush_v1(void)
{
}
