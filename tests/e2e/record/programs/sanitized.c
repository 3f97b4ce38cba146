/* Built with ThreadSanitizer. Threads record, hand their rings on, and with an argument race. */
#include <emberline.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int shared;

static void *work(void *races)
{
    for (int i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "site %d", i % 50);
        ember_mark(name);
        const ember_task task = ember_task_spawn(ember_site_new(name, "file.c", 1));
        ember_task_run(task);
        if (races != NULL)
            shared++;
        ember_task_done(task);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    /* They are joined only at the end, so that nothing orders one after another. */
    pthread_t threads[6];
    for (int i = 0; i < 6; i++) {
        pthread_create(&threads[i], NULL, work, argv[1]);
        usleep(i % 2 == 1 ? 120000 : 0);
    }
    for (int i = 0; i < 6; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
