/* Takes command-line arguments, host names and folders out of what is copied to a new trace.
 *
 * A command becomes its program's name, a host becomes host1, host2 and so on, and a source file or
 * module loses its folder. Free text, such as a mark, may quote any of these. So each word there
 * that is an argument, a host name or a path is replaced too. */
#ifndef ANALYZER_EXPORT_EMBER_REDACTOR_H
#define ANALYZER_EXPORT_EMBER_REDACTOR_H

#include "model/metadata.h"

struct redactor;

struct redactor *redactor_create(const struct trace_metadata *metadata);
void redactor_destroy(struct redactor *redactor);

/* These point the strings at redacted ones, which last until redactor_forget_texts(). */
void redact_fields(struct redactor *redactor, uint32_t type, ember_value *fields);
void redact_site(struct redactor *redactor, ember_site_info *site);
void redact_frame(struct redactor *redactor, ember_frame_info *frame);
void redactor_forget_texts(struct redactor *redactor);

#endif
