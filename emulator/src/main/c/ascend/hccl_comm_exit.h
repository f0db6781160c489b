/* What HCCL's static destructors do as the process exits. */
#ifndef EMU_HCCL_EXIT_H
#define EMU_HCCL_EXIT_H

#include "state.h"

/* They join the server thread of each root info, which ends only when all ranks have come or its time is up. */
void hccl_await_at_exit(emu_ticket root);

#endif
