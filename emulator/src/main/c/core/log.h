/* The files that the emulator writes to. Nothing here needs the process-wide lock. */
#ifndef EMU_LOG_H
#define EMU_LOG_H

#include <stdbool.h>

typedef enum {
    EMU_TO_LOG = 1,      /* CCL4J_EMULATOR_LOG, and the copy */
    EMU_TO_FINDINGS = 2, /* CCL4J_EMULATOR_FINDINGS */
    EMU_TO_STDERR = 4
} emu_destination;

bool emu_logging(void);
bool emu_logs_polls(void);

/* The line ends with a newline. Each file gets it in one write, so that the lines of several processes never mix. */
void emu_log(unsigned destinations, const char *line);

/* Also writes the log to this file from now on, or stops that if the path is null. Returns false, with errno set. */
bool emu_copy_log(const char *path);

#endif
