/* Puts an account into plain words. Every string is the caller's to free, and safe to show. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_WORDING_H
#define ANALYZER_ANALYSIS_EXPLAIN_WORDING_H

#include "analysis/explain/ledger.h"
#include "analysis/graph/graph.h"
#include "analysis/summary/summary.h"

/* Whose terms the advice uses. */
enum dialect { DIALECT_PLAIN, DIALECT_OPENMP, DIALECT_HASKELL };

/* What is known of the run as a whole. */
struct setting {
    const struct summary *summary;
    const struct graph *graph; /* or NULL */
    struct ledger *ledger;
    enum dialect dialect;
    uint32_t cores;
    int64_t elapsed_ns;
    const double *losses; /* the explanation's shares */
};

enum dialect dialect_of(const struct trace_metadata *metadata);

/* "one thread works alone before the parallel work at a.c:24", to follow "because". */
char *wording_reason(const struct setting *setting, const struct account *account, int64_t rank);
char *wording_evidence(const struct setting *setting, const struct account *account);
char *wording_advice(const struct setting *setting, const struct account *account, int64_t rank);

/* Advice in Haskell's terms, or NULL if the plain advice serves. */
char *haskell_advice(const struct setting *setting, enum loss loss);

/* What went wrong with the sparks, and what to do, if most of them did no good; else NULL. */
char *sparks_verdict(const struct setting *setting);

/* Names the threads that spend most of their time blocked on each other, if any do; else NULL. */
char *blocking_verdict(const struct setting *setting);

/* Adds what the trace cannot tell, and how to record so that it can. */
void notes_add(GPtrArray *notes, const struct setting *setting, const struct explanation *so_far);

/* Moves work that takes longer than in the baseline to LOSS_INFLATION, by site. */
void inflation_book(const struct setting *setting, const struct explanation *baseline);

#endif
