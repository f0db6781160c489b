/* How a test framework changes the settings of a running process. */
#ifndef EMU_CONTROL_H
#define EMU_CONTROL_H

/*
 * Copies the log to a file, replaces the faults and the waivers, and undoes what the earlier faults have left behind:
 * stalls and stopped devices. Null arguments bring back what the environment says. Returns null, or a complaint that
 * lasts until the thread's next call.
 */
const char *emu_configure(const char *log, const char *faults, const char *waivers);

#endif
