/* CANN has a header of this name. The emulator declares its contents in another. */
#include <hccl/hccl.h>
