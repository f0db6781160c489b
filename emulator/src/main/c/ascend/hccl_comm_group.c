/* Groups of calls, which are new in CANN 9. */
#include "state_group.h"

#if CANN_9
HcclResult HcclGroupStart(void) {
    emu_enter(__func__);
    return ASCEND_RUN(ascend_start_group());
}

HcclResult HcclGroupEnd(void) {
    emu_enter(__func__);
    return ASCEND_RUN(ascend_end_group());
}
#endif
