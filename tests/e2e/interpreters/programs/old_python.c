/* Has the symbols of a CPython whose version is VERSION, and nothing else of it. */
#include <time.h>

#ifndef VERSION
#define VERSION 0x030a00f0
#endif

const unsigned long Py_Version = VERSION;
char _PyRuntime[4096], PyCode_Type[512];

__attribute__((noinline)) int PyEval_EvalCode(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 100000; i++) {
        }
    return 0;
}

int main(void)
{
    return PyEval_EvalCode();
}
