/*
 * Each test runs in a process of its own, against the libraries as they ship. A test with ranks runs twice: with a
 * thread for each rank, and with a process for each. It fails on any violation that it did not announce.
 */
#ifndef EMU_HARNESS_H
#define EMU_HARNESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ascend/cann.h"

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
    bool bare;       /* otherwise ACL is initialised, and each rank has the device of its number and a stream */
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
int fault_under_own_handler(void);

/* In harness.c: the ranks. */
extern _Thread_local aclrtStream stream;
void barrier(void);
HcclRootInfo share_root_info(int rank);

/* The same on all ranks, and not on those of another test that runs meanwhile. */
int test_id(void);

/* A flag that all ranks see. */
void raise_flag(void);
bool flag_raised(void);

/* In support.c: shorthands that fail the test if a call does. */
void pause_ms(int milliseconds);
void on_other_thread(void *(*body)(void *), void *argument);
aclrtStream new_stream(void);
aclrtEvent new_event(void);
aclrtEvent record(aclrtStream on);
bool is_complete(aclrtEvent event);
char *device_memory(size_t bytes);
char *pinned_memory(size_t bytes);
size_t free_device_bytes(void);
char *upload(const void *values, size_t bytes);
void download(void *values, const void *device, size_t bytes);
bool holds(const void *device, const void *expected, size_t bytes);

/* Checks that the memory holds these values, once the stream is done. */
#define ENDS_AS(device, type, ...) CHECK(ends_as(device, ARRAY(type, __VA_ARGS__), sizeof ARRAY(type, __VA_ARGS__)))
bool ends_as(const void *device, const void *expected, size_t bytes);

#define UPLOAD(type, ...) upload(ARRAY(type, __VA_ARGS__), sizeof ARRAY(type, __VA_ARGS__))

/* Device memory whose bytes depend on the seed and on their place. */
char *patterned(size_t bytes, int seed);
bool holds_pattern(const void *device, size_t bytes, int seed);

HcclCommConfig config_with_buffer(uint32_t mebibytes);
HcclComm join(int size, int rank);
HcclResult send_bytes(void *buffer, size_t bytes, int to, HcclComm comm);
HcclResult receive_bytes(void *buffer, size_t bytes, int from, HcclComm comm);
HcclSendRecvItem item(HcclSendRecvType kind, void *buffer, size_t bytes, int peer);

/* Makes the link from one rank to another, so that later sends that way only enqueue. Both call it. */
void warm_up(HcclComm comm, int rank, int from, int to);

#endif
