/* Knows nothing of OpenMP. It loads each plugin privately, and prints what that counts. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    printf("%s", dlsym(RTLD_DEFAULT, "GOMP_parallel") != NULL ? "deceived " : "");
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (plugin == NULL)
            return 1;
        printf("%d ", ((int (*)(void))dlsym(plugin, "members"))());
        ((void (*)(void))dlsym(plugin, "take"))();
    }
    return 0;
}
