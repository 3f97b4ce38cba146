/* Fills in an ember_error. Both return false, so that a function can fail in one statement. */
#ifndef EMBER_READ_ERROR_H
#define EMBER_READ_ERROR_H

#include <emberline/reader.h>

#include <stdio.h>

#define ember_fail(error, ...)                                                                     \
    ((void)snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), false)
#define ember_fail_memory(error) ember_fail(error, "out of memory")

#endif
