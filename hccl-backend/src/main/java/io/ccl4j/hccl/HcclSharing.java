package io.ccl4j.hccl;

import io.ccl4j.CclException;
import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.spi.Sharing;
import java.util.HashSet;
import java.util.Set;

/** Shares an NPU's memory through CANN's IPC keys, each of which only the processes on its list can open. */
final class HcclSharing implements Sharing {
    private final int device;
    private final Set<Integer> reached = new HashSet<>();

    HcclSharing(int device) {
        this.device = device;
    }

    /** The process id as the host knows it, which in a container is not the JVM's. */
    @Override
    public long importerId() {
        try (var _ = CannGate.enter()) {
            return Acl.deviceGetBareTgid();
        }
    }

    @Override
    public Export export(long address, long bytes) {
        try (var _ = CannGate.enter()) {
            return new Key(Acl.ipcMemGetExportKey(address, bytes, acl_h.ACL_RT_IPC_MEM_EXPORT_FLAG_DEFAULT()));
        }
    }

    @Override
    public Mapping open(byte[] key) {
        try (var _ = CannGate.enter()) {
            long address = Acl.ipcMemImportByKey(key, acl_h.ACL_RT_IPC_MEM_IMPORT_FLAG_ENABLE_PEER_ACCESS());
            return new Mapping(address, new Key(key)::close);
        }
    }

    @Override
    public synchronized void reach(int peer) {
        try (var _ = CannGate.enter()) {
            if (peer == device || reached.contains(peer)) return;
            if (!Acl.deviceCanAccessPeer(device, peer)) {
                throw new CclException("npu:" + device + " has no path to the memory of npu:" + peer);
            }
            Acl.deviceEnablePeerAccess(peer);
            reached.add(peer);
        }
    }

    /** The runtime's synchronous copies refuse memory that was imported from another NPU. */
    @Override
    public boolean needsStridedCopy() {
        return true;
    }

    private static final class Key implements Export {
        private final byte[] key;
        private final Set<Long> admitted = new HashSet<>();

        Key(byte[] key) {
            this.key = key;
        }

        /** Each list adds to the earlier ones, and may not be longer than 31. */
        @Override
        public synchronized byte[] admit(long importerId) {
            try (var _ = CannGate.enter()) {
                if (!admitted.contains(importerId)) Acl.ipcMemSetImportPid(key, Math.toIntExact(importerId));
                admitted.add(importerId);
                return key.clone();
            }
        }

        @Override
        public void close() {
            try (var _ = CannGate.enter()) {
                Acl.ipcMemClose(key);
            }
        }
    }
}
