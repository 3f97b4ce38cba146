/* Events for LTTng-UST, which includes this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER work
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "./tracepoints.h"

#if !defined(BENCH_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_TRACEPOINTS_H
#include <lttng/tracepoint.h>

#define TASK_EVENT(name)                                                                           \
    LTTNG_UST_TRACEPOINT_EVENT(work, name, LTTNG_UST_TP_ARGS(uint64_t, task),                      \
                               LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, task, task)))
TASK_EVENT(spawn)
TASK_EVENT(run)
TASK_EVENT(done)
TASK_EVENT(join)
LTTNG_UST_TRACEPOINT_EVENT(work, other, LTTNG_UST_TP_ARGS(uint32_t, head, uint64_t, field),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint16_t, head, head)
                                                   lttng_ust_field_integer(uint64_t, field, field)))
#endif

#include <lttng/tracepoint-event.h>
