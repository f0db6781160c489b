/*
 * The frame around every exported call: the process-wide lock, the log, violations and the thread's error text.
 *
 * One lock guards all state of the process. A call holds it from emu_enter to emu_leave, except while it blocks or
 * moves data. Functions of the core expect it to be held unless they say otherwise.
 */
#ifndef EMU_CALL_H
#define EMU_CALL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rule.h"

#define EMU_PRINTF(position) __attribute__((format(printf, position, position + 1)))
#define EMU_TEXT_BYTES 512
#define EMU_LENGTH(array) (sizeof(array) / sizeof *(array))

/* Returns early with any non-zero status. */
#define TRY(expression)                \
    do {                               \
        int tried = (int)(expression); \
        if (tried != 0) return tried;  \
    } while (0)

/* Outcomes of the core, which each front translates into its vendor's codes. */
typedef enum {
    EMU_OK,
    EMU_INVALID,
    EMU_BAD_ADDRESS,
    EMU_NO_MEMORY,
    EMU_PENDING,
    EMU_TIMEOUT,
    EMU_CANCELLED,
    EMU_UNREACHABLE
} emu_status;

void emu_enter(const char *function);

/* Like emu_enter, for calls that programs poll: by default they are logged only when they fail. */
void emu_enter_quietly(const char *function);

/* Adds key=value pairs to the call's line in the log. */
void emu_note(const char *format, ...) EMU_PRINTF(1);

/* Returns a status that only tells a poller to ask again, and so is no failure to log. */
int emu_not_yet(int status);

/* Logs at once, since a stalled call may never return, that a fault strikes this call. */
void emu_note_injection(const char *effect);

int emu_leave(int status);

/* Names what this thread is doing, for reports made outside a call, such as by a stream. */
void emu_act_for(const char *function, int device);
void emu_act_on(int device);
const char *emu_function(void);

/* An ordinary failure: sets the thread's error text and returns the status. These and emu_take_error need no lock. */
int emu_fail(int status, const char *format, ...) EMU_PRINTF(2);

/* A failure because the caller broke a rule: emu_fail and a violation. */
int emu_refuse_by(emu_rule rule, int status, const char *format, ...) EMU_PRINTF(3);

/* The same, for the rule EMU_RULE_INVALID_CALL. */
int emu_refuse(int status, const char *format, ...) EMU_PRINTF(2);

/* A failure because the emulator cannot do what the hardware would. It is logged, and is no violation. */
int emu_unsupported(int status);

/* A broken rule that the hardware would not notice, so the call goes ahead. */
void emu_violation(emu_rule rule, const char *format, ...) EMU_PRINTF(2);

/* Moves the thread's error text, which may be empty, into a buffer of EMU_TEXT_BYTES. */
void emu_take_error(char *text);

void emu_lock(void);
void emu_unlock(void);

/* Times are nanoseconds on the monotonic clock, which the processes of a host share. */
#define EMU_NEVER INT64_MAX
#define EMU_MILLISECOND INT64_C(1000000)
#define EMU_SECOND INT64_C(1000000000)

int64_t emu_now(void);
int64_t emu_deadline(int64_t timeout);

/* The deadline, or sooner: a waiter that nobody can wake looks this often whether it was cancelled. */
int64_t emu_next_look(int64_t deadline);

void emu_condition_init(pthread_cond_t *condition);

/* Waits without the lock. Returns false once the deadline has passed. */
bool emu_wait(pthread_cond_t *condition, int64_t deadline);

/* Sleeps without the lock. */
void emu_pause(int64_t duration);

/* Starts a detached thread, which takes none of the signals that are meant for the program. */
void emu_spawn(void *(*body)(void *), void *argument);

/* A hash that every process works out alike. Needs no lock. */
uint64_t emu_digest(uint64_t seed, const void *data, size_t bytes);

/*
 * Writes the content and then bytes that follow from it, so that a token which was cut short or passed as text is
 * noticed. Neither needs the lock.
 */
void emu_seal(void *token, size_t token_bytes, const void *content, size_t content_bytes);
bool emu_unseal(const void *token, size_t token_bytes, void *content, size_t content_bytes);

/* Zeroed bookkeeping memory. Ends the process if the host has none. */
void *emu_new(size_t bytes);

#endif
