/* A sudoku board, and a plain backtracking solver. */
#ifndef SAMPLES_BOARD_H
#define SAMPLES_BOARD_H

#include <stdbool.h>
#include <stdint.h>

enum { SIDE = 9, CELLS = SIDE * SIDE };

struct board {
    uint8_t cells[CELLS]; /* row by row: 1 to 9, or 0 when empty */
};

/* Reads 81 cells, with '.' or '0' for an empty one. Spaces are skipped. */
bool board_parse(struct board *board, const char *line);
void board_print(const struct board *board);

/* Returns the number of solutions, where 2 stands for any more than one. `solution` gets one. */
uint32_t board_solve(const struct board *puzzle, struct board *solution);

#endif
