/* Any bytes as a file: finding headers, and getting past damage. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_analyze(bytes, size);
    return 0;
}
