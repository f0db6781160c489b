#include "call.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "log.h"

#define LINE_BYTES (2 * EMU_TEXT_BYTES)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local struct {
    const char *function;
    int device;
    bool quiet, not_yet;
    char arguments[EMU_TEXT_BYTES];
    char error[EMU_TEXT_BYTES];
} call;

static void record_violation(emu_rule rule, const char *text) {
    bool waived = emu_is_waived(rule, call.function);
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "ccl4j-emulator: %s pid=%d device=%d %s [%s]\n", waived ? "WAIVED" : "VIOLATION",
             getpid(), call.device, text, emu_rule_name(rule));
    for (char *c = line; c[1]; c++)
        if (*c == '\n' || *c == '\r') *c = ' ';
    emu_log(EMU_TO_LOG | EMU_TO_FINDINGS | (waived ? 0 : EMU_TO_STDERR), line);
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
    if (!emu_logging() || used + 2 > sizeof call.arguments) return;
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
    if (!emu_logging()) return;
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "ccl4j-emulator: INJECTED pid=%d device=%d function=%s effect=%s\n", getpid(),
             call.device, call.function, effect);
    emu_log(EMU_TO_LOG, line);
}

int emu_leave(int status) {
    emu_unlock();
    if (emu_logging() && ((status != 0 && !call.not_yet) || !call.quiet || emu_logs_polls())) {
        char line[LINE_BYTES];
        snprintf(line, sizeof line, "pid=%d device=%d function=%s%s status=%d\n", getpid(), call.device, call.function,
                 call.arguments, status);
        emu_log(EMU_TO_LOG, line);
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

int emu_refuse_by(emu_rule rule, int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(call.error, format, arguments);
    va_end(arguments);
    record_violation(rule, call.error);
    return status;
}

int emu_refuse(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(call.error, format, arguments);
    va_end(arguments);
    record_violation(EMU_RULE_INVALID_CALL, call.error);
    return status;
}

int emu_unsupported(int status) {
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "ccl4j-emulator: UNSUPPORTED pid=%d device=%d function=%s\n", getpid(), call.device,
             call.function);
    emu_log(EMU_TO_LOG | EMU_TO_FINDINGS | EMU_TO_STDERR, line);
    return emu_fail(status, "not supported by the emulator");
}

void emu_violation(emu_rule rule, const char *format, ...) {
    char text[EMU_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    describe(text, format, arguments);
    va_end(arguments);
    record_violation(rule, text);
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
