package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.ReduceOp;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator.Parts;
import io.ccl4j.spi.Primitive;
import java.util.Arrays;

/** Reductions that stay on the device: widen, multiply, the vendor's call, divide, narrow. Most need only the call. */
record VendorReductions(DataCollectives data, ReductionPlan plan, ReduceOp op) implements Reductions {
    @Override
    public void allReduce(Buffer buffer) {
        Buffer values = prepare(buffer, true);
        data.communicator().allReduce(values, values, plan.vendorOp(), work());
        finish(buffer, values);
    }

    @Override
    public void reduce(Buffer out, Buffer in, int root) {
        boolean isRoot = root == data.rank();
        Buffer values = prepare(in, isRoot && out.equals(in));
        Buffer result = isRoot ? resultFor(out) : unreadResultFor(values);
        if (data.vendor().has(Primitive.REDUCE))
            data.communicator().reduce(result, values, plan.vendorOp(), root, work());
        else data.communicator().allReduce(result, values, plan.vendorOp(), work());
        if (isRoot) finish(out, result);
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in) {
        Buffer result = resultFor(out);
        data.communicator().reduceScatter(result, prepare(in, false), plan.vendorOp(), work());
        finish(out, result);
    }

    @Override
    public boolean tryReduceScatter(Buffer out, Buffer in, long[] counts) {
        if (!data.vendor().reducesUneven(plan.wire(), plan.vendorOp()) || !DataCollectives.hasNoEmptyPart(counts))
            return false;
        int components = in.type().byteSize() / plan.seenAs().byteSize();
        long[] seen = Arrays.stream(counts).map(count -> count * components).toArray();
        Buffer result = resultFor(out);
        data.communicator()
                .reduceScatter(
                        result,
                        new Parts(prepare(in, false), seen, DataCollectives.offsets(seen)),
                        plan.vendorOp(),
                        work());
        finish(out, result);
        return true;
    }

    @Override
    public boolean needsMuchScratch() {
        return plan.seenAs() != plan.wire();
    }

    private Buffer unreadResultFor(Buffer values) {
        return work().driver().needsResultOffRoot() ? work().scratch(values.type(), values.count()) : values;
    }

    private Buffer resultFor(Buffer output) {
        Buffer seen = output.as(plan.seenAs());
        return seen.type() == plan.wire() ? seen : work().scratch(plan.wire(), seen.count());
    }

    /**
     * Returns what the vendor is given: the input itself, or a copy if it is widened or must not be scaled in place.
     */
    private Buffer prepare(Buffer input, boolean mayChange) {
        Buffer seen = input.as(plan.seenAs());
        boolean widens = seen.type() != plan.wire();
        boolean multiplies = op.factor() != 1 && !isVendorsOwn();
        Buffer values = widens || (multiplies && !mayChange) ? work().scratch(plan.wire(), seen.count()) : seen;
        if (widens) work().driver().convert(values, seen, work());
        else work().copy(values, seen);
        if (multiplies) work().driver().multiply(values, op.factor(), work());
        return values;
    }

    private void finish(Buffer output, Buffer result) {
        if (op.kind() == ReduceOp.Kind.AVG && !isVendorsOwn()) work().driver().divide(result, data.size(), work());
        Buffer seen = output.as(plan.seenAs());
        // Integers are narrowed by taking their low bytes, which wraps on any chip.
        if (seen.type() == result.type() || seen.type().isInteger()) work().copy(seen, result);
        else work().driver().convert(seen, result, work());
    }

    private boolean isVendorsOwn() {
        return plan.vendorOp().kind() == op.kind();
    }

    private StreamWork work() {
        return data.work();
    }
}
