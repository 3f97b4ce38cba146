/* The recorder's only output to the user: a line on the standard error that the process began with.
 */
#ifndef EMBER_RECORD_WARN_H
#define EMBER_RECORD_WARN_H

void ember_warn_init(void);

/* Says nothing if descriptor 2 has since become another file, which is then the program's own.
 * Keeps errno, and raises no signal. Not for the flush thread, which has other descriptors. */
void ember_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
