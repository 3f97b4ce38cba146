/* The program's executable and libraries, and which of them were built with the flags. */
#ifndef EMBER_RACES_MODULES_H
#define EMBER_RACES_MODULES_H

#include "races/core/base.h"

enum module_kind {
    MODULE_UNCHECKED,
    MODULE_CHECKED,
    MODULE_RUNTIME, /* OpenMP's, Fortran's, or the detector: its own locks order nothing */
};

/* Takes in the modules that have been loaded since the last call. Call it inside the detector. */
void modules_refresh(void);

/* Any thread may call these, at any time. */
enum module_kind module_kind_at(uintptr_t code);
struct logged_address module_address(uintptr_t address);

#endif
