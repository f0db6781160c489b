/*
 * Each test runs in a process of its own, against the libraries as they ship. A test with ranks runs twice: with a
 * thread for each rank, and with a process for each. It fails on any violation that it did not announce.
 */
#ifndef EMU_HARNESS_H
#define EMU_HARNESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define ARRAY(type, ...) ((type[]){__VA_ARGS__})

/* Late enough that a test can act while its work is still queued. */
#define LATE "CCL4J_EMULATOR_DELAY_US=400000 "

/* Work stays queued for as long as the test lasts. */
#define STALLED "CCL4J_EMULATOR_DELAY_US=600000000 "

typedef struct test {
    const char *name;
    void (*body)(int rank);
    int ranks;
    const char *env; /* NAME=value pairs, separated by spaces */
    bool bare;       /* otherwise each rank has the device of its number and a stream */
    bool processes_only;
} test;

void add_test(test added);

#define TEST(title, ...)                                              \
    static void title(int rank);                                      \
    __attribute__((constructor)) static void add_##title(void) {      \
        add_test((test){.name = #title, .body = title, __VA_ARGS__}); \
    }                                                                 \
    static void title(__attribute__((unused)) int rank)

void check_equal(long long expected, long long actual, const char *text, const char *file, int line);

#define EQUAL(expected, actual) check_equal((long long)(expected), (long long)(actual), #actual, __FILE__, __LINE__)
#define CHECK(condition) EQUAL(true, !!(condition))
#define OK(call) EQUAL(0, call)

/* Announces one violation, from any rank, that contains the text and is in the log by now. */
#define VIOLATION(text) CHECK(announce_violation(text))

/* An ordinary failure, with its error text. */
#define FAILS(code, call, text) (EQUAL(code, call), CHECK(error_contains(text)))

#define REFUSED(code, call, text) (FAILS(code, call, text), VIOLATION(text))

bool announce_violation(const char *text);
bool error_contains(const char *text);
int count_log_lines(const char *text);

/* Runs this program, or another from its folder, with one argument, and returns its wait status. */
int run_program(const char *name, const char *argument);

/* Runs the tests whose names contain the text, and returns the program's exit status. */
int run_tests(const char *title, const char *wanted);

void barrier(void);

/* Gives every rank the bytes that rank 0 has there. */
void share(int rank, void *data, size_t bytes);

/* The same on all ranks, and not on those of another test that runs meanwhile. */
int test_id(void);

/* A flag that all ranks see. */
void raise_flag(void);
bool flag_raised(void);

/* Returns once the flag is raised. As a host function, it holds up a stream until then. */
void await_flag(void *ignored);

void pause_ms(int milliseconds);
void on_other_thread(void *(*body)(void *), void *argument);

/* Each vendor's support.c has these. */
void start_rank(int rank);
const char *last_error(void);
char *upload(const void *values, size_t bytes);
void download(void *values, const void *device, size_t bytes);
void await_stream(void);

bool holds(const void *device, const void *expected, size_t bytes);

/* Checks that the memory holds these values, once the stream is done. */
#define ENDS_AS(device, type, ...) CHECK(ends_as(device, ARRAY(type, __VA_ARGS__), sizeof ARRAY(type, __VA_ARGS__)))
bool ends_as(const void *device, const void *expected, size_t bytes);

#define UPLOAD(type, ...) upload(ARRAY(type, __VA_ARGS__), sizeof ARRAY(type, __VA_ARGS__))

/* Device memory whose bytes depend on the seed and on their place. */
char *patterned(size_t bytes, int seed);
bool holds_pattern(const void *device, size_t bytes, int seed);

#endif
