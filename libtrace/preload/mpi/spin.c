#include "preload/mpi/spin.h"

#include "preload/mpi/bindings.h"
#include "preload/mpi/thread.h"

/* Polls count as one spin while the time between two is less than the quickest poll takes. Longer
 * gaps, such as an interrupt makes, may add up to a hundredth of the spin. */
enum { LEAST_POLLS = 8, GAP_SHARE = 100 };

void spin_end(void)
{
    struct spin *const spin = &this_thread->spin;
    if (spin->polls >= LEAST_POLLS) {
        EMBER_EMIT_AT(spin->began, WAIT_BEGIN, EMBER_REASON_MESSAGE, 0, spin->site);
        EMBER_EMIT_AT(spin->left, WAIT_END);
    }
    spin->polls = 0;
}

void spin_enter(const void *caller)
{
    struct spin *const spin = &this_thread->spin;
    spin->entered = ember_now();
    if (spin->polls == LEAST_POLLS - 1)
        spin->site = bindings_site_behind(caller);
    if (spin->polls > 0 && spin->entered - spin->left > spin->quickest) {
        spin->long_gaps += spin->entered - spin->left;
        if (spin->long_gaps > (spin->left - spin->began) / GAP_SHARE)
            spin_end();
    }
    if (spin->polls == 0) {
        spin->began = spin->entered;
        spin->quickest = UINT64_MAX;
        spin->long_gaps = 0;
    }
}

void spin_leave(bool found)
{
    struct spin *const spin = &this_thread->spin;
    spin->left = ember_now();
    if (spin->left - spin->entered < spin->quickest)
        spin->quickest = spin->left - spin->entered;
    spin->polls = spin->entered != 0 ? spin->polls + 1 : 0;
    if (found)
        spin_end();
}
