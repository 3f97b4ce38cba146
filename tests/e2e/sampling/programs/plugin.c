/* Built twice, with -DNAME, into plugins of the same size and layout. */
#include "burn.h"

void run(int ms);

static SEPARATE void NAME(int ms)
{
    BURN_MS(ms);
}

void run(int ms)
{
    NAME(ms);
    STAY_ON_STACK();
}
