/* The faults that CCL4J_EMULATOR_FAULTS asks for. None of them is a violation. */
#ifndef EMU_INJECT_H
#define EMU_INJECT_H

#include "call.h"

/* What the vendor's call would typically return. */
typedef struct {
    int failure, no_memory, bad_setting, not_permitted;
} emu_codes;

/* What is in store for the work that a call queues. */
typedef struct {
    bool fails;
    int64_t stall;
    int64_t link_stall; /* before it sets up links, if it has to */
} emu_task_fate;

/* Comes before the body of a call, which runs only if this returns 0. It stalls without the lock. */
int emu_inject(int device, emu_codes codes);

/* Replaces the rules, and releases the calls that the earlier ones stall. Null stands for those of the environment. */
emu_status emu_set_faults(const char *list);

/* While this is set, the thread runs a function of the program's for a stream, and every call of its own fails. */
extern _Thread_local bool emu_in_host_function;

/* For the call that this thread is in. */
emu_task_fate emu_injected_fate(void);

#endif
