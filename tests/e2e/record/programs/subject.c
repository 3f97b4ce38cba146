#include "subject.h"

#include <fcntl.h>

char subject_path[4096];

long number(const char *text)
{
    return strtol(text, NULL, 10);
}

long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void sleep_ms(long ms)
{
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

void do_tasks(long count)
{
    for (long i = 0; i < count; i++) {
        const ember_task task = EMBER_SPAWN("task");
        ember_task_run(task);
        ember_task_done(task);
    }
}

pthread_t start_thread(void *(*body)(void *), long argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, body, (void *)argument) == 0);
    return thread;
}

void *tasks_thread(void *count)
{
    do_tasks((long)count);
    return NULL;
}

void create_file(const char *path)
{
    close(creat(path, 0666));
}

void await_file(const char *path)
{
    for (int waited_ms = 0; access(path, F_OK) != 0; waited_ms += 2) {
        REQUIRE(waited_ms < 60000);
        sleep_ms(2);
    }
}

int main(int argc, char **argv)
{
    const struct scene *const tables[] = {api_scenes, life_scenes, host_scenes, time_scenes};
    REQUIRE(argc > 1 && readlink("/proc/self/exe", subject_path, sizeof subject_path - 1) > 0);
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++)
        for (const struct scene *scene = tables[i]; scene->name != NULL; scene++)
            if (strcmp(scene->name, argv[1]) == 0)
                return scene->play(argv + 2);
    return 98;
}
