/* CANN has a header of this name. The emulator declares its contents in another. */
#include <acl/acl_rt.h>
