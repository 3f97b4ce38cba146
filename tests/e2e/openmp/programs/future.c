/* With RUNTIME, the functions that a later libgomp adds. Without, a program that calls them. */
#include <dlfcn.h>
#include <stdio.h>

void GOMP_barrier_ext(int kind);
void GOMP_novelty(void);

#ifdef RUNTIME

int omp_get_thread_num(void);
int omp_get_thread_num(void)
{
    return 0;
}

void GOMP_barrier_ext(int kind)
{
    printf("%d", kind);
    ((void (*)(void))dlsym(dlopen("libgomp.so.1", RTLD_LAZY), "GOMP_barrier"))();
}

void GOMP_novelty(void)
{
}

#else

int main(void)
{
#pragma omp parallel num_threads(2)
    {
        GOMP_barrier_ext(2);
        GOMP_novelty();
    }
    return 0;
}

#endif
