/* Any bytes that start as a GHC eventlog does. */
#include "import/ghc/eventlog.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!eventlog_recognizes(bytes, size))
        return -1;
    fuzz_analyze(bytes, size);
    return 0;
}
