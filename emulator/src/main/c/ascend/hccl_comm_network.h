/* The ports and the interface that HCCL would use. No socket is opened. */
#ifndef EMU_HCCL_NETWORK_H
#define EMU_HCCL_NETWORK_H

#include "state.h"

/* Fails if another program holds every port on which the root could listen. */
HcclResult hccl_take_root_port(const emu_device *device);

/* The same for the port on the NPU. */
HcclResult hccl_take_device_port(void);

/* Fails if the ranks met through a root info, are on several hosts, and were not told which interface to use. */
HcclResult hccl_reach_root(const emu_group *group);

#endif
