/* The memory of other devices and processes. */
#include "support.h"

#define D2D ACL_MEMCPY_DEVICE_TO_DEVICE

TEST(peer_access_goes_one_way_and_serves_no_host_copy) {
    char *near = upload("aa", 2), host[2];
    int32_t can;
    OK(aclrtDeviceCanAccessPeer(&can, 1, 0));
    EQUAL(1, can);
    OK(aclrtSetDevice(1));
    char *far = upload("bb", 2);
    REFUSED(107000, aclrtMemcpy(far, 2, near, 1, D2D), "belongs to device 0");
    REFUSED(100000, aclrtDeviceEnablePeerAccess(1, 0), "its own peer");
    OK(aclrtDeviceEnablePeerAccess(0, 0));
    OK(aclrtMemcpy(far, 2, near, 1, D2D));
    CHECK(holds(far, "ab", 2));
    REFUSED(107000, aclrtMemcpy(host, 2, near, 2, ACL_MEMCPY_DEVICE_TO_HOST), "host copy");
    OK(aclrtDeviceDisablePeerAccess(0));
    REFUSED(107000, aclrtMemset(near, 2, 0, 2), "belongs to device 0");
    OK(aclrtDeviceEnablePeerAccess(0, 0));
    OK(aclrtSetDevice(0));
    REFUSED(107000, aclrtMemcpy(near, 2, far, 2, D2D), "belongs to device 1");
}

#if CANN_9
#define TWO_PROCESSES .ranks = 2, .processes_only = true

typedef struct {
    char *memory;
    char key[65];
} export_t;

/* Rank 0 exports four bytes. */
static export_t export_from_first(int rank, uint64_t flags) {
    export_t export = {0};
    if (rank == 0) {
        export.memory = upload("abcd", 4);
        OK(aclrtIpcMemGetExportKey(export.memory, 4, export.key, sizeof export.key, flags));
    }
    share(rank, export.key, sizeof export.key);
    return export;
}

TEST(an_export_needs_a_whole_key_and_the_start_of_an_allocation) {
    char *memory = device_memory(128), key[65];
    void *address;
    REFUSED(107000, aclrtIpcMemGetExportKey(memory, 128, key, 64, 0), "65 bytes");
    REFUSED(107000, aclrtIpcMemGetExportKey(memory + 64, 64, key, 65, 0), "not the start");
    REFUSED(107000, aclrtIpcMemGetExportKey(memory, 129, key, 65, 0), "overrun");
    OK(aclrtIpcMemGetExportKey(memory, 128, key, 65, 1));
    REFUSED(107000, aclrtIpcMemImportByKey(&address, key, 1), "its own export");
    key[63] = '\0';
    REFUSED(107000, aclrtIpcMemClose(key), "the key is not what");
    OK(aclrtFree(memory));
    VIOLATION("before its export is closed");
}

TEST(an_importer_needs_its_bare_id_listed_and_peer_access, TWO_PROCESSES) {
    export_t export = export_from_first(rank, 0);
    int32_t ids[2] = {getpid()};
    OK(aclrtDeviceGetBareTgid(&ids[1]));
    share(!rank, ids, sizeof ids);
    for (int i = 0; i < 2; i++) {
        if (rank == 0) OK(aclrtIpcMemSetImportPid(export.key, &ids[i], 1));
        barrier();
        if (rank == 1)
            REFUSED(107000, aclrtIpcMemImportByKey((void **)&export.memory, export.key, 0),
                    i == 0 ? "has not listed" : "peer access is off");
        barrier();
    }
    if (rank == 1) {
        OK(aclrtDeviceEnablePeerAccess(0, 0));
        OK(aclrtIpcMemImportByKey((void **)&export.memory, export.key, 0));
    }
    barrier();
}

TEST(memory_imported_from_another_device_is_the_same_but_takes_only_queued_copies, TWO_PROCESSES) {
    export_t export = export_from_first(rank, 1);
    if (rank == 1) {
        char *own = upload("..XY", 4), host[4];
        OK(aclrtIpcMemImportByKey((void **)&export.memory, export.key, 1));
        REFUSED(107000, aclrtMemcpy(host, 4, export.memory, 4, ACL_MEMCPY_DEVICE_TO_HOST), "imported from another");
        REFUSED(107000, aclrtMemcpy(own, 4, export.memory, 4, D2D), "imported from another");
        REFUSED(107000, aclrtFree(export.memory), "must be closed");
        OK(aclrtMemcpyAsync(own, 2, export.memory, 2, D2D, stream));
        OK(aclrtMemcpyAsync(export.memory + 2, 2, own + 2, 2, D2D, stream));
        ENDS_AS(own, char, 'a', 'b', 'X', 'Y');
        OK(aclrtIpcMemClose(export.key));
        REFUSED(107000, aclrtIpcMemClose(export.key), "not open");
    }
    barrier();
    if (rank == 0) {
        CHECK(holds(export.memory, "abXY", 4));
        OK(aclrtIpcMemClose(export.key));
        OK(aclrtFree(export.memory));
    }
    barrier();
    if (rank == 1) FAILS(507022, aclrtIpcMemImportByKey((void **)&export.memory, export.key, 1), "spent");
}

TEST(importers_on_the_same_device_copy_freely_and_must_close_first, TWO_PROCESSES) {
    OK(aclrtSetDevice(0));
    export_t export = export_from_first(rank, 1);
    if (rank == 1) {
        OK(aclrtIpcMemImportByKey((void **)&export.memory, export.key, 0));
        CHECK(holds(export.memory, "abcd", 4));
    }
    barrier();
    if (rank == 0) {
        OK(aclrtIpcMemClose(export.key));
        VIOLATION("while another process has it open");
    }
    barrier();
}
#endif
