package io.ccl4j.mesh.ops;

import io.ccl4j.DType;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.DTensor;
import io.ccl4j.mesh.DeviceMesh;
import io.ccl4j.mesh.LocalSlice;
import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.internal.PendingCollectives;
import io.ccl4j.mesh.internal.Placements;
import io.ccl4j.mesh.internal.Redistributor;
import io.ccl4j.mesh.internal.WorkingTensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * Operators on sharded tensors, which work out the placements of their result.
 *
 * {@snippet :
 * Operators operators = Operators.of(Engine.host());
 * try (DTensor product = operators.matmul(x, weights)) {
 *     IO.println(product.placements());
 * }
 * }
 *
 * <p>All ranks of the mesh call an operator. Its operands have one mesh and one type, and are left unchanged. Where
 * their placements do not suit, it redistributes them for the call with the fewest collectives, unless an
 * {@link ExplicitRedistribution} scope forbids that. The caller closes the result. An instance has no state but its
 * engine, so ranks may share it.
 */
public final class Operators {
    private final Engine engine;

    private Operators(Engine engine) {
        this.engine = engine;
    }

    public static Operators of(Engine engine) {
        return new Operators(Objects.requireNonNull(engine, "engine"));
    }

    /**
     * Multiplies {@code [..., m, k]} by {@code [..., k, n]} into {@code [..., m, n]}, broadcasting the leading
     * dimensions.
     */
    public DTensor matmul(DTensor a, DTensor b) {
        return run(
                OperatorSignature.matmul(a.shape(), b.shape()),
                List.of(a, b),
                (out, in) -> engine.matmul(out, in.get(0), in.get(1)));
    }

    /** Adds element by element, with broadcasting. */
    public DTensor add(DTensor a, DTensor b) {
        return run(
                OperatorSignature.add(a.shape(), b.shape()),
                List.of(a, b),
                (out, in) -> engine.add(out, in.get(0), in.get(1)));
    }

    /** Sums over these dimensions, or over all if none is given. The result lacks them, and has the tensor's type. */
    public DTensor sum(DTensor tensor, int... dims) {
        long[] shape = tensor.shape();
        List<Integer> summed = (dims.length == 0 ? IntStream.range(0, shape.length) : Arrays.stream(dims))
                .mapToObj(dim -> Placements.dimension(shape, dim))
                .toList();
        if (Set.copyOf(summed).size() < summed.size()) {
            throw new IllegalArgumentException(
                    "cannot sum over " + Arrays.toString(dims) + ": a dimension is repeated");
        }
        return run(OperatorSignature.sum(shape, summed), List.of(tensor), (out, in) -> {
            long[] kept = in.getFirst().shape();
            for (int dim : summed) kept[dim] = 1;
            engine.sum(out.view(kept), in.getFirst());
        });
    }

    /**
     * A view with two dimensions swapped, for which nothing is copied or sent. Like {@link Tensor#transpose}, it is
     * borrowed: closing it frees nothing, and closing the tensor invalidates it.
     */
    public DTensor transpose(DTensor tensor, int a, int b) {
        long[] shape = tensor.shape();
        int first = Placements.dimension(shape, a);
        int second = Placements.dimension(shape, b);
        long[] swapped = shape.clone();
        swapped[first] = shape[second];
        swapped[second] = shape[first];
        Placement one = Placement.shard(first);
        Placement other = Placement.shard(second);
        List<Placement> placements = tensor.placements().stream()
                .map(each -> each.equals(one) ? other : each.equals(other) ? one : each)
                .toList();
        return DTensor.fromLocalUnchecked(tensor.local().transpose(first, second), tensor.mesh(), swapped, placements);
    }

    private DTensor run(OperatorSignature signature, List<DTensor> operands, BiConsumer<Tensor, List<Tensor>> kernel) {
        check(signature.name(), operands);
        DeviceMesh mesh = operands.getFirst().mesh();
        MeshStrategy plan = StrategySearch.cheapest(signature, operands);
        for (int i = 0; i < operands.size(); i++) {
            ExplicitRedistribution.check(signature.name(), operands.get(i), plan.input(i));
        }
        var pending = new PendingCollectives();
        List<Redistributor> redistributors = new ArrayList<>();
        for (int i = 0; i < operands.size(); i++) {
            DTensor operand = operands.get(i);
            redistributors.add(
                    Redistributor.between(mesh, operand.shape(), operand.placements(), plan.input(i), pending));
        }
        List<WorkingTensor> pieces = new ArrayList<>();
        try {
            for (DTensor operand : operands) pieces.add(new WorkingTensor(operand.local(), mesh.device()));
            for (int i = 0; i < operands.size(); i++) redistributors.get(i).run(pieces.get(i));
            return compute(mesh, signature.shape(), plan.output(), pieces, kernel);
        } catch (RuntimeException | Error e) {
            pending.abandon(e);
            throw e;
        } finally {
            pieces.forEach(WorkingTensor::close);
        }
    }

    private static DTensor compute(
            DeviceMesh mesh,
            long[] shape,
            List<Placement> placements,
            List<WorkingTensor> pieces,
            BiConsumer<Tensor, List<Tensor>> kernel) {
        List<Tensor> in = pieces.stream().map(WorkingTensor::current).toList();
        LocalSlice slice = LocalSlice.of(shape, mesh.shape(), mesh.rank(), placements);
        Tensor out = mesh.device().empty(in.getFirst().dtype(), slice.shape());
        try {
            // If an operand is empty, every element of the result is a sum of no terms.
            if (in.stream().anyMatch(tensor -> tensor.numel() == 0)) out.fill(0);
            else kernel.accept(WorkingTensor.borrow(out), in);
            return DTensor.fromLocalUnchecked(out, mesh, shape, placements);
        } catch (RuntimeException | Error e) {
            out.close();
            throw e;
        }
    }

    private void check(String operator, List<DTensor> operands) {
        DTensor first = operands.getFirst();
        DTensor last = operands.getLast();
        DType type = first.dtype();
        if (!first.mesh().equals(last.mesh()) || type != last.dtype()) {
            throw new IllegalArgumentException(operator + " needs operands of one "
                    + (type == last.dtype() ? "mesh, with the same groups" : "type") + ", but got " + first + " and "
                    + last);
        }
        if (!engine.supports(type)) throw new IllegalArgumentException("the engine has no " + operator + " of " + type);
    }
}
