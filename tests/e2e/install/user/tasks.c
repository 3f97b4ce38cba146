/* Three sparks: one runs, one is claimed, and one is a dud. */
#include <emberline.h>

int main(void)
{
    const ember_task first = EMBER_SPAWN("first"), second = EMBER_SPAWN("second");
    ember_task_discard(EMBER_SPAWN("third"), EMBER_DUD);
    ember_task_run(first);
    ember_task_done(first);
    ember_task_claim(second);
    ember_task_done(second);
    return 0;
}
