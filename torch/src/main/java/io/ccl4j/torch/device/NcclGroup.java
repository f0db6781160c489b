package io.ccl4j.torch.device;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.internal.protocol.DeviceWork;
import io.ccl4j.internal.protocol.ForeignJob.Membership;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Communicator.Message;
import io.ccl4j.spi.Communicator.Parts;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.torch.store.GroupStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** The calls of PyTorch's ProcessGroupNCCL. */
public final class NcclGroup extends VendorGroup {
    private static final String RANKS_PER_ROOT = "TORCH_NCCL_RANKS_PER_ROOT";
    private static final int USUAL_RANKS_PER_ROOT = 128;

    private static final Set<DType> REDUCED = EnumSet.of(
            DType.BOOL,
            DType.INT8,
            DType.UINT8,
            DType.INT32,
            DType.INT64,
            DType.FLOAT16,
            DType.BFLOAT16,
            DType.FLOAT32,
            DType.FLOAT64);

    private final int ranksPerRoot;

    public NcclGroup(Membership members, GroupStore store) {
        super(Vendor.NCCL, members.rank(), members.size(), store);
        ranksPerRoot = members.settings()
                .get(RANKS_PER_ROOT)
                .filter(text -> text.matches("\\d{1,9}"))
                .map(Integer::valueOf)
                .orElse(USUAL_RANKS_PER_ROOT);
    }

    /** A job that gives {@code init_process_group} a device has no pairs, and makes its communicator there. */
    @Override
    public boolean connectsAtOnce(CommunicatorFactory vendor) {
        return !vendor.usesPairs();
    }

    @Override
    void writeId(int peer, byte[] id) throws IOException {
        if (peer == ALL && size > ranksPerRoot) throw new CclException(severalRoots());
        super.writeId(peer, id);
    }

    @Override
    byte[] readId(int peer) throws IOException {
        if (peer == ALL && size > ranksPerRoot) throw new CclException(severalRoots());
        return super.readId(peer);
    }

    @Override
    public void checkBatch() {
        if (size > ranksPerRoot) throw new IllegalArgumentException(severalRoots());
    }

    private String severalRoots() {
        return "PyTorch makes the communicator of a group of over " + ranksPerRoot + " ranks from several ids, which is"
                + " not supported; set " + RANKS_PER_ROOT + "=" + size + " on every rank";
    }

    @Override
    public void check(Collective call) {
        checkBatch();
        if (call.kind() == Collective.Kind.ALL_REDUCE && call.form() != Collective.Form.TENSOR) {
            throw new IllegalArgumentException(
                    "the allReduce of a list is not supported beside PyTorch's NCCL; reduce each tensor on its own");
        }
        if (!call.kind().reduces()) return;
        DType type = Collective.realPart(call.type());
        boolean isKnown = switch (call.op().kind()) {
            case SUM, PRODUCT, MIN, MAX, AVG -> true;
            case PREMUL_SUM -> type.isFloatingPoint();
            case BAND, BOR, BXOR -> false;
        };
        if (!isKnown || !REDUCED.contains(type)) {
            throw new IllegalArgumentException(
                    "PyTorch's NCCL has no " + call.op().kind() + " of " + call.type());
        }
    }

    @Override
    public void enqueue(Collective call, Buffer out, Buffer in, DeviceWork work) {
        if (call.kind() != Collective.Kind.BARRIER && isEmpty(call, out, in)) return;
        switch (call.kind()) {
            case BARRIER -> barrier(work);
            case BROADCAST -> broadcast(call.root(), out, in, work);
            case ALL_REDUCE, REDUCE, REDUCE_SCATTER -> reduce(call, work.asWireType(out), work.asWireType(in), work);
            case ALL_GATHER -> allGather(call, work.asWireType(out), work.asWireType(in), work);
            case GATHER, SCATTER -> withRoot(call, work.asWireType(out), work.asWireType(in), work);
            case ALL_TO_ALL -> allToAll(call, out, in, work);
        }
    }

    /** Bools travel as bytes, whose greatest is their "or". NCCL writes no result off the root. */
    private void reduce(Collective call, Buffer out, Buffer in, DeviceWork work) {
        ReduceOp op = call.type() == DType.BOOL && call.op().equals(ReduceOp.SUM) ? ReduceOp.MAX : call.op();
        Communicator nccl = work.communicator();
        if (call.kind() == Collective.Kind.ALL_REDUCE) nccl.allReduce(in, in, op, work.launch());
        else if (call.kind() == Collective.Kind.REDUCE) nccl.reduce(in, in, op, call.root(), work.launch());
        else if (isUneven(call)) nccl.reduceScatter(out, parts(in, call.inCounts(), call.type()), op, work.launch());
        else nccl.reduceScatter(out, in, op, work.launch());
    }

    private static void allGather(Collective call, Buffer out, Buffer in, DeviceWork work) {
        if (isUneven(call)) work.communicator().allGather(parts(out, call.outCounts(), call.type()), in, work.launch());
        else work.communicator().allGather(out, in, work.launch());
    }

    /** One group of messages between the root and each other rank. The root copies its own part. */
    private void withRoot(Collective call, Buffer out, Buffer in, DeviceWork work) {
        Parts outParts = parts(out, call.outCounts(), call.type());
        Parts inParts = parts(in, call.inCounts(), call.type());
        work.copy(part(outParts, rank), part(inParts, rank));
        List<Message> messages = new ArrayList<>();
        for (int peer = 0; peer < size; peer++) {
            if (peer == rank) continue;
            if (inParts.counts()[peer] > 0) messages.add(new Message(true, part(inParts, peer), peer));
            if (outParts.counts()[peer] > 0) messages.add(new Message(false, part(outParts, peer), peer));
        }
        if (!messages.isEmpty()) work.communicator().batch(messages, work.launch());
    }
}
