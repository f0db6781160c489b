/* Device memory that other processes of the host map. An id names the export in all of them. */
#ifndef EMU_IPC_H
#define EMU_IPC_H

#include "memory.h"

typedef struct {
    bool listed_only;  /* only the processes given to emu_ipc_admit may import it */
    bool closed_first; /* it must be withdrawn before it is freed */
} emu_ipc_terms;

/* Exports the first bytes of an allocation. Doing so again gives the same id. */
emu_status emu_ipc_export(emu_device *device, const void *start, size_t bytes, emu_ipc_terms terms, uint64_t *id);
bool emu_ipc_is_exported(uint64_t id);
emu_status emu_ipc_admit(uint64_t id, int32_t process);

/* Ends an export. It is a violation if another process has it open. */
void emu_ipc_withdraw(uint64_t id);

typedef struct {
    emu_device *device;
    int32_t process;
    bool enables_peer_access;
} emu_importer;

/* Importing again gives the same address, and takes one more close. EMU_UNREACHABLE means that the export is gone. */
emu_status emu_ipc_import(uint64_t id, emu_importer importer, void **address);

/* Where the device has imported it, or null. */
void *emu_ipc_address(uint64_t id, const emu_device *device);

emu_status emu_ipc_close(const void *address);

#endif
