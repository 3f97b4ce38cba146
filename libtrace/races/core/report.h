/* Writes what the detector finds into the process's log: see log.h. Without `emberline races` there
 * is no file, and the first race prints one line that says how to see it. */
#ifndef EMBER_RACES_REPORT_H
#define EMBER_RACES_REPORT_H

#include "races/core/history.h"

/* Opens the log. In a forked child it opens another, which starts with the same modules. */
void report_open(void);

/* Call these inside the detector. */
void report_race(const struct access *first, const struct access *second, uintptr_t address);
void report_module(const struct logged_module *module);

/* Copies a site of the C API, and returns its number. */
uint32_t report_add_site(const char *name, const char *file, uint32_t line);

void report_strands(enum strand_kind kind, uint64_t count);

#endif
