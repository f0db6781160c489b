package io.ccl4j.torch.device;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.internal.protocol.DeviceGroup;
import io.ccl4j.internal.protocol.DeviceWork;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator.Message;
import io.ccl4j.spi.Communicator.Parts;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Task;
import io.ccl4j.torch.store.GroupStore;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** What the groups on a device have in common. The defaults are PyTorch's. */
abstract class VendorGroup implements DeviceGroup {
    final int rank;
    final int size;
    final GroupStore store;
    private final Vendor vendor;

    VendorGroup(Vendor vendor, int rank, int size, GroupStore store) {
        this.vendor = vendor;
        this.rank = rank;
        this.size = size;
        this.store = store;
    }

    /** Writes a new communicator's id into the store. */
    void writeId(int peer, byte[] id) throws IOException {
        store.keys().set(idKey(peer), id);
    }

    byte[] readId(int peer) throws IOException {
        return store.keys().get(idKey(peer));
    }

    /** The 0 counts the communicators that the group has made. */
    private String idKey(int peer) {
        return peer == ALL ? "0" : Math.min(rank, peer) + ":" + Math.max(rank, peer);
    }

    @Override
    public final Task publishId(int peer, byte[] id) {
        return store.tasks().start(() -> writeId(peer, id), List::of);
    }

    @Override
    public final Task fetchId(int peer, Consumer<byte[]> action) {
        List<Integer> writer = List.of(peer == ALL ? 0 : peer);
        var id = new AtomicReference<>(new byte[0]);
        return store.tasks().start(() -> id.set(readId(peer)), () -> writer).thenRun(() -> {
            byte[] bytes = id.get();
            if (bytes == null || bytes.length != vendor.idBytes) {
                throw new CclException(
                        "the store's entry from rank " + writer.getFirst() + " is not the id of a communicator of "
                                + vendor + ", which has " + vendor.idBytes + " bytes",
                        writer,
                        null);
            }
            action.accept(bytes);
        });
    }

    @Override
    public final Task arrive() {
        return store.startBarrier();
    }

    @Override
    public final String advice() {
        return store.advice();
    }

    @Override
    public final void leave(CclException cause) {
        store.tasks().close();
    }

    @Override
    public Map<String, String> backendOptions() {
        return Map.of();
    }

    @Override
    public boolean connectsAtOnce(CommunicatorFactory factory) {
        return false;
    }

    @Override
    public void warmUp(DeviceWork work) {}

    @Override
    public boolean usesPairs(CommunicatorFactory factory) {
        return factory.usesPairs();
    }

    @Override
    public boolean movesStorage(Collective.Kind kind) {
        return false;
    }

    @Override
    public boolean batchMovesStorage(CommunicatorFactory factory) {
        return false;
    }

    @Override
    public void checkBatch() {}

    @Override
    public final void enqueue(Message message, DeviceWork work) {
        if (message.isSend()) work.communicator().send(message, work.launch());
        else work.communicator().recv(message, work.launch());
    }

    @Override
    public void enqueueBatch(List<Message> messages, DeviceWork work) {
        work.communicator().batch(messages, work.launch());
    }

    /** Every one of these libraries makes its barrier of an all-reduce of one float32. */
    static void barrier(DeviceWork work) {
        Buffer value = work.scratch(DType.FLOAT32, 1);
        work.driver().zero(value.address(), value.byteSize());
        work.communicator().allReduce(value, value, ReduceOp.SUM, work.launch());
    }

    final void broadcast(int root, Buffer out, Buffer in, DeviceWork work) {
        work.communicator().broadcast(work.asWireType(rank == root ? in : out), root, work.launch());
    }

    /** A rank that has nothing to send or to receive still takes part. */
    static void allToAll(Collective call, Buffer out, Buffer in, DeviceWork work) {
        work.communicator()
                .allToAll(
                        parts(work.asWireType(out), call.outCounts(), call.type()),
                        parts(work.asWireType(in), call.inCounts(), call.type()),
                        work.launch());
    }

    /** Parts that follow one another. The counts are in elements of {@code counted}, which the buffer's type divides. */
    static Parts parts(Buffer buffer, long[] counts, DType counted) {
        long[] scaled = new long[counts.length];
        long[] offsets = new long[counts.length];
        for (int i = 0; i < counts.length; i++) {
            scaled[i] = counts[i] * (counted.byteSize() / buffer.type().byteSize());
            if (i > 0) offsets[i] = offsets[i - 1] + scaled[i - 1];
        }
        return new Parts(buffer, scaled, offsets);
    }

    static Buffer part(Parts parts, int index) {
        return parts.buffer().slice(parts.offsets()[index], parts.counts()[index]);
    }

    /** Whether the parts of a list are not all of one shape, which PyTorch takes another way for. */
    static boolean isUneven(Collective call) {
        return call.form() == Collective.Form.UNEVEN_LIST;
    }

    /** Whether no rank has anything to move. The vendors then return at once. */
    static boolean isEmpty(Collective call, Buffer out, Buffer in) {
        return out.count() == 0 && in.count() == 0 && call.kind() != Collective.Kind.ALL_TO_ALL;
    }
}
