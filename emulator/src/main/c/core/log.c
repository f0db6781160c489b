#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLOSED (-1)

static pthread_once_t opened = PTHREAD_ONCE_INIT;
static int log_file = CLOSED, findings_file = CLOSED;
static bool logs_polls;

/* The lock keeps the copy open while a line is written to it. */
static pthread_mutex_t copy_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int copy_file = CLOSED;

static int open_to_append(const char *path) { return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666); }

static int open_named_by(const char *variable) {
    const char *path = getenv(variable);
    if (!path || !*path) return CLOSED;
    int file = open_to_append(path);
    if (file == CLOSED) fprintf(stderr, "ccl4j-emulator: cannot open %s=%s: %m\n", variable, path);
    return file;
}

static void open_files(void) {
    logs_polls = strcmp(getenv("CCL4J_EMULATOR_LOG_POLLS") ?: "", "1") == 0;
    log_file = open_named_by("CCL4J_EMULATOR_LOG");
    findings_file = open_named_by("CCL4J_EMULATOR_FINDINGS");
}

bool emu_logging(void) {
    pthread_once(&opened, open_files);
    return log_file != CLOSED || copy_file != CLOSED;
}

bool emu_logs_polls(void) { return emu_logging() && logs_polls; }

static void append(int file, const char *line) {
    while (file != CLOSED && write(file, line, strlen(line)) < 0 && errno == EINTR) continue;
}

void emu_log(unsigned destinations, const char *line) {
    if (emu_logging() && destinations & EMU_TO_LOG) {
        append(log_file, line);
        pthread_mutex_lock(&copy_lock);
        append(copy_file, line);
        pthread_mutex_unlock(&copy_lock);
    }
    if (destinations & EMU_TO_FINDINGS) append(findings_file, line);
    if (destinations & EMU_TO_STDERR) append(STDERR_FILENO, line);
}

bool emu_copy_log(const char *path) {
    int file = path ? open_to_append(path) : CLOSED;
    if (path && file == CLOSED) return false;
    pthread_mutex_lock(&copy_lock);
    if (copy_file != CLOSED) close(copy_file);
    copy_file = file;
    pthread_mutex_unlock(&copy_lock);
    return true;
}
