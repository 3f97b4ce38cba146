/* `subject SCENE ARGUMENT...` is the program that the recorder's tests record. */
#ifndef TESTS_SUBJECT_H
#define TESTS_SUBJECT_H

#include <emberline.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct scene {
    const char *name;
    int (*play)(char **arguments);
};

/* Each ends with a row of zeros. */
extern const struct scene api_scenes[], life_scenes[], host_scenes[], time_scenes[];

extern char subject_path[];

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), _exit(99)))

long number(const char *text);
long clock_ns(clockid_t clock);
void sleep_ms(long ms);

/* Each task is three events. */
void do_tasks(long count);
pthread_t start_thread(void *(*body)(void *), long argument);
void *tasks_thread(void *count);

/* Tells the test that the scene has come so far, and waits to be told to go on. */
void create_file(const char *path);
void await_file(const char *path);

#endif
