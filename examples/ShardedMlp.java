import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.CollectiveCounter;
import io.ccl4j.mesh.DTensor;
import io.ccl4j.mesh.DeviceMesh;
import io.ccl4j.mesh.ops.Engine;
import io.ccl4j.mesh.ops.ExplicitRedistribution;
import io.ccl4j.mesh.ops.Operators;
import java.util.Random;

/**
 * A two-layer MLP, relu(x W1) W2, with W1 sharded by columns and W2 by rows. Each rank computes its own hidden units,
 * and one all-reduce adds up what they contribute.
 */
class ShardedMlp {
    static final int BATCH = 4;
    static final int FEATURES = 16;
    static final int HIDDEN = 50;

    void main() {
        var random = new Random(42);
        try (ProcessGroup world = ProcessGroup.init();
                Tensor x = gaussian(random, BATCH, FEATURES);
                Tensor w1 = gaussian(random, FEATURES, HIDDEN);
                Tensor w2 = gaussian(random, HIDDEN, FEATURES)) {
            float[] actual = sharded(world, x, w1, w2);
            float[] expected = singleProcess(x, w1, w2);
            for (int i = 0; i < expected.length; i++) {
                if (!(Math.abs(actual[i] - expected[i]) < 1e-3)) {
                    throw new AssertionError("output " + i + " is " + actual[i] + ", not " + expected[i]);
                }
            }
            IO.println("matches the single-process result");
        }
    }

    static float[] sharded(ProcessGroup world, Tensor input, Tensor first, Tensor second) {
        Operators operators = Operators.of(Engine.host());
        try (DeviceMesh mesh = DeviceMesh.of(world, world.size());
                DTensor x = DTensor.distribute(input, mesh, replicate());
                DTensor w1 = DTensor.distribute(first, mesh, shard(1));
                DTensor w2 = DTensor.distribute(second, mesh, shard(0));
                var counter = CollectiveCounter.open(world);
                var _ = ExplicitRedistribution.open();
                DTensor hidden = operators.matmul(x, w1)) {
            relu(hidden.local());
            try (DTensor partial = operators.matmul(hidden, w2);
                    Tensor output = partial.full()) {
                IO.println("hidden units " + hidden.slice() + ", collectives " + counter);
                return output.toFloatArray();
            }
        }
    }

    static float[] singleProcess(Tensor x, Tensor w1, Tensor w2) {
        try (Tensor hidden = Device.cpu().empty(DType.FLOAT32, BATCH, HIDDEN);
                Tensor output = Device.cpu().empty(DType.FLOAT32, BATCH, FEATURES)) {
            Engine.host().matmul(hidden, x, w1);
            relu(hidden);
            Engine.host().matmul(output, hidden, w2);
            return output.toFloatArray();
        }
    }

    static void relu(Tensor tensor) {
        float[] values = tensor.toFloatArray();
        for (int i = 0; i < values.length; i++) values[i] = Math.max(values[i], 0);
        try (Tensor result = Device.cpu().wrap(values, tensor.shape())) {
            tensor.copyFrom(result);
        }
    }

    static Tensor gaussian(Random random, int rows, int columns) {
        float[] values = new float[rows * columns];
        for (int i = 0; i < values.length; i++) values[i] = (float) random.nextGaussian();
        return Device.cpu().wrap(values, rows, columns);
    }
}
