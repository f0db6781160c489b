/* A thread's group of calls, whose sends and receives start together at its end. */
#ifndef EMU_ASCEND_GROUP_H
#define EMU_ASCEND_GROUP_H

#include "state.h"

HcclResult ascend_start_group(void);
HcclResult ascend_end_group(void);
bool ascend_is_in_group(void);

/* Names what the end of this thread's outermost group must run. */
void ascend_launch_at_group_end(HcclResult (*launch)(void));

#endif
