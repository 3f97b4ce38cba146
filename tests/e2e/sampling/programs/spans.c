/* Two functions take turns every 0.1 ms or so, each inside a span of its own name. Between them
 * come so many events that the drain is at work all the time. */
#include <emberline.h>

#include "burn.h"

SEPARATE void left(void)
{
    for (int32_t turn = 0; turn < 200000; turn++)
        STAY_ON_STACK();
}

SEPARATE void right(void)
{
    for (int32_t turn = 0; turn < 200001; turn++)
        STAY_ON_STACK();
}

int main(void)
{
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 400000000) {
        for (int i = 0; i < 20; i++) {
            EMBER_SPAN_BEGIN("left");
            left();
            ember_span_end();
            EMBER_SPAN_BEGIN("right");
            right();
            ember_span_end();
        }
        for (int i = 0; i < 2000; i++) {
            EMBER_SPAN_BEGIN("filler");
            ember_span_end();
        }
    }
    return 0;
}
