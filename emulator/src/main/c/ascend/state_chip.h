/* What the emulated chip has and lacks. The profiles of one release differ in this alone. */
#ifndef EMU_ASCEND_CHIP_H
#define EMU_ASCEND_CHIP_H

#include "core/group.h"

typedef enum { ASCEND_910B, ASCEND_910A, ASCEND_310P } ascend_chip_t;

extern const ascend_chip_t ascend_chip;

const char *ascend_soc_name(void);

/* Each of these refuses with HCCL_E_NOT_SUPPORT what the chip cannot do in the HCCL call that this thread is in. */
int ascend_chip_check_members(const emu_group *group);
int ascend_chip_check_call(const emu_group *group);
int ascend_chip_check_type(int type);
int ascend_chip_check_reduction(int type, int op);

#endif
