/* Keeps a process to one recorder. It can hold several copies of this code: libemberline.a in the
 * program or a plugin, libemberline.so, and the preloads' libemberline-recorder.so. The shared copy
 * that comes first in the loader's search order does the recording.
 *
 * The loader normally binds every caller to that copy. Callers of a static copy, or of one loaded
 * with RTLD_DEEPBIND, stay bound to their own, which then forwards each event. Its writers never
 * have room, so the inline path always falls back on the functions below. */
#ifndef EMBER_RECORD_FORWARD_H
#define EMBER_RECORD_FORWARD_H

#include <emberline.h>

/* The recording copy's functions, or all NULL if this is that copy. */
extern struct ember_forward {
    __typeof__(ember_put_v1) *put;
    __typeof__(ember_spawn_v1) *spawn;
    __typeof__(ember_text_v1) *text;
    __typeof__(ember_site_v1) *site;
    __typeof__(ember_gc_v1) *gc;
    __typeof__(ember_flush_v1) *flush;
} ember_forward __attribute__((visibility("hidden")));

/* Returns whether another copy does the recording. If not, this one can no longer be unloaded. */
bool ember_forward_start(void);

#define EMBER_FORWARD(name, ...)                                                                   \
    if (ember_forward.name != NULL) {                                                              \
        ember_forward.name(__VA_ARGS__);                                                           \
        return;                                                                                    \
    }
#define EMBER_FORWARD_RESULT(name, ...)                                                            \
    if (ember_forward.name != NULL)                                                                \
    return ember_forward.name(__VA_ARGS__)

#endif
