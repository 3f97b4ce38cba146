/* The words for a finding that blames a command of a build, a script or a pipeline. Texts are safe
 * to show, and the caller frees them. */
#ifndef ANALYZER_REPORT_COMMANDS_H
#define ANALYZER_REPORT_COMMANDS_H

#include "analysis/explain/explain.h"

/* A command's short name, in backquotes. */
char *command_label(const struct commands *commands, uint32_t command);

/* The same for the command that any finding is about, or NULL if the run is one command or the
 * finding is about none. */
char *finding_command_label(const struct explanation *explanation, const struct finding *finding);

/* As finding_reason() and its like, for a finding that `blames_command`. */
char *command_reason(const struct explanation *explanation, const struct finding *finding);
char *command_evidence(const struct explanation *explanation, const struct finding *finding);
char *command_advice(const struct explanation *explanation, const struct finding *finding);

#endif
