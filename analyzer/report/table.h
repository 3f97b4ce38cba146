/* Prints rows of cells in aligned columns, within 80. The first column names the row. Columns of
 * text give way when there is too little room; if that is not enough, the table is printed in
 * parts, each with the first column. Cells are escaped for a terminal. */
#ifndef ANALYZER_REPORT_TABLE_H
#define ANALYZER_REPORT_TABLE_H

#include "base/error.h"

struct table;

struct table *table_create(void);

/* All columns come before the first cell. Text is set to the left, and the rest to the right. */
void table_column(struct table *table, const char *heading, bool is_text);

/* Cells fill the rows from left to right. */
void table_cell(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* To standard output. The table is then destroyed. */
void table_print(struct table *table);

#endif
