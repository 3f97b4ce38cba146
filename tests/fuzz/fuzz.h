/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Opens the bytes as a trace of any form, summarizes it and prints its events. Aborts if the
 * figures contradict each other. */
void fuzz_analyze(const uint8_t *bytes, size_t size);

#endif
