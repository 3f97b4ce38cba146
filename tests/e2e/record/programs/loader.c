/* loader PLUGIN: links no recorder. It loads, calls and unloads a plugin 100 times, on a thread
 * that ends afterwards, and then once more itself. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void use(const char *path)
{
    void *const plugin = dlopen(path, RTLD_NOW);
    if (plugin == NULL) {
        puts(dlerror());
        exit(1);
    }
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    dlclose(plugin);
}

static void *use_often(void *path)
{
    for (int i = 0; i < 100; i++)
        use(path);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 2 || pthread_create(&thread, NULL, use_often, argv[1]) != 0)
        return 1;
    pthread_join(thread, NULL);
    use(argv[1]);
    return 0;
}
