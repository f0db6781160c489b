package io.ccl4j.torch.device;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.internal.protocol.DeviceWork;
import io.ccl4j.internal.protocol.ForeignJob.Membership;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.torch.store.GroupStore;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Set;

/**
 * The calls of vLLM's PyNcclCommunicator and vllm-ascend's PyHcclCommunicator. There is one communicator, which is made at
 * once, and each operation is the vendor's call of that name.
 */
public final class VllmGroup extends VendorGroup {
    /** The first object that rank 0 broadcasts. */
    private static final String ID_KEY = "broadcast_from/0/0";

    private static final Set<ReduceOp> REDUCTIONS = Set.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX);
    private static final Set<DType> REDUCED = EnumSet.of(
            DType.INT8,
            DType.UINT8,
            DType.INT32,
            DType.INT64,
            DType.FLOAT16,
            DType.BFLOAT16,
            DType.FLOAT32,
            DType.FLOAT64);

    private final Vendor vendor;

    public VllmGroup(Vendor vendor, Membership members, GroupStore store) {
        super(vendor, members.rank(), members.size(), store);
        this.vendor = vendor;
    }

    @Override
    void writeId(int peer, byte[] id) throws IOException {
        String module = vendor == Vendor.NCCL
                ? "vllm.distributed.device_communicators.pynccl_wrapper"
                : "vllm_ascend.distributed.device_communicators.pyhccl_wrapper";
        store.keys().set(ID_KEY, Pickles.ofStructure(module, idClass(), id));
    }

    @Override
    byte[] readId(int peer) throws IOException {
        return Pickles.bytesOfStructure(store.keys().get(ID_KEY), idClass(), vendor.idBytes);
    }

    private String idClass() {
        return vendor == Vendor.NCCL ? "ncclUniqueId" : "hcclUniqueId";
    }

    @Override
    public boolean connectsAtOnce(CommunicatorFactory factory) {
        return true;
    }

    @Override
    public void warmUp(DeviceWork work) {
        barrier(work);
    }

    @Override
    public boolean usesPairs(CommunicatorFactory factory) {
        return false;
    }

    @Override
    public void checkBatch() {
        throw refusal("batch");
    }

    @Override
    public void check(Collective call) {
        if (call.kind() == Collective.Kind.BROADCAST) return;
        if (call.kind() != Collective.Kind.ALL_REDUCE) throw refusal(call.kind().method());
        if (!REDUCTIONS.contains(call.op()) || !REDUCED.contains(call.type())) {
            throw refusal(call.op().kind() + " of " + call.type());
        }
    }

    @Override
    public void enqueue(Collective call, Buffer out, Buffer in, DeviceWork work) {
        if (isEmpty(call, out, in)) return;
        if (call.kind() == Collective.Kind.BROADCAST) broadcast(call.root(), out, in, work);
        else work.communicator().allReduce(out, in, call.op(), work.launch());
    }

    private static IllegalArgumentException refusal(String operation) {
        return new IllegalArgumentException(operation
                + " is not supported with CCL4J_PROTOCOL=vllm, which has broadcast, allReduce, send and recv");
    }
}
