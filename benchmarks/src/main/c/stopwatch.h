/* Times work as ccl4j's Stopwatch does, and prints the result for scripts/compare. */
#ifndef STOPWATCH_H
#define STOPWATCH_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCHES = 5 };

static double nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The microseconds of one run. A batch makes this many runs, and returns the nanoseconds of the slowest rank. */
static double micros(double (*batch)(long repeats), double millis) {
    double time = millis * 1e6;
    long repeats = 1;
    batch(repeats);
    for (double spent = 0; spent < time;) {
        double took = batch(repeats) + 1;
        double wanted = (double)repeats * time / BATCHES / took + 0.5;
        repeats = wanted < 1 ? 1 : wanted > 8.0 * (double)repeats ? 8 * repeats : (long)wanted;
        spent += took;
    }
    double took[BATCHES];
    for (int i = 0; i < BATCHES; i++) took[i] = batch(repeats);
    qsort(took, BATCHES, sizeof *took, ascending);
    return took[BATCHES / 2] / 1e3 / (double)repeats;
}

static void report(const char *job, double figure) {
    printf("result %s %.6f\n", job, figure);
}

#endif
