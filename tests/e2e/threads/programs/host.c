/* host PLUGIN ARGUMENT...: runs a plugin's main(), with its libraries hidden from the rest. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = plugin != NULL ? (int (*)(int, char **))dlsym(plugin, "main") : NULL;
    return run != NULL ? run(argc - 1, argv + 1) : 1;
}
