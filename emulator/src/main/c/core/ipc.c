/*
 * An export moves an allocation into a file, behind a header. Each importer holds a read lock on that file, which goes
 * with its process, and so the exporter can tell whether the memory is still open anywhere.
 */
#include "ipc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "block.h"
#include "ticket.h"

#define HEADER_BYTES ((size_t)64 << 10) /* a whole number of pages on every host */

typedef struct {
    size_t bytes;
    int physical;
    bool listed_only;
    size_t admitted_count;
    int32_t admitted[2 * EMU_MAX_RANKS];
} header;

/* An export or an import of this process. */
typedef struct share {
    uint64_t id;
    emu_block *block;
    int file;
    int opens;
    bool closed_first;
    struct share *next;
} share;

static share *exports, *imports;

static emu_ticket ticket_of(uint64_t id) { return (emu_ticket){id, EMU_NEVER}; }

static share *of_block(share *list, const emu_block *block) {
    while (list && list->block != block) list = list->next;
    return list;
}

static share *with_id(share *list, uint64_t id, const emu_device *device) {
    while (list && (list->id != id || (device && list->block->device != device))) list = list->next;
    return list;
}

static void remember(share **list, share added) {
    added.next = *list;
    *list = memcpy(emu_new(sizeof added), &added, sizeof added);
}

static void forget(share **list, share *gone) {
    while (*list != gone) list = &(*list)->next;
    *list = gone->next;
    free(gone);
}

static emu_status unusable(void) { return emu_fail(EMU_NO_MEMORY, "the emulator cannot share the memory: %m"); }

static emu_status read_header(int file, header *head) {
    return pread(file, head, sizeof *head, 0) == sizeof *head ? EMU_OK : unusable();
}

static emu_status write_header(int file, const header *head) {
    return pwrite(file, head, sizeof *head, 0) == sizeof *head ? EMU_OK : unusable();
}

/* Queued work keeps its pointers, since the file takes the very place of the block's own bytes. */
static emu_status map_over(emu_block *block, int file) {
    void *data = mmap(block->data, block->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, HEADER_BYTES);
    return data == MAP_FAILED ? unusable() : EMU_OK;
}

/* Exporting */

