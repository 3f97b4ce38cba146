/* Prints puzzles.txt: a thousand puzzles with one solution each, graded from easy to hard as in a
 * book. That order is what makes the two halves of the file uneven. */
#include "../random.h"
#include "board.h"

enum { PUZZLES = 1000, MOST_CLUES = 27, FEWEST_CLUES = 24 };

/* Counts from 0, in a random order. */
static void shuffle(uint8_t *items, uint32_t count, uint64_t *seed)
{
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t other = random_next(seed) % (i + 1);
        items[i] = other < i ? items[other] : 0;
        items[other] = (uint8_t)i;
    }
}

/* The three boxes on the diagonal share no row or column, so they can be filled freely. */
static struct board full_board(uint64_t *seed)
{
    struct board start = {0}, full;
    for (uint32_t corner = 0; corner < CELLS; corner += 3 * SIDE + 3) {
        uint8_t digits[SIDE];
        shuffle(digits, SIDE, seed);
        for (uint32_t i = 0; i < SIDE; i++)
            start.cells[corner + i / 3 * SIDE + i % 3] = (uint8_t)(digits[i] + 1);
    }
    board_solve(&start, &full);
    return full;
}

/* Takes clues away until `wanted` are left, or every one is needed. */
static struct board make_puzzle(uint32_t wanted, uint64_t *seed)
{
    struct board puzzle = full_board(seed);
    uint8_t order[CELLS];
    shuffle(order, CELLS, seed);
    for (uint32_t i = 0, clues = CELLS; i < CELLS && clues > wanted; i++) {
        struct board sparser = puzzle, solution;
        sparser.cells[order[i]] = 0;
        if (board_solve(&sparser, &solution) == 1) {
            puzzle = sparser;
            clues--;
        }
    }
    return puzzle;
}

int main(void)
{
    uint64_t seed = 1;
    for (uint32_t i = 0; i < PUZZLES; i++) {
        const struct board puzzle =
            make_puzzle(MOST_CLUES - (MOST_CLUES - FEWEST_CLUES + 1) * i / PUZZLES, &seed);
        board_print(&puzzle);
    }
    return 0;
}
