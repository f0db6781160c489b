package io.ccl4j.internal.device;

import io.ccl4j.ReduceOp;
import io.ccl4j.spi.Buffer;

/** Reductions that stay on the device: widen, multiply, the vendor's call, divide, narrow. Most need only the call. */
record VendorReductions(Moves moves, Recipe recipe, ReduceOp op) implements Reductions {
    @Override
    public void allReduce(Buffer buffer) {
        Buffer values = prepare(buffer, true);
        moves.communicator().allReduce(values, values, recipe.vendorOp(), work());
        finish(buffer, values);
    }

    @Override
    public void reduce(Buffer out, Buffer in, int root) {
        boolean isRoot = root == moves.rank();
        Buffer values = prepare(in, isRoot && out.equals(in));
        Buffer result = isRoot ? resultFor(out) : work().scratch(values.type(), values.count());
        moves.communicator().reduce(result, values, recipe.vendorOp(), root, work());
        if (isRoot) finish(out, result);
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in) {
        Buffer result = resultFor(out);
        moves.communicator().reduceScatter(result, prepare(in, false), recipe.vendorOp(), work());
        finish(out, result);
    }

    @Override
    public boolean isBulky() {
        return recipe.seenAs() != recipe.wire();
    }

    private Buffer resultFor(Buffer output) {
        Buffer seen = output.as(recipe.seenAs());
        return seen.type() == recipe.wire() ? seen : work().scratch(recipe.wire(), seen.count());
    }

    /** What the vendor is given, which is the input itself only if it may change or need not. */
    private Buffer prepare(Buffer input, boolean mayChange) {
        Buffer seen = input.as(recipe.seenAs());
        boolean widens = seen.type() != recipe.wire();
        boolean multiplies = op.factor() != 1 && !isVendorsOwn();
        Buffer values = widens || (multiplies && !mayChange) ? work().scratch(recipe.wire(), seen.count()) : seen;
        if (widens) work().driver.convert(values, seen, work());
        else work().copy(values, seen);
        if (multiplies) work().driver.multiply(values, op.factor(), work());
        return values;
    }

    private void finish(Buffer output, Buffer result) {
        if (op.kind() == ReduceOp.Kind.AVG && !isVendorsOwn()) work().driver.divide(result, moves.size(), work());
        Buffer seen = output.as(recipe.seenAs());
        // Integers are narrowed by taking their low bytes, which wraps on any chip.
        if (seen.type() == result.type() || seen.type().isInteger()) work().copy(seen, result);
        else work().driver.convert(seen, result, work());
    }

    private boolean isVendorsOwn() {
        return recipe.vendorOp().kind() == op.kind();
    }

    private StreamWork work() {
        return moves.work();
    }
}
