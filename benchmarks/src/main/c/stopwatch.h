/*
 * The method of scripts/compare for the C programs, which take WARM_UP_MILLIS MILLIS JOB. Passes.java and torch_jobs.py
 * follow the same steps.
 */
#ifndef STOPWATCH_H
#define STOPWATCH_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PASSES = 5 };

typedef struct {
    /* Makes this many calls, and returns the nanoseconds that count. */
    double (*pass)(long calls);
    /* Returns the largest of the ranks' numbers. */
    double (*slowest)(double nanos);
    int rank;
} Work;

static inline double nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline void report(const char *job, double figure) {
    printf("result %s %.6f\n", job, figure);
}

/* Warms up for the given time, and then reports the microseconds of one call in each pass. */
static inline void time_passes(Work work, char **argv) {
    double warm_up = atof(argv[1]) * 1e6, pass_time = atof(argv[2]) * 1e6 / PASSES;
    long calls = 1;
    for (double start = nanos(), spent = 0; spent < warm_up;) {
        work.pass(calls);
        double now = work.slowest(nanos() - start);
        double wanted = (double)calls * pass_time / (now - spent + 1) + 0.5;
        calls = wanted < 1 ? 1 : wanted > 8.0 * (double)calls ? 8 * calls : (long)wanted;
        spent = now;
    }
    double took[PASSES];
    for (int i = 0; i < PASSES; i++) took[i] = work.slowest(work.pass(calls));
    for (int i = 0; work.rank == 0 && i < PASSES; i++) report(argv[3], took[i] / 1e3 / (double)calls);
}

#endif
