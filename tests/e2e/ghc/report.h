/* Holds `stats --json` against the text that GHC's `+RTS -s` printed in the same run. */
#ifndef TESTS_E2E_GHC_REPORT_H
#define TESTS_E2E_GHC_REPORT_H

/* Counts and bytes must be equal, and the collections' times agree to the digits printed. */
void assert_same_counts(const char *json, const char *report);

/* GC and Total must agree within 1 ms, and the other phases within 5 ms. */
void assert_same_phases(const char *json, const char *report);

#endif
