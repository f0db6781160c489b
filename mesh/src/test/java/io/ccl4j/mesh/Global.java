package io.ccl4j.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.Placement.Partial;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;

/**
 * A global tensor in plain Java, from which tests work out what each rank should hold. Its values are whole and small.
 */
public final class Global {
    private final long[] shape;
    private final float[] values;

    private Global(long[] shape, float[] values) {
        this.shape = shape;
        this.values = values;
    }

    public static Global of(long[] shape, ToDoubleFunction<long[]> valueAt) {
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
        for (int i = 0; i < values.length; i++) {
            long[] index = new long[shape.length];
            for (int dim = shape.length - 1, rest = i; dim >= 0; rest /= (int) shape[dim--]) {
                index[dim] = rest % shape[dim];
            }
            values[i] = (float) valueAt.applyAsDouble(index);
        }
        return new Global(shape, values);
    }

    public static Global arange(long... shape) {
        int[] next = {0};
        return of(shape, _ -> next[0]++);
    }

    public static Global random(Random random, long... shape) {
        return of(shape, _ -> random.nextInt(-4, 5));
    }

    /** Any placements, partial ones too. */
    public static List<Placement> randomPlacements(Random random, int meshDims, int dims) {
        List<Placement> placements = new ArrayList<>();
        while (placements.size() < meshDims) {
            int pick = random.nextInt(-2, dims);
            placements.add(
                    pick == -2 ? Placement.partial() : pick == -1 ? Placement.replicate() : Placement.shard(pick));
        }
        return placements;
    }

    public long[] shape() {
        return shape;
    }

    public float[] values() {
        return values;
    }

    /** The value at an index into any shape that this one broadcasts to. */
    public float at(long... index) {
        long flat = 0;
        for (int dim = 0; dim < shape.length; dim++) {
            flat = flat * shape[dim] + index[index.length - shape.length + dim] % shape[dim];
        }
        return values[(int) flat];
    }

    public Tensor on(Device device) {
        return on(device, DType.FLOAT32);
    }

    public Tensor on(Device device, DType type) {
        return shape.length == 0 ? device.scalar(type, values[0]) : device.tensor(type, values, shape);
    }

    public DTensor on(DeviceMesh mesh, Placement... placements) {
        return on(mesh, DType.FLOAT32, List.of(placements));
    }

    /**
     * Made without a collective. The ranks of a partial dimension hold different values, whose sum or mean is right.
     */
    public DTensor on(DeviceMesh mesh, DType type, List<Placement> placements) {
        Global local = slice(LocalSlice.of(shape, mesh.shape(), mesh.rank(), placements));
        for (int meshDim = 0; meshDim < placements.size(); meshDim++) {
            if (!(placements.get(meshDim) instanceof Partial(ReduceOp op))) continue;
            int others = mesh.shape()[meshDim] - 1;
            boolean last = mesh.coordinates()[meshDim] == others;
            int scale = op.equals(ReduceOp.AVG) ? others + 1 : 1;
            for (int i = 0; i < local.values.length; i++) local.values[i] = last ? scale * local.values[i] - others : 1;
        }
        return DTensor.fromLocalUnchecked(local.on(mesh.device(), type), mesh, shape, placements);
    }

    /** Asserts that this rank holds its slice, or for a partial tensor that the reduction gives all values. */
    public void assertIsHeldBy(DTensor tensor, Object context) {
        String description = context + ": " + tensor;
        assertThat(tensor.shape()).as(description).isEqualTo(shape);
        Global expected = slice(tensor.slice());
        assertThat(tensor.local().shape()).as(description).isEqualTo(expected.shape);
        if (tensor.placements().stream().noneMatch(Partial.class::isInstance)) {
            expected.assertIsHeldBy(tensor.local(), description);
            return;
        }
        try (Tensor full = tensor.full()) {
            assertIsHeldBy(full, description);
        }
    }

    public void assertIsHeldBy(Tensor tensor, Object context) {
        assertThat(tensor.shape()).as("%s", context).isEqualTo(shape);
        assertThat(tensor.toFloatArray()).as("%s", context).isEqualTo(values);
    }

    private Global slice(LocalSlice slice) {
        long[] offset = slice.offset();
        return of(slice.shape(), index -> {
            Arrays.setAll(index, dim -> index[dim] + offset[dim]);
            return at(index);
        });
    }
}