static void end_export(share *export, const char *how) {
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(export->file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        emu_violation(EMU_RULE_EXPORT_ORDER, "%p is %s while another process has it open",
                      (void *)export->block->address, how);
    else if (export->closed_first)
        emu_violation(EMU_RULE_EXPORT_ORDER, "%p is freed before its export is closed", (void *)export->block->address);
    emu_ticket_void(ticket_of(export->id));
    export->block->before_free = NULL;
    forget(&exports, export);
}

static void end_by_free(emu_block *block) { end_export(of_block(exports, block), "freed"); }

void emu_ipc_withdraw(uint64_t id) {
    share *export = with_id(exports, id, NULL);
    export->closed_first = false;
    end_export(export, "withdrawn");
}

static emu_status move_into(int file, emu_block *block, const header *head) {
    TRY(emu_file_reserve(file, 0, HEADER_BYTES + block->bytes));
    TRY(write_header(file, head));
    emu_block_touch(block, 0, block->bytes);
    for (size_t done = 0; done < block->bytes;) {
        ssize_t written = pwrite(file, block->data + done, block->bytes - done, (off_t)(HEADER_BYTES + done));
        if (written <= 0) return unusable();
        done += (size_t)written;
    }
    return map_over(block, file);
}

static emu_status find_own(emu_device *device, const void *start, size_t bytes, emu_block **block) {
    *block = emu_block_find(start);
    if (*block && (*block)->address == (uintptr_t)start && (*block)->device == device && !(*block)->imported)
        return emu_check_range(device, start, bytes);
    return emu_refuse(EMU_BAD_ADDRESS, "%p is not the start of an allocation that this device has made", start);
}

emu_status emu_ipc_export(emu_device *device, const void *start, size_t bytes, emu_ipc_terms terms, uint64_t *id) {
    emu_block *block;
    for (;; emu_pause(EMU_MILLISECOND)) {
        TRY(find_own(device, start, bytes, &block));
        /* What a running task writes during the move would be lost. */
        if (block->before_free || block->busy_writers == 0) break;
    }
    const share *earlier = of_block(exports, block);
    if (earlier) {
        header head;
        TRY(read_header(earlier->file, &head));
        if (head.bytes != bytes || head.listed_only != terms.listed_only)
            return emu_refuse(EMU_INVALID, "%p is already exported, with another size or other flags", start);
        *id = earlier->id;
        return EMU_OK;
    }
    emu_ticket ticket;
    int file;
    TRY(emu_ticket_create(&ticket, EMU_NEVER, HEADER_BYTES + block->bytes, &file));
    emu_status status = move_into(file, block, &(header){bytes, device->physical, .listed_only = terms.listed_only});
    if (status) {
        emu_ticket_void(ticket);
        return status;
    }
    remember(&exports, (share){ticket.id, block, file, .closed_first = terms.closed_first});
    block->before_free = end_by_free;
    *id = ticket.id;
    return EMU_OK;
}

bool emu_ipc_is_exported(uint64_t id) { return with_id(exports, id, NULL); }

static bool admits(const header *head, int32_t process) {
    for (size_t i = 0; i < head->admitted_count; i++)
        if (head->admitted[i] == process) return true;
    return !head->listed_only;
}

emu_status emu_ipc_admit(uint64_t id, int32_t process) {
    const share *export = with_id(exports, id, NULL);
    if (!export) return emu_refuse(EMU_INVALID, "this process has no such export");
    header head;
    TRY(read_header(export->file, &head));
    if (admits(&head, process)) return EMU_OK;
    if (head.admitted_count == EMU_LENGTH(head.admitted)) return emu_fail(EMU_NO_MEMORY, "its list of ids is full");
    head.admitted[head.admitted_count++] = process;
    return write_header(export->file, &head);
}

/* Importing */

static bool reaches(const emu_device *device, int physical) {
    for (int i = 0; i < emu_settings.device_count; i++)
        if (emu_devices[i].physical == physical) return &emu_devices[i] == device || device->peers & emu_bit(i);
    return false;
}

static emu_status map_in(int file, emu_importer importer, emu_block **block) {
    header head;
    TRY(read_header(file, &head));
    if (!admits(&head, importer.process))
        return emu_refuse(EMU_INVALID, "the exporter has not listed this process, whose id is %d", importer.process);
    if (!importer.enables_peer_access && !reaches(importer.device, head.physical))
        return emu_refuse(EMU_INVALID, "the memory is on physical device %d, and peer access is off", head.physical);
    if (fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) != 0) return unusable();
    if (!(*block = emu_block_add(importer.device, head.bytes))) return unusable();
    (*block)->imported = true;
    (*block)->foreign = head.physical != importer.device->physical;
    emu_status status = map_over(*block, file);
    if (status) emu_block_remove(*block);
    return status;
}

emu_status emu_ipc_import(uint64_t id, emu_importer importer, void **address) {
    if (emu_ipc_is_exported(id)) return emu_refuse(EMU_INVALID, "a process cannot open its own export");
    int file;
    TRY(emu_ticket_open(ticket_of(id), &file));
    share *earlier = with_id(imports, id, importer.device);
    emu_block *block = earlier ? earlier->block : NULL;
    emu_status status = earlier ? EMU_OK : map_in(file, importer, &block);
    if (status || earlier) close(file);
    TRY(status);
    if (earlier) earlier->opens++;
    else remember(&imports, (share){id, block, file, .opens = 1});
    *address = (void *)block->address;
    return EMU_OK;
}

void *emu_ipc_address(uint64_t id, const emu_device *device) {
    const share *import = with_id(imports, id, device);
    return import ? (void *)import->block->address : NULL;
}

emu_status emu_ipc_close(const void *address) {
    share *import = of_block(imports, emu_block_find(address));
    if (!import || import->block->address != (uintptr_t)address)
        return emu_refuse(EMU_BAD_ADDRESS, "%p is not the start of open, imported memory", address);
    if (--import->opens > 0) return EMU_OK;
    emu_block_remove(import->block);
    /* A mapping or a child process would keep the lock beyond the close. */
    fcntl(import->file, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(import->file);
    forget(&imports, import);
    return EMU_OK;
}
