#include "preload/threads/python.h"

#include <dlfcn.h>
#include <link.h>

REAL_EXPORT extern char _PyRuntime[] __attribute__((weak));

static size_t runtime_bytes;

void python_attach_if_linked(void)
{
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    if (_PyRuntime != NULL && dladdr1(_PyRuntime, &info, (void **)&symbol, RTLD_DL_SYMENT) != 0 &&
        symbol != NULL)
        runtime_bytes = symbol->st_size;
}

struct wait_label python_label_of(const void *object)
{
    if ((uintptr_t)object - (uintptr_t)_PyRuntime >= runtime_bytes)
        return (struct wait_label){0};
    return (struct wait_label){EMBER_REASON_LOCK, ember_site_new("(GIL)", "", 0),
                               (uintptr_t)_PyRuntime};
}
