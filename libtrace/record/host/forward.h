/* A process has one recorder. The static library hands its events to the shared one when that is
 * loaded too, as it is under `emberline record`. Its own writers then never have room. */
#ifndef EMBER_RECORD_FORWARD_H
#define EMBER_RECORD_FORWARD_H

#include <emberline.h>

#ifdef EMBER_STATIC_

extern struct ember_forward {
    __typeof__(ember_put_v1) *put;
    __typeof__(ember_spawn_v1) *spawn;
    __typeof__(ember_text_v1) *text;
    __typeof__(ember_site_v1) *site;
    __typeof__(ember_gc_v1) *gc;
    __typeof__(ember_flush_v1) *flush;
} ember_forward;

/* Whether the shared library does the recording. If not, this copy can no longer be unloaded. */
bool ember_forward_start(void);

#define EMBER_FORWARD(name, ...)                                                                   \
    if (ember_forward.name != NULL) {                                                              \
        ember_forward.name(__VA_ARGS__);                                                           \
        return;                                                                                    \
    }
#define EMBER_FORWARD_RESULT(name, ...)                                                            \
    if (ember_forward.name != NULL)                                                                \
    return ember_forward.name(__VA_ARGS__)

#else

#define ember_forward_start() false
#define EMBER_FORWARD(name, ...)
#define EMBER_FORWARD_RESULT(name, ...)

#endif
#endif
