#include "call.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LINE_BYTES (2 * EMU_TEXT_BYTES)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t log_opened = PTHREAD_ONCE_INIT;
static int log_file = -1;
static bool logs_polls;

static _Thread_local struct {
    const char *function;
    int device;
    bool quiet, not_yet;
    char arguments[EMU_TEXT_BYTES];
    char error[EMU_TEXT_BYTES];
} call;

static void open_log(void) {
    const char *path = getenv("CCL4J_EMULATOR_LOG");
    if (!path || !*path) return;
    logs_polls = strcmp(getenv("CCL4J_EMULATOR_LOG_POLLS") ?: "", "1") == 0;
    log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log_file < 0) fprintf(stderr, "ccl4j-emulator: cannot open CCL4J_EMULATOR_LOG=%s: %m\n", path);
}

static bool logging(void) {
    pthread_once(&log_opened, open_log);
    return log_file >= 0;
}

/* One write per line, so that the lines of several processes never mix. */
static void append(int file, const char *line) {
    while (write(file, line, strlen(line)) < 0 && errno == EINTR) continue;
}

static void record_violation(const char *text) {
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "ccl4j-emulator: VIOLATION pid=%d device=%d %s\n", getpid(), call.device, text);
    for (char *c = line; c[1]; c++)
        if (*c == '\n' || *c == '\r') *c = ' ';
    if (logging()) append(log_file, line);
    append(STDERR_FILENO, line);
}

static void describe(char *text, const char *format, va_list arguments) {
    int prefix = snprintf(text, EMU_TEXT_BYTES, "%s: ", call.function);
    vsnprintf(text + prefix, EMU_TEXT_BYTES - (size_t)prefix, format, arguments);
}

void emu_enter(const char *function) {
    emu_lock();
    emu_act_for(function, -1);
    call.quiet = call.not_yet = false;
    call.arguments[0] = '\0';
}

void emu_enter_quietly(const char *function) {
    emu_enter(function);
    call.quiet = true;
}

void emu_note(const char *format, ...) {
    size_t used = strlen(call.arguments);
    if (!logging() || used + 2 > sizeof call.arguments) return;
    call.arguments[used++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call.arguments + used, sizeof call.arguments - used, format, arguments);
    va_end(arguments);
}

int emu_not_yet(int status) {
    call.not_yet = true;
    return status;
}

void emu_note_injection(const char *effect) {
    if (!logging()) return;
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "ccl4j-emulator: INJECTED pid=%d device=%d function=%s effect=%s\n", getpid(),
             call.device, call.function, effect);
    append(log_file, line);
}

int emu_leave(int status) {
    emu_unlock();
    if (logging() && ((status != 0 && !call.not_yet) || !call.quiet || logs_polls)) {
        char line[LINE_BYTES];
        snprintf(line, sizeof line, "pid=%d device=%d function=%s%s status=%d\n", getpid(), call.device, call.function,
                 call.arguments, status);
        append(log_file, line);
    }
    return status;
}

void emu_act_for(const char *function, int device) {
    call.function = function;
    call.device = device;
}

void emu_act_on(int device) { call.device = device; }

const char *emu_function(void) { return call.function; }

int emu_fail(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(call.error, format, arguments);
    va_end(arguments);
    return status;
}

int emu_refuse(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(call.error, format, arguments);
    va_end(arguments);
    record_violation(call.error);
    return status;
}

void emu_violation(const char *format, ...) {
    char text[EMU_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    describe(text, format, arguments);
    va_end(arguments);
    record_violation(text);
}

void emu_take_error(char *text) {
    memcpy(text, call.error, EMU_TEXT_BYTES);
    call.error[0] = '\0';
}

void emu_lock(void) { pthread_mutex_lock(&lock); }

void emu_unlock(void) { pthread_mutex_unlock(&lock); }

int64_t emu_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * EMU_SECOND + now.tv_nsec;
}

int64_t emu_deadline(int64_t timeout) { return timeout == EMU_NEVER ? EMU_NEVER : emu_now() + timeout; }

int64_t emu_next_look(int64_t deadline) {
    int64_t soon = emu_deadline(50 * EMU_MILLISECOND);
    return soon < deadline ? soon : deadline;
}

void emu_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool emu_wait(pthread_cond_t *condition, int64_t deadline) {
    if (deadline == EMU_NEVER) return pthread_cond_wait(condition, &lock) == 0;
    if (emu_now() >= deadline) return false;
    struct timespec until = {deadline / EMU_SECOND, deadline % EMU_SECOND};
    pthread_cond_timedwait(condition, &lock, &until);
    return true;
}

void emu_pause(int64_t duration) {
    struct timespec left = {duration / EMU_SECOND, duration % EMU_SECOND};
    emu_unlock();
    while (duration > 0 && nanosleep(&left, &left) != 0 && errno == EINTR) continue;
    emu_lock();
}

void emu_spawn(void *(*body)(void *), void *argument) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0) {
        fputs("ccl4j-emulator: the host cannot start a thread\n", stderr);
        abort();
    }
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

uint64_t emu_digest(uint64_t seed, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        seed = (seed + ((const unsigned char *)data)[i] + 1) * UINT64_C(0x9E3779B97F4A7C15);
        seed ^= seed >> 29;
    }
    return seed;
}

void emu_seal(void *token, size_t token_bytes, const void *content, size_t content_bytes) {
    memcpy(token, content, content_bytes);
    uint64_t noise = emu_digest(0, content, content_bytes);
    for (size_t i = content_bytes; i < token_bytes; i++) {
        noise = noise * UINT64_C(6364136223846793005) + 1;
        ((char *)token)[i] = (char)(noise >> 56);
    }
}

bool emu_unseal(const void *token, size_t token_bytes, void *content, size_t content_bytes) {
    char expected[token_bytes];
    emu_seal(expected, token_bytes, token, content_bytes);
    memcpy(content, token, content_bytes);
    return memcmp(expected, token, token_bytes) == 0;
}

void *emu_new(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory) {
        fputs("ccl4j-emulator: the host is out of memory\n", stderr);
        abort();
    }
    return memory;
}
