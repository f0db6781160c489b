/* Streams: queues of tasks that a thread of their own runs, in order and late. */
#ifndef EMU_STREAM_H
#define EMU_STREAM_H

#include <stdatomic.h>

#include "inject.h"
#include "memory.h"

typedef struct emu_stream emu_stream;
typedef struct emu_task emu_task;

/* A place in a stream's queue, which is what a recorded event is. A zeroed mark counts as reached. */
typedef struct {
    emu_stream *stream;
    uint64_t task;
} emu_mark;

/* A signal that the program has yet to queue. A zeroed one is no signal. */
typedef struct {
    const void *source;
    uint64_t number;
} emu_signal;

/* The first member of each kind of task. */
struct emu_task {
    emu_status (*run)(emu_task *task); /* called without the lock; may be null */
    void (*dispose)(emu_task *task);   /* lets go of what the kind holds; may be null */
    /* Of a task with peers: `link` comes once before it is queued, and blocks without the lock unless `is_linked`. */
    emu_status (*link)(emu_task *task, int64_t timeout);
    bool (*is_linked)(const emu_task *task);
    /* Called with the lock once a queued task has ended in any way, and decides its status. May block, or be null. */
    emu_status (*settle)(emu_task *task, emu_status status);
    void *owner; /* for `settle` */
    const char *function;
    emu_span *spans; /* all the memory that the task touches */
    size_t span_count;
    emu_mark after;
    emu_signal awaited; /* until it is given, and sets `after` */
    uint64_t number;
    int64_t due;
    emu_task_fate fate; /* that of the call which made it */
    atomic_bool cancelled;
    emu_task *next;
};

struct emu_stream {
    emu_device *device;
    const void *owner; /* the context that it was made in */
    void *handle;
    bool failure_mode_set;
    bool capturing;     /* it records a graph, and runs nothing */
    bool is_default;    /* a null handle stands for it */
    bool joins_default; /* it takes turns with its context's default stream */
    int launches;       /* calls that have returned, but whose work may not be in the queue yet */

    /* The rest belongs to stream.c. */
    emu_task *first, *last; /* the running task stays first until it has ended */
    uint64_t submitted, ran, retired;
    emu_fault fault;
    bool closed, has_thread;
    int holders;
    pthread_cond_t work;
    uint64_t search, searched_up_to;
    emu_stream *next;
};

emu_stream *emu_stream_open(emu_device *device, const void *owner);

/* Closes the handle, and drops whatever is still queued. */
void emu_stream_close(emu_stream *stream);

/* Closes the handle, and lets the queued work run. */
void emu_stream_abandon(emu_stream *stream);

/* Walks over all streams, closed ones too. Null stands before the first and after the last. */
emu_stream *emu_stream_after(const emu_stream *stream);

/* Ends the delays and injected stalls of the tasks with this owner. */
void emu_tasks_hasten(const void *owner);

/* Ends all injected stalls of tasks, and lets the devices that a failure has stopped take work again. */
void emu_streams_revive(void);

/* Closes the owner's streams on the device, or all of them if it is null. Dropping queued work is a violation. */
void emu_streams_close(emu_device *device, const void *owner);

/* Drops the work of the device's streams, now and later. Blocks, without the lock, until none of it runs. */
void emu_device_stop(emu_device *device);

/* Lets the device take work again. What was dropped then counts as done, and every failure is forgotten. */
void emu_device_restart(emu_device *device);

/* Closes the device's streams and forgets its failure. */
void emu_device_reset(emu_device *device);

bool emu_stream_idle(const emu_stream *stream);

/* Waits for the work queued so far, and hands over the first failure. EMU_PENDING means that the deadline passed. */
emu_status emu_stream_await(emu_stream *stream, int64_t deadline);

/* The same for each of the owner's streams, without a deadline. */
emu_status emu_streams_await(const void *owner);

/* Whether work submitted to the stream now is certain to run after the mark. */
bool emu_stream_follows(emu_stream *stream, emu_mark mark);

/* Holds up the stream until the mark is reached. */
void emu_stream_wait_for(emu_stream *stream, emu_mark mark);

/* Holds up the stream until the signal is given, and then until its mark is reached. */
void emu_stream_wait_for_signal(emu_stream *stream, emu_signal signal);

/* Whether work submitted to the stream now would run only after the signal, which is yet to be given. */
bool emu_stream_needs_signal(emu_stream *stream, emu_signal signal);

/* Tells the waits for the signal what they wait for. Returns whether there were any. */
bool emu_signal_give(emu_signal signal, emu_mark mark);

/* The same for an order that the vendor keeps by itself: it takes no time, and no fault strikes it. */
void emu_stream_follow(emu_stream *stream, emu_mark mark);

/* Has the stream's thread call the function, which holds up the stream until it returns. */
void emu_stream_call(emu_stream *stream, void (*function)(void *), void *argument);

/* Queues an empty task and moves the mark to it. */
void emu_stream_record(emu_stream *stream, emu_mark *mark);

/* Moves the mark to the stream's latest task, or clears it if the stream is null. A mark keeps its stream alive. */
void emu_mark_set(emu_mark *mark, emu_stream *stream);

/* The stream's latest task, for use at once: this mark holds nothing. */
static inline emu_mark emu_stream_end(emu_stream *stream) { return (emu_mark){stream, stream->submitted}; }

bool emu_mark_reached(emu_mark mark);
bool emu_mark_queued(emu_mark mark);

/* Like emu_stream_await, but leaves the failure with the stream. */
emu_status emu_mark_await(emu_mark mark, int64_t deadline);

/* A zeroed task of `bytes`, which begins with an emu_task. */
void *emu_task_new(size_t bytes, size_t span_count, emu_status (*run)(emu_task *));
void emu_task_discard(emu_task *task);

/* Fails if the task was cancelled or its memory was freed. Needs no lock. */
emu_status emu_task_check(const emu_task *task);

bool emu_tasks_collide(const emu_task *a, const emu_task *b);

/* A violation if the task, on that stream or on the host, shares memory with queued work that it does not follow. */
void emu_report_race(emu_stream *stream, const emu_task *task);

/* Takes the task over, and queues it; with a null stream, runs it now on this thread, behind no queued work. */
void emu_submit(emu_stream *stream, emu_task *task);

#endif
