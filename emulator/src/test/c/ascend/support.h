/* Shorthands that fail the test if a call does. */
#ifndef EMU_ASCEND_SUPPORT_H
#define EMU_ASCEND_SUPPORT_H

#include "../harness.h"
#include "ascend/cann.h"

extern _Thread_local aclrtStream stream;

/* It is in process_test.c, which not every profile runs. */
__attribute__((weak)) int fault_under_own_handler(void);

HcclRootInfo share_root_info(int rank);

aclrtStream new_stream(void);
aclrtEvent new_event(void);
aclrtEvent record(aclrtStream on);
bool is_complete(aclrtEvent event);
char *device_memory(size_t bytes);
char *pinned_memory(size_t bytes);
size_t free_device_bytes(void);

HcclCommConfig config_with_buffer(uint32_t mebibytes);
HcclComm join(int size, int rank);
HcclResult send_bytes(void *buffer, size_t bytes, int to, HcclComm comm);
HcclResult receive_bytes(void *buffer, size_t bytes, int from, HcclComm comm);
HcclSendRecvItem item(HcclSendRecvType kind, void *buffer, size_t bytes, int peer);

/* Makes the link from one rank to another, so that later sends that way only enqueue. Both call it. */
void warm_up(HcclComm comm, int rank, int from, int to);

#endif
