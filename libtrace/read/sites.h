/* A table of sites, in which equal ones share a number. Any thread may use it. */
#ifndef EMBER_READ_SITES_H
#define EMBER_READ_SITES_H

#include <emberline/reader.h>

/* The most sites in a table. Their strings may take so many bytes for each site of its limit. */
enum { EMBER_READ_SITE_LIMIT = 16000000, EMBER_BYTES_PER_SITE = 64 };

struct ember_sites;

struct ember_sites *ember_sites_create(uint32_t limit); /* NULL without memory */
void ember_sites_destroy(struct ember_sites *sites);

/* Copies the site if it is new. An empty site is 0. Past a limit, all new sites share one
 * number, whose name says so, and the trace can still be read. Fails only without memory. */
bool ember_sites_add(struct ember_sites *sites, const ember_site_info *site, uint32_t *number,
                     ember_error *error);

/* The same, where `*number` starts as a guess. A right one saves the lock. */
bool ember_sites_add_likely(struct ember_sites *sites, const ember_site_info *site,
                            uint32_t *number, ember_error *error);

bool ember_sites_is_overflow(struct ember_sites *sites, uint32_t number);

/* Never moves. An unknown number gives the empty site. */
const ember_site_info *ember_sites_get(const struct ember_sites *sites, uint32_t number);

#endif
