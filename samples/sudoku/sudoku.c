/* Solves a file of puzzles, with the work split in one of two ways.
 *
 * `halves` is the obvious way for two cores. But some puzzles take far longer than others, so one
 * half ends early and its core has nothing left to do. `each` makes a spark of every puzzle, and
 * lets the runtime even out the load over any number of cores. */
#include "../spark/spark.h"
#include "board.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct batch {
    const struct board *puzzles;
    size_t count;
    size_t solved; /* those with exactly one solution */
};

static void solve_batch(void *data)
{
    struct batch *batch = data;
    struct board solution;
    for (size_t i = 0; i < batch->count; i++)
        batch->solved += board_solve(&batch->puzzles[i], &solution) == 1;
}

static struct future *batch_future(const struct board *puzzles, size_t count)
{
    const struct batch batch = {.puzzles = puzzles, .count = count};
    return future_new(solve_batch, &batch, sizeof batch);
}

/* Thieves start with the oldest spark, so we start with the newest. */
static size_t count_solved(struct future **futures, size_t count)
{
    size_t solved = 0;
    while (count-- > 0) {
        const struct batch *batch = FORCE(futures[count]);
        solved += batch->solved;
    }
    return solved;
}

static size_t solve_in_halves(const struct board *puzzles, size_t count)
{
    struct future *halves[] = {batch_future(puzzles, count / 2),
                               batch_future(puzzles + count / 2, count - count / 2)};
    for (size_t i = 0; i < 2; i++)
        SPARK("solve half", halves[i]);
    return count_solved(halves, 2);
}

static size_t solve_each(const struct board *puzzles, size_t count)
{
    struct future **futures = future_array(count);
    for (size_t i = 0; i < count; i++) {
        futures[i] = batch_future(&puzzles[i], 1);
        SPARK("solve puzzle", futures[i]);
    }
    return count_solved(futures, count);
}

/* A puzzle is a line. Returns memory to free. */
static struct board *read_puzzles(const char *path, size_t *count)
{
    char *boards = NULL, *line = NULL;
    size_t boards_bytes = 0, line_bytes = 0;
    FILE *in = fopen(path, "r");
    FILE *out = open_memstream(&boards, &boards_bytes);
    if (in == NULL || out == NULL)
        err(EXIT_FAILURE, "%s", path);

    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (size_t number = 1; getline(&line, &line_bytes, in) >= 0; number++) {
        const char *text = line + (strncmp(line, byte_order_mark, 3) == 0 ? 3 : 0);
        struct board board;
        if (board_parse(&board, text))
            fwrite(&board, sizeof board, 1, out);
        else if (text[strspn(text, " \t\r\n")] != '\0')
            errx(EXIT_FAILURE, "%s:%zu: a puzzle is 81 digits or dots on one line", path, number);
    }
    if (ferror(in) || fclose(out) != 0)
        err(EXIT_FAILURE, "%s", path);
    fclose(in);
    free(line);
    *count = boards_bytes / sizeof(struct board);
    return (struct board *)boards;
}

static int program(char **arguments)
{
    if (arguments[0] == NULL || arguments[1] == NULL || arguments[2] != NULL)
        return SPARK_USAGE;
    const bool in_halves = strcmp(arguments[0], "halves") == 0;
    if (!in_halves && strcmp(arguments[0], "each") != 0)
        return SPARK_USAGE;

    size_t count = 0;
    EMBER_SPAN_BEGIN("read puzzles");
    struct board *puzzles = read_puzzles(arguments[1], &count);
    ember_span_end();

    const size_t solved = in_halves ? solve_in_halves(puzzles, count) : solve_each(puzzles, count);
    printf("solved %zu of %zu puzzles\n", solved, count);
    free(puzzles);
    return 0;
}

int main(int argc, char **argv)
{
    return SPARK_MAIN(argc, argv, "halves|each FILE", program);
}
