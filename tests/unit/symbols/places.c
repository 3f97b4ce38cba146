/* Prints, for each marked call, the marker, its line, and the offsets of two return addresses. It
 * is built as C and as C++. */
#include <execinfo.h>
#include <stdio.h>

#ifdef __cplusplus
#include <algorithm>
#endif

extern const char __executable_start[];

/* A position-independent program's first byte is at its load bias. */
static unsigned long offset_of(const void *address)
{
#ifdef __PIE__
    return (unsigned long)((const char *)address - __executable_start);
#else
    return (unsigned long)address;
#endif
}

__attribute__((noinline)) static void report(const char *marker, int line)
{
    void *frames[3] = {0};
    backtrace(frames, 3);
    printf("%s %d %lx %lx\n", marker, line, offset_of(frames[1]), offset_of(frames[2]));
}

#define REPORT(marker) report(marker, __LINE__)

static inline __attribute__((always_inline)) void inlined(void)
{
    REPORT("inlined");
}

enum { ENTRY_LINE = __LINE__ + 2 };
__attribute__((noinline)) static int plain(void)
{
    REPORT("plain");
    inlined();
    return fflush(stdout);
}

#ifdef __cplusplus
namespace shop
{
template <typename T> struct Till {
    __attribute__((noinline)) int count()
    {
        REPORT("method");
        return fflush(stdout);
    }
};
} // namespace shop

static int line_of_algorithm;

/* Reports its caller, which is a function in a system header. */
__attribute__((noinline)) static void visit(int)
{
    void *frames[3] = {0};
    backtrace(frames, 3);
    printf("header %d %lx %lx\n", line_of_algorithm, offset_of(frames[1]), offset_of(frames[2]));
}
#endif

int main(void)
{
    printf("entry %d %lx 0\n", ENTRY_LINE, offset_of((const void *)plain));
#ifdef __cplusplus
    const int one[] = {1};
    line_of_algorithm = __LINE__ + 1;
    std::for_each(one, one + 1, visit);
    shop::Till<int>().count();
#endif
    return plain() == 0 ? 0 : 1;
}
