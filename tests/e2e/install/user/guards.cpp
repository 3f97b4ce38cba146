// The same three sparks as tasks.c.
#include <emberline.hpp>

int main()
{
    const ember_task first = EMBER_SPAWN("first"), second = EMBER_SPAWN("second");
    ember_task_discard(EMBER_SPAWN("third"), EMBER_DUD);
    const ember::task_scope outer(first);
    const ember::task_scope inner(second, ember::claim);
}
