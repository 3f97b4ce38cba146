/* K-means clustering: parallel steps with serial work around them.
 *
 * Each step gives every point to its nearest centre, in chunks that run in parallel, and then moves
 * each centre to the mean of its points. Making the points is serial, and no number of cores helps
 * with that. Try one chunk, three chunks on two cores, and a hundred thousand. */
#include "random.h"
#include "spark/spark.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { POINTS = 1000000, SAMPLE = 100, CLUSTERS = 8, DEFAULT_CHUNKS = 64, MAX_STEPS = 200 };

struct point {
    double x, y;
};

struct cluster {
    struct point sum;
    uint32_t size;
};

struct chunk {
    const struct point *points, *centres;
    uint32_t count;
    uint8_t *labels; /* each point's nearest centre */
    struct cluster clusters[CLUSTERS];
};

/* Bell-shaped clouds, evenly spaced on a circle of radius 10 and wide enough to overlap. */
static const struct point *make_points(void)
{
    struct point *points = spark_allocate(POINTS * sizeof *points);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < POINTS; i++) {
        const double cloud = 2 * M_PI * (random_next(&seed) % CLUSTERS) / CLUSTERS;
        const double distance = 2.5 * sqrt(-2 * log(1 - random_fraction(&seed)));
        const double direction = 2 * M_PI * random_fraction(&seed);
        points[i] = (struct point){10 * cos(cloud) + distance * cos(direction),
                                   10 * sin(cloud) + distance * sin(direction)};
    }
    return points;
}

static double squared_distance(struct point a, struct point b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

static uint8_t nearest_centre(struct point point, const struct point *centres, uint32_t count)
{
    uint8_t nearest = 0;
    double least = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        const double distance = squared_distance(point, centres[i]);
        if (distance < least) {
            least = distance;
            nearest = (uint8_t)i;
        }
    }
    return nearest;
}

/* Each first guess is the point of a small sample that is farthest from the guesses before it. */
static void guess_centres(const struct point *points, struct point *centres)
{
    centres[0] = points[0];
    for (uint32_t k = 1; k < CLUSTERS; k++) {
        double farthest = -1;
        for (const struct point *point = points; point < points + SAMPLE; point++) {
            const double distance =
                squared_distance(*point, centres[nearest_centre(*point, centres, k)]);
            if (distance > farthest) {
                farthest = distance;
                centres[k] = *point;
            }
        }
    }
}

static void add_to_cluster(struct cluster *cluster, struct point sum, uint32_t size)
{
    cluster->sum.x += sum.x;
    cluster->sum.y += sum.y;
    cluster->size += size;
}

static void assign_points(void *data)
{
    struct chunk *chunk = data;
    for (uint32_t i = 0; i < chunk->count; i++) {
        chunk->labels[i] = nearest_centre(chunk->points[i], chunk->centres, CLUSTERS);
        add_to_cluster(&chunk->clusters[chunk->labels[i]], chunk->points[i], 1);
    }
}

/* Moves the centres, and returns the points' new labels. */
static const uint8_t *step(const struct point *points, struct point *centres, uint32_t chunks)
{
    uint8_t *labels = spark_allocate(POINTS);
    struct future **futures = future_array(chunks);
    for (uint64_t i = 0; i < chunks; i++) {
        const uint64_t first = POINTS * i / chunks, end = POINTS * (i + 1) / chunks;
        const struct chunk chunk = {.points = points + first,
                                    .centres = centres,
                                    .count = (uint32_t)(end - first),
                                    .labels = labels + first};
        futures[i] = future_new(assign_points, &chunk, sizeof chunk);
        SPARK("assign points", futures[i]);
    }

    /* Thieves start with the oldest spark, so we start with the newest. */
    struct cluster clusters[CLUSTERS] = {0};
    for (uint32_t i = chunks; i-- > 0;) {
        const struct chunk *chunk = FORCE(futures[i]);
        for (uint32_t k = 0; k < CLUSTERS; k++)
            add_to_cluster(&clusters[k], chunk->clusters[k].sum, chunk->clusters[k].size);
    }

    for (uint32_t k = 0; k < CLUSTERS; k++)
        if (clusters[k].size > 0)
            centres[k] = (struct point){clusters[k].sum.x / clusters[k].size,
                                        clusters[k].sum.y / clusters[k].size};
    return labels;
}

static int program(char **arguments)
{
    const uint32_t chunks =
        arguments[0] != NULL ? spark_parse_count(arguments[0], POINTS) : DEFAULT_CHUNKS;
    if (chunks == 0 || (arguments[0] != NULL && arguments[1] != NULL))
        return SPARK_USAGE;

    EMBER_SPAN_BEGIN("make points");
    const struct point *points = make_points();
    ember_span_end();

    ember_mark("points made");
    struct point centres[CLUSTERS];
    guess_centres(points, centres);
    const uint8_t *labels = NULL;
    uint32_t steps = 0;
    for (bool settled = false; !settled && steps < MAX_STEPS; steps++) {
        const uint8_t *before = labels;
        labels = step(points, centres, chunks);
        settled = before != NULL && memcmp(before, labels, POINTS) == 0;
    }

    printf("%d centres after %" PRIu32 " steps:\n", CLUSTERS, steps);
    for (uint32_t k = 0; k < CLUSTERS; k++)
        printf("%6.2f %6.2f\n", centres[k].x, centres[k].y);
    return 0;
}

int main(int argc, char **argv)
{
    return SPARK_MAIN(argc, argv, "[CHUNKS]", program);
}
