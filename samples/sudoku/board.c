#include "board.h"

#include <ctype.h>
#include <stdio.h>

enum { BOX = 3, ALL_DIGITS = 0x3fe /* bits 1 to 9 */ };

bool board_parse(struct board *board, const char *line)
{
    uint32_t count = 0;
    for (; *line != '\0'; line++) {
        if (isspace((unsigned char)*line))
            continue;
        if (count == CELLS || (*line != '.' && !isdigit((unsigned char)*line)))
            return false;
        board->cells[count++] = *line == '.' ? 0 : (uint8_t)(*line - '0');
    }
    return count == CELLS;
}

void board_print(const struct board *board)
{
    for (uint32_t cell = 0; cell < CELLS; cell++)
        putchar(board->cells[cell] == 0 ? '.' : '0' + board->cells[cell]);
    putchar('\n');
}

/* A bit for each digit that no other cell of this one's row, column or box holds. */
static uint32_t candidates(const struct board *board, uint32_t cell)
{
    const uint32_t row = cell / SIDE, column = cell % SIDE;
    const uint32_t corner = row / BOX * BOX * SIDE + column / BOX * BOX;
    uint32_t taken = 0;
    for (uint32_t i = 0; i < SIDE; i++) {
        const uint32_t peers[] = {row * SIDE + i, i * SIDE + column,
                                  corner + i / BOX * SIDE + i % BOX};
        for (uint32_t k = 0; k < sizeof peers / sizeof peers[0]; k++)
            if (peers[k] != cell)
                taken |= 1U << board->cells[peers[k]];
    }
    return ALL_DIGITS & ~taken;
}

/* Guesses where there is least choice. Returns `found` plus the solutions from here. */
static uint32_t search(struct board *board, struct board *solution, uint32_t found)
{
    uint32_t best_cell = CELLS, best_digits = 0;
    int fewest = SIDE + 1;
    for (uint32_t cell = 0; cell < CELLS && fewest > 1; cell++) {
        if (board->cells[cell] != 0)
            continue;
        const uint32_t digits = candidates(board, cell);
        if (__builtin_popcount(digits) < fewest) {
            fewest = __builtin_popcount(digits);
            best_cell = cell;
            best_digits = digits;
        }
    }
    if (best_cell == CELLS) {
        *solution = *board;
        return found + 1;
    }

    for (; best_digits != 0 && found < 2; best_digits &= best_digits - 1) {
        board->cells[best_cell] = (uint8_t)__builtin_ctz(best_digits);
        found = search(board, solution, found);
    }
    board->cells[best_cell] = 0;
    return found;
}

uint32_t board_solve(const struct board *puzzle, struct board *solution)
{
    for (uint32_t cell = 0; cell < CELLS; cell++)
        if (puzzle->cells[cell] != 0 && (candidates(puzzle, cell) >> puzzle->cells[cell] & 1) == 0)
            return 0;
    struct board board = *puzzle;
    return search(&board, solution, 0);
}
