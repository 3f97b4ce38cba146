/* Uses each guard of the C++ header, around three tasks. */
#include <emberline.hpp>

int main()
{
    const ember::worker_scope worker;
    for (int i = 0; i < 3; i++) {
        const ember::task_scope task(EMBER_SPAWN("step"));
        EMBER_SCOPED_SPAN("inside");
        EMBER_SCOPED_WAIT(EMBER_LOCK, &worker);
    }
    const ember::idle_scope idle;
    return 0;
}
