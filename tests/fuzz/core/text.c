/* Any bytes as the lines of a text form. */
#include "fuzz.h"

#include "import/text/print.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GString) text = g_string_new(TEXT_FIRST_LINE "\n");
    g_string_append_len(text, (const char *)bytes, (gssize)size);
    fuzz_analyze((const uint8_t *)text->str, text->len);
    return 0;
}
