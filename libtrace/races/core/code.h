/* Answers two questions about the program's machine code, which tell a counter from a flag.
 *
 * It reads only the instructions that compilers use most. Where it meets another, or on another
 * processor, it gives the answer that orders more, and so can hide a race but not make one up. */
#ifndef EMBER_RACES_CODE_H
#define EMBER_RACES_CODE_H

#include "races/core/base.h"

/* Whether the code at `from` reaches `to` soon, with no branch on the way. Calls do not count. */
bool code_runs_straight(uintptr_t from, uintptr_t to);

/* Whether the code that a call returns to is sure to leave the call's result unused. */
bool code_ignores_result(uintptr_t code);

#endif
