/* A table of sites, in which equal ones share a number. Any thread may use it. */
#ifndef EMBER_READ_SITES_H
#define EMBER_READ_SITES_H

#include <emberline/reader.h>

enum { EMBER_MAX_SITES = 1000000, EMBER_MAX_SITE_BYTES = 64000000 };

struct ember_sites;

struct ember_sites *ember_sites_create(void); /* NULL without memory */
void ember_sites_destroy(struct ember_sites *sites);

/* Copies the site if it is new. An empty site is 0. Fails past a limit, or without memory. */
bool ember_sites_add(struct ember_sites *sites, const ember_site_info *site, uint32_t *number,
                     ember_error *error);

/* Never moves. An unknown number gives the empty site. */
const ember_site_info *ember_sites_get(const struct ember_sites *sites, uint32_t number);

#endif
