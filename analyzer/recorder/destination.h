/* The file that a run is recorded in. What was there is set aside only when the first block comes,
 * so a run that records nothing changes nothing. */
#ifndef ANALYZER_RECORDER_DESTINATION_H
#define ANALYZER_RECORDER_DESTINATION_H

#include <stdint.h>

#include "base/error.h"

struct destination;

/* Expands %p, %h and %r. If another run is writing the file, it takes FILE.PID and says so.
 * Fails with ERROR_REFUSED if FILE or FILE.old holds something that is no trace: the program must
 * then not be run. */
struct destination *destination_create(const char *pattern, uint64_t run,
                                       void (*warn)(const char *format, ...), GError **error);
void destination_destroy(struct destination *destination);

/* Any thread may call this. Returns 0 or an errno, and after one failure always fails. */
int destination_write(struct destination *destination, const uint8_t *bytes, size_t size_bytes);
int destination_error(struct destination *destination);

/* Whether what is written can be read and replaced, as in a pipe it cannot. */
bool destination_is_file(const struct destination *destination);

/* Makes that so for a pipe: before anything is written, a scratch file takes its place, and is
 * copied to it by destination_unspool(). That returns 0 or an errno. */
bool destination_spool(struct destination *destination);
int destination_unspool(struct destination *destination);

/* Once all has been written: a new descriptor to read it by, or -1; and other contents for it. The
 * second returns 0 or an errno, and changes nothing if the disk has no room. */
int destination_reopen(const struct destination *destination);
int destination_replace(struct destination *destination, const uint8_t *bytes, size_t size_bytes);

/* Sets the old file aside and lets go of the new one, for something else to write. */
void destination_hand_over(struct destination *destination);

const char *destination_path(const struct destination *destination);

/* What has been written, by this run or by whatever the file was handed to. */
uint64_t destination_size_bytes(struct destination *destination);

#endif
