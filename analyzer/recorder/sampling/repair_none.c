/* repair.h for the machines on which threads are never stopped. */
#include "recorder/sampling/repair.h"

#include <glib.h>

bool repair_stopped_thread(G_GNUC_UNUSED uint32_t tid, G_GNUC_UNUSED struct repair_means means,
                           G_GNUC_UNUSED struct snapshot *snapshot)
{
    g_assert_not_reached();
}

void repair_exec(G_GNUC_UNUSED uint32_t tid)
{
    g_assert_not_reached();
}

void repair_hide_detour(G_GNUC_UNUSED uint32_t tid, G_GNUC_UNUSED struct registers *registers)
{
}
