/* reloads PLUGIN...: loads, calls and unloads each in turn, and prints where its code lay. Built as
 * a library, this file is such a plugin. */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

int park(void);

int park(void)
{
    sem_t empty;
    sem_init(&empty, 0, 0);
    return sem_timedwait(&empty, &(struct timespec){0}) != 0; /* @park */
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *const plugin = dlopen(argv[i], RTLD_NOW);
        void *const code = plugin != NULL ? dlsym(plugin, "park") : NULL;
        if (code == NULL || !((int (*)(void))code)() || dlclose(plugin) != 0)
            return 1;
        printf("%p\n", code);
    }
    return 0;
}
