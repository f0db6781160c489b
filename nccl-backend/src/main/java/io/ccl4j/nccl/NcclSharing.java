package io.ccl4j.nccl;

import io.ccl4j.CclException;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.spi.Sharing;

/** Shares a GPU's memory through CUDA's IPC handles, which any process that learns one can open. */
record NcclSharing(int ordinal) implements Sharing {
    @Override
    public long importerId() {
        return ProcessHandle.current().pid();
    }

    @Override
    public Export export(long address, long bytes) {
        byte[] handle = Cuda.ipcGetMemHandle(address);
        return new Export() {
            @Override
            public byte[] admit(long importerId) {
                return handle.clone();
            }

            // A handle ends with its allocation.
            @Override
            public void close() {}
        };
    }

    @Override
    public Mapping open(byte[] key) {
        long address = Cuda.ipcOpenMemHandle(key, cuda_h.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS());
        return new Mapping(address, () -> Cuda.ipcCloseMemHandle(address));
    }

    @Override
    public void reach(int peerOrdinal) {
        if (peerOrdinal == ordinal) return;
        int peer = Cuda.deviceGet(peerOrdinal);
        if (!Cuda.deviceCanAccessPeer(Cuda.deviceGet(ordinal), peer)) {
            throw new CclException("cuda:" + ordinal + " has no path to the memory of cuda:" + peerOrdinal
                    + "; see nvidia-smi topo -p2p r");
        }
        Cuda.ctxEnablePeerAccess(Cuda.devicePrimaryCtxRetain(peer));
    }

    @Override
    public boolean needsStridedCopy() {
        return false;
    }
}
