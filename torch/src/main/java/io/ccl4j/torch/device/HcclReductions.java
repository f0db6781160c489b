package io.ccl4j.torch.device;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.internal.protocol.DeviceWork;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator.Parts;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * One reduction as torch_npu makes it. Bools and unsigned bytes are reduced as int32, and a mean or a scaled sum is a plain
 * sum with a step on each rank. Those steps run on the device if it has the operators, and otherwise on the host.
 */
record HcclReductions(Collective call, int rank, int size, DeviceWork work) {
    private static final Set<DType> REDUCED =
            EnumSet.of(DType.INT8, DType.INT16, DType.INT32, DType.INT64, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32);

    static void check(Collective call) {
        DType type = Collective.realPart(call.type());
        boolean isKnown = switch (call.op().kind()) {
            case SUM, PRODUCT, MIN, MAX, AVG -> true;
            case PREMUL_SUM -> type.isFloatingPoint();
            case BAND, BOR, BXOR -> false;
        };
        if (isKnown && (REDUCED.contains(type) || widens(call))) return;
        throw new IllegalArgumentException("torch_npu has no " + call.op().kind() + " of " + call.type()
                + (call.kind() == Collective.Kind.REDUCE_SCATTER ? " in a reduceScatter" : ""));
    }

    private static boolean widens(Collective call) {
        boolean isByte = call.type() == DType.BOOL || call.type() == DType.UINT8;
        return isByte && call.kind() != Collective.Kind.REDUCE_SCATTER;
    }

    void enqueue(Buffer output, Buffer input) {
        DType type = Collective.realPart(call.type());
        Buffer in = widens(call) ? widened(input.as(DType.UINT8)) : scaled(input.as(type));
        boolean hasResult = call.kind() != Collective.Kind.REDUCE || rank == call.root();
        Buffer out = widens(call) ? in : hasResult ? output.as(type) : work.scratch(type, in.count());
        ReduceOp op = switch (call.op().kind()) {
            case AVG, PREMUL_SUM -> ReduceOp.SUM;
            default -> call.op();
        };
        switch (call.kind()) {
            case ALL_REDUCE -> work.communicator().allReduce(out, in, op, work.launch());
            case REDUCE -> work.communicator().reduce(out, in, op, call.root(), work.launch());
            default -> reduceScatter(out, in, op);
        }
        if (!hasResult || out.count() == 0) return;
        if (call.op().kind() == ReduceOp.Kind.AVG) divide(out);
        if (widens(call)) narrow(output, out);
    }

    private void reduceScatter(Buffer out, Buffer in, ReduceOp op) {
        Parts parts = VendorGroup.parts(in, call.inCounts(), call.type());
        if (!VendorGroup.isUneven(call)) {
            work.communicator().reduceScatter(out, in, op, work.launch());
        } else if (work.vendor().reducesUneven(in.type(), op)) {
            work.communicator().reduceScatter(out, parts, op, work.launch());
        } else {
            for (int root = 0; root < size; root++) {
                Buffer part = VendorGroup.part(parts, root);
                if (part.count() == 0) continue;
                Buffer result = root == rank ? out : work.scratch(in.type(), part.count());
                work.communicator().reduce(result, part, op, root, work.launch());
            }
        }
    }

    /** It scales a copy, since an input stays as it is. */
    private Buffer scaled(Buffer values) {
        if (call.op().factor() == 1) return values;
        Buffer copy = work.scratch(values.type(), values.count());
        if (work.driver().hasArithmetic()) {
            work.copy(copy, values);
            work.driver().multiply(copy, call.op().factor(), work.launch());
        } else {
            MemorySegment host = work.download(values);
            Collective.reducer(values.type(), call.op()).fold(host, List.of(host));
            work.upload(copy, host);
        }
        return copy;
    }

    private void divide(Buffer sums) {
        if (sums.type().isFloatingPoint() && work.driver().hasArithmetic()) {
            work.driver().divide(sums, size, work.launch());
            return;
        }
        // The mean of the sums and of zeros for the other ranks is the quotient.
        MemorySegment host = work.download(sums);
        List<MemorySegment> terms =
                new ArrayList<>(Collections.nCopies(size, work.launch().hostScratch(host.byteSize())));
        terms.set(0, host);
        Collective.reducer(sums.type(), ReduceOp.AVG).fold(host, terms);
        work.upload(sums, host);
    }

    private Buffer widened(Buffer bytes) {
        Buffer wide = work.scratch(DType.INT32, bytes.count());
        if (work.driver().hasArithmetic()) {
            work.driver().convert(wide, bytes, work.launch());
            return wide;
        }
        MemorySegment from = work.download(bytes);
        MemorySegment to = work.launch().hostScratch(wide.byteSize());
        for (long i = 0; i < bytes.count(); i++) to.setAtIndex(JAVA_INT, i, Byte.toUnsignedInt(from.get(JAVA_BYTE, i)));
        work.upload(wide, to);
        return wide;
    }

    /** A byte wraps round, and a bool is true unless the number is 0. */
    private void narrow(Buffer bytes, Buffer wide) {
        if (work.driver().converts(DType.INT32, bytes.type())) {
            work.driver().convert(bytes, wide, work.launch());
            return;
        }
        MemorySegment from = work.download(wide);
        MemorySegment to = work.launch().hostScratch(bytes.count());
        for (long i = 0; i < bytes.count(); i++) {
            int value = from.getAtIndex(JAVA_INT, i);
            to.set(JAVA_BYTE, i, (byte) (bytes.type() == DType.BOOL && value != 0 ? 1 : value));
        }
        work.upload(bytes, to);
    }
}
