#include "recorder/inspect/refaults.h"

#include "record/common/system.h"

/* Two rounds of the sampler, so that the sums hold a reading of each busy thread. */
#define FADE_NS (10 * EMBER_MS)

void refaults_add_reading(struct refaults *refaults, int64_t now_ns, int64_t new_faults,
                          int64_t resident_pages)
{
    if (now_ns - refaults->faded_ns >= FADE_NS) {
        refaults->faded_ns = now_ns;
        refaults->faults /= 3;
        refaults->growth_pages /= 3;
    }
    refaults->faults += new_faults;
    if (resident_pages > refaults->peak_pages) {
        refaults->growth_pages += resident_pages - refaults->peak_pages;
        refaults->peak_pages = resident_pages;
    }
}

/* A page that is read before it is written faults twice, so half may add nothing in any case. */
bool refaults_prevail(const struct refaults *refaults)
{
    return refaults->faults > 3 * refaults->growth_pages;
}
