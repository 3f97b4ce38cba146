/* The process's table of sites, in which equal ones have one number. */
#ifndef EMBER_RECORD_SITES_H
#define EMBER_RECORD_SITES_H

#include "record/host/host.h"

/* With the lock held: starts the table of a new image. A forked child's begins as a copy of its
 * `parent`'s, since the program has kept the numbers. In a first image, `parent` has no area. */
bool ember_sites_begin(struct ember_shared *parent);

/* With the lock held: finds or adds a site. 0 once the table is full. */
ember_site ember_sites_add(const struct ember_site_view *site);

#endif
