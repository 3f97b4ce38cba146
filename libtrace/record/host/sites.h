/* The process's table of sites, in which equal ones have one number. */
#ifndef EMBER_RECORD_SITES_H
#define EMBER_RECORD_SITES_H

#include "record/host/host.h"

/* With the lock held: makes `area` the table's home. A forked child's begins as its parent's was,
 * since the program has kept the numbers. */
bool ember_sites_move_to(struct ember_area *area);

/* With the lock held: finds or adds a site. 0 once the table is full. */
ember_site ember_sites_add(const struct ember_site_view *site);

#endif
