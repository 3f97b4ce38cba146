/* Has the symbols of a JVM, and runs generated code. With TABLES, it exports that in place of each
 * of HotSpot's tables. */
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef TABLES
const char *const strings[] = {"Method", "_constMethod", "", 0, 0, 0, 0};
const void *gHotSpotVMStructs = TABLES, *gHotSpotVMTypes = TABLES;
#endif

__attribute__((noinline)) int JNI_CreateJavaVM(void)
{
    /* mov ecx, 0x10000; dec ecx; jnz back; ret */
    static const unsigned char loop[] = {0xb9, 0, 0, 1, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
    void *const code = mmap(NULL, sizeof loop, PROT_READ | PROT_WRITE | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, loop, sizeof loop);
    while (clock() < CLOCKS_PER_SEC / 10) {
        ((void (*)(void))code)();
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
    return 0;
}

int main(void)
{
    return JNI_CreateJavaVM();
}
