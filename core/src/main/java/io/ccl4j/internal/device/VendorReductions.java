package io.ccl4j.internal.device;

import io.ccl4j.ReduceOp;
import io.ccl4j.spi.Buffer;
import java.util.Arrays;

/** Reductions that stay on the device: widen, multiply, the vendor's call, divide, narrow. Most need only the call. */
record VendorReductions(Moves moves, Recipe recipe, ReduceOp op) implements Reductions {
    @Override
    public void allReduce(Buffer buffer) {
        Buffer values = prepare(buffer, true);
        moves.communicator().allReduce(values, values, recipe.vendorOp(), work());
        finish(buffer, values);
    }

    @Override
    public void reduce(Buffer buffer, int root) {
        boolean isRoot = root == moves.rank();
        Buffer values = prepare(buffer, isRoot);
        Buffer result = isRoot ? values : work().scratch(values.type(), values.count());
        moves.communicator().reduce(result, values, recipe.vendorOp(), root, work());
        if (isRoot) finish(buffer, result);
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in, long[] counts) {
        Buffer values = prepare(in, false);
        Buffer seen = out.as(recipe.seenAs());
        Buffer result = seen.type() == recipe.wire() ? seen : work().scratch(recipe.wire(), seen.count());
        if (Moves.isEven(counts)) moves.communicator().reduceScatter(result, values, recipe.vendorOp(), work());
        else reduceEachPart(result, values, counts, values.count() / in.count());
        if (out.count() > 0) finish(out, result);
    }

    /** Vendors' uneven calls are missing from some releases and topologies. */
    private void reduceEachPart(Buffer result, Buffer values, long[] counts, long scale) {
        Buffer unused =
                work().scratch(values.type(), Arrays.stream(counts).max().orElse(0) * scale);
        long[] offsets = Moves.offsets(counts);
        for (int root = 0; root < counts.length; root++) {
            if (counts[root] == 0) continue;
            Buffer part = values.slice(offsets[root] * scale, counts[root] * scale);
            Buffer target = root == moves.rank() ? result : unused.slice(0, part.count());
            moves.communicator().reduce(target, part, recipe.vendorOp(), root, work());
        }
    }

    /** What the vendor is given, which is the input itself only if it may change or need not. */
    private Buffer prepare(Buffer input, boolean mayChange) {
        Buffer seen = input.as(recipe.seenAs());
        boolean widens = seen.type() != recipe.wire();
        boolean multiplies = op.factor() != 1;
        Buffer values = widens || (multiplies && !mayChange) ? work().scratch(recipe.wire(), seen.count()) : seen;
        if (widens) work().driver.convert(values, seen, work());
        else work().copy(values, seen);
        if (multiplies) work().driver.multiply(values, op.factor(), work());
        return values;
    }

    private void finish(Buffer output, Buffer result) {
        if (op.kind() == ReduceOp.Kind.AVG) work().driver.divide(result, moves.size(), work());
        Buffer seen = output.as(recipe.seenAs());
        // Integers are narrowed by taking their low bytes, which wraps on any chip.
        if (seen.type() == result.type() || seen.type().isInteger()) work().copy(seen, result);
        else work().driver.convert(seen, result, work());
    }

    private StreamWork work() {
        return moves.work();
    }
}
