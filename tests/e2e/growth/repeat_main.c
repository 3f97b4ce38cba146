/* Preloaded into a program that is run with --repeat-main, this calls its main() once for each line
 * of standard input, with that line's words as the arguments. After each it has Valgrind print its
 * statistics. So Valgrind starts, and translates the program, only once for hundreds of runs. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/valgrind.h>

enum { MOST_WORDS = 32, LINE_BYTES = 4096 };

typedef int main_function(int argc, char **argv, char **environment);
typedef int start_function(main_function *main, int argc, char **argv, void (*init)(void),
                           void (*fini)(void), void (*loader_fini)(void), void *stack_end);

static main_function *real_main;

static int repeat(int argc, char **argv, char **environment)
{
    (void)argc;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, stdin) != NULL;) {
        char *words[MOST_WORDS + 1] = {argv[0]}, *rest = line;
        int count = 1;
        while (count < MOST_WORDS && (words[count] = strtok_r(rest, " \n", &rest)) != NULL)
            count++;
        const int status = real_main(count, words, environment);
        if (status != 0)
            return status;
        (void)VALGRIND_MONITOR_COMMAND("v.info stats");
    }
    return EXIT_SUCCESS;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's own name
start_function __libc_start_main;

int __libc_start_main(main_function *main, int argc, char **argv, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void), void *stack_end)
{
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    const bool is_asked = argc == 2 && strcmp(argv[1], "--repeat-main") == 0;
    real_main = main;
    return start(is_asked ? repeat : main, argc, argv, init, fini, loader_fini, stack_end);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
