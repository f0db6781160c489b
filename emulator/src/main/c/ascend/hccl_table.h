/* Rank tables of versions 1.0 and 1.2. */
#ifndef EMU_HCCL_TABLE_H
#define EMU_HCCL_TABLE_H

#include "state.h"

typedef struct {
    uint64_t digest; /* of the file's bytes */
    uint32_t size;
    emu_seat seats[EMU_MAX_RANKS];
} hccl_table;

HcclResult hccl_read_table(const char *path, hccl_table *table);

#endif
