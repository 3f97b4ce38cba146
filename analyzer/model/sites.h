/* Compares sites, within a trace and across two runs of a program. A site's number means nothing
 * outside its trace, and depends on the order in which the trace was read. */
#ifndef ANALYZER_MODEL_SITES_H
#define ANALYZER_MODEL_SITES_H

#include <emberline/reader.h>
#include <glib.h>

/* An order for the sites of one trace that does not depend on their numbers. */
int site_order(const ember_trace *trace, uint32_t a, uint32_t b);

/* How alike two runs' sites are. Folders never count, as two checkouts differ in them. */
enum likeness {
    SAME_LINE, /* and the same name and file */
    SAME_NAME, /* and the same file: an edit may have moved it */
    SAME_FILE,
};

#define NO_SITE UINT32_MAX

struct site_pair {
    uint32_t one, other; /* either is NO_SITE if the site has no match */
};

/* Pairs off two runs' lists of sites (uint32_t), the most alike first, down to `loosest`. Each site
 * is in exactly one of the site_pairs that are returned. */
GArray *sites_match(const ember_trace *one, const GArray *one_sites, const ember_trace *other,
                    const GArray *other_sites, enum likeness loosest);

/* The same for two arrays of ember_site_info, such as functions. The pairs hold their indexes. */
GArray *places_match(const GArray *one, const GArray *other, enum likeness loosest);

#endif
