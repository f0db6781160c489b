package io.ccl4j.torch.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.internal.protocol.DeviceWork;
import io.ccl4j.internal.protocol.ForeignJob.Membership;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator.Message;
import io.ccl4j.spi.Communicator.Parts;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Primitive;
import io.ccl4j.spi.Settings;
import io.ccl4j.torch.store.GroupStore;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The calls of torch_npu's ProcessGroupHCCL. */
public final class HcclGroup extends VendorGroup {
    /** torch_npu pads each part of a list's all-gather to a multiple of this. */
    private static final int ALIGNMENT = 512;

    /** The most that the pickled shape of one tensor of a gather may take. */
    private static final int LONGEST_SHAPE = 1 << 16;

    private static final String PAIR_SIZE = "P2P_HCCL_BUFFSIZE";

    private final boolean mayGroupBatches;
    private final String pairSize;

    public HcclGroup(Membership members, GroupStore store) {
        super(Vendor.HCCL, members.rank(), members.size(), store);
        mayGroupBatches = mayGroupBatches(members.settings());
        pairSize = members.settings().get(PAIR_SIZE).orElse("20");
    }

    /** From release 26.0.0 on, torch_npu makes a batch of grouped sends and receives where CANN has them. */
    public static boolean mayGroupBatches(Settings settings) {
        String text = settings.get(Protocol.NPU_BATCH).orElse("auto");
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "auto" -> true;
            case "list" -> false;
            default ->
                throw new IllegalArgumentException(
                        Protocol.NPU_BATCH + " must be auto or list, but is \"" + text + "\"");
        };
    }

    /** HCCL compares the name as part of every operation. Unlike ccl4j, torch_npu has pairs by default on every chip. */
    @Override
    public Map<String, String> backendOptions() {
        return Map.of("HCCL_COMM_NAME", "group_name_" + store.name(), PAIR_SIZE, pairSize);
    }

    /** The readers wait for the version, and only warn if it differs from theirs. */
    @Override
    void writeId(int peer, byte[] id) throws IOException {
        super.writeId(peer, id);
        store.keys().set("version_key", "ccl4j".getBytes(UTF_8));
    }

    @Override
    public boolean movesStorage(Collective.Kind kind) {
        return kind == Collective.Kind.BROADCAST
                || kind == Collective.Kind.ALL_REDUCE
                || kind == Collective.Kind.REDUCE;
    }

    @Override
    public boolean batchMovesStorage(CommunicatorFactory vendor) {
        return !groupsBatches(vendor);
    }

    private boolean groupsBatches(CommunicatorFactory vendor) {
        return mayGroupBatches && vendor.has(Primitive.GROUPED_MESSAGES);
    }

    @Override
    public void enqueueBatch(List<Message> messages, DeviceWork work) {
        if (groupsBatches(work.vendor())) work.communicator().grouped(messages, work.launch());
        else super.enqueueBatch(messages, work);
    }

    @Override
    public void check(Collective call) {
        if (call.kind().reduces()) HcclReductions.check(call);
        boolean hasRoot = call.kind() == Collective.Kind.GATHER || call.kind() == Collective.Kind.SCATTER;
        if (hasRoot && isUneven(call)) {
            throw new IllegalArgumentException("beside torch_npu, the parts of a gather or a scatter need one shape");
        }
    }

    @Override
    public void enqueue(Collective call, Buffer out, Buffer in, DeviceWork work) {
        boolean movesAnyway = call.kind() == Collective.Kind.BARRIER || call.kind() == Collective.Kind.GATHER;
        if (!movesAnyway && isEmpty(call, out, in)) return;
        switch (call.kind()) {
            case BARRIER -> barrier(work);
            case BROADCAST -> broadcast(call.root(), out, in, work);
            case ALL_REDUCE, REDUCE, REDUCE_SCATTER -> new HcclReductions(call, rank, size, work).enqueue(out, in);
            case ALL_GATHER -> allGather(call, work.asWireType(out), work.asWireType(in), work);
            case GATHER -> gather(call, out, in, work);
            case SCATTER -> {
                require(Primitive.SCATTER, "HcclScatter", work);
                work.communicator().scatter(work.asWireType(out), work.asWireType(in), call.root(), work.launch());
            }
            case ALL_TO_ALL -> exchange(call, out, in, work);
        }
    }

    private static void exchange(Collective call, Buffer out, Buffer in, DeviceWork work) {
        if (call.form() != Collective.Form.TENSOR) {
            allToAll(call, out, in, work);
        } else if (in.count() > 0) {
            require(Primitive.EVEN_ALL_TO_ALL, "HcclAlltoAll", work);
            work.communicator().allToAll(work.asWireType(out), work.asWireType(in), work.launch());
        }
    }

    private void allGather(Collective call, Buffer out, Buffer in, DeviceWork work) {
        if (call.form() == Collective.Form.TENSOR) {
            work.communicator().allGather(out, in, work.launch());
        } else if (!isUneven(call)) {
            allGatherPadded(out, in, work);
        } else {
            allGatherUneven(parts(out, call.outCounts(), call.type()), in, work);
        }
    }

    /** An empty {@code out} discards the result. */
    private void allGatherPadded(Buffer out, Buffer in, DeviceWork work) {
        long padded =
                Math.ceilDiv(in.byteSize(), ALIGNMENT) * ALIGNMENT / in.type().byteSize();
        if (padded == in.count() && out.count() > 0) {
            work.communicator().allGather(out, in, work.launch());
            return;
        }
        Buffer own = work.scratch(in.type(), padded);
        Buffer all = work.scratch(in.type(), padded * size);
        // The padding travels, and must not give away what this memory held before.
        Buffer padding = own.slice(in.count(), padded - in.count());
        if (padding.count() > 0) work.driver().zero(padding.address(), padding.byteSize());
        work.copy(own.slice(0, in.count()), in);
        work.communicator().allGather(all, own, work.launch());
        for (int part = 0; part < size && out.count() > 0; part++) {
            work.copy(out.slice(part * in.count(), in.count()), all.slice(part * padded, in.count()));
        }
    }

    private void allGatherUneven(Parts out, Buffer in, DeviceWork work) {
        if (work.vendor().has(Primitive.UNEVEN_ALL_GATHER)
                && Arrays.stream(out.counts()).allMatch(count -> count > 0)) {
            work.communicator().allGather(out, in, work.launch());
            return;
        }
        work.copy(part(out, rank), in);
        for (int root = 0; root < size; root++) {
            if (out.counts()[root] > 0) work.communicator().broadcast(part(out, root), root, work.launch());
        }
    }

    /**
     * The root broadcasts the shapes as a list of objects, which is their lengths and then their pickles, and all the ranks
     * all-gather. This rank takes every part to be as large as its own, and so need not read the pickles.
     */
    private void gather(Collective call, Buffer out, Buffer in, DeviceWork work) {
        int root = call.root();
        byte[] shape = Pickles.ofShape(in.count());
        Buffer lengths = work.scratch(DType.INT64, size);
        if (rank == root) {
            long[] values = new long[size];
            Arrays.fill(values, shape.length);
            upload(lengths, MemorySegment.ofArray(values), work);
        }
        broadcast(root, lengths, lengths, work);
        Buffer pickles = work.scratch(DType.UINT8, totalLength(work.download(lengths), root));
        for (int part = 0; part < size && rank == root; part++) {
            upload(pickles.slice((long) part * shape.length, shape.length), MemorySegment.ofArray(shape), work);
        }
        broadcast(root, pickles, pickles, work);
        if (in.count() > 0) allGatherPadded(work.asWireType(out), work.asWireType(in), work);
    }

    private static long totalLength(MemorySegment lengths, int root) {
        long[] each = lengths.toArray(ValueLayout.JAVA_LONG);
        if (Arrays.stream(each).allMatch(length -> length > 0 && length <= LONGEST_SHAPE)) {
            return Arrays.stream(each).sum();
        }
        throw new CclException("rank " + root + " has not begun a gather with its shapes", List.of(root), null);
    }

    private static void upload(Buffer to, MemorySegment values, DeviceWork work) {
        work.upload(to, work.launch().hostScratch(values.byteSize()).copyFrom(values));
    }

    private static void require(Primitive primitive, String function, DeviceWork work) {
        if (work.vendor().has(primitive)) return;
        throw new CclException("torch_npu makes this call with " + function + ", which this CANN or NPU lacks");
    }
}
