import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.TensorList;
import io.ccl4j.format.Format;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.Random;

/**
 * Trains a model whose layers are spread over the ranks, on the one-forward-one-backward schedule. Every micro-batch
 * has its own number of tokens, which no stage knows before the FRACTAL_NZ activations arrive.
 *
 * <p>A layer only scales each column, and does so on the host: an engine would run its kernels there.
 */
final class Pipeline {
    private static final int LAYERS = 12;
    private static final int WIDTH = 48;
    private static final int MICRO_BATCHES = 8;
    private static final int STEPS_PER_EPOCH = 5;
    private static final float LEARNING_RATE = 0.01f;

    private final ProcessGroup world;
    private final boolean isFirst;
    private final boolean isLast;
    private final float[][] weights;
    private final float[][] gradients;

    /** The inputs whose backward pass is still to come. The schedule keeps them to the number of stages. */
    private final Queue<TensorList> inFlight = new ArrayDeque<>();

    private Random data = new Random(0);
    private double loss;

    private Pipeline(ProcessGroup world) {
        this.world = world;
        isFirst = world.rank() == 0;
        isLast = world.rank() == world.size() - 1;
        int layers = LAYERS * (world.rank() + 1) / world.size() - LAYERS * world.rank() / world.size();
        weights = new float[layers][WIDTH];
        gradients = new float[layers][WIDTH];
        for (float[] layer : weights) Arrays.fill(layer, 1);
    }

    /** The argument is the number of steps. */
    public static void main(String[] arguments) {
        int steps = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 15;
        try (ProcessGroup world = ProcessGroup.init()) {
            var stage = new Pipeline(world);
            Device device = world.device();
            for (int step = 0; step < steps; step++) {
                stage.step(step % STEPS_PER_EPOCH);
                IO.println("step " + step + ": " + device.allocatedBytes() + " bytes in use, " + device.cachedBytes()
                        + " cached" + (stage.isLast ? ", loss " + (float) stage.loss : ""));
            }
        }
    }

    private void step(int batch) {
        int previous = world.rank() - 1;
        int next = world.rank() + 1;
        int warmUp = Math.min(world.size() - next, MICRO_BATCHES);
        data = new Random(batch);
        loss = 0;
        for (int i = 0; i < warmUp; i++) {
            try (TensorList output = forward(input())) {
                world.sendTensors(output, next);
            }
        }
        // Neighbours now send to each other at the same time, which takes an exchange: two sends would wait for each
        // other.
        TensorList input = warmUp < MICRO_BATCHES ? input() : TensorList.of();
        for (int i = warmUp; i < MICRO_BATCHES; i++) {
            try (TensorList output = forward(input);
                    TensorList outputGradient = isLast ? lossGradient(output) : world.exchangeTensors(output, next);
                    TensorList inputGradient = backward(outputGradient)) {
                if (i < MICRO_BATCHES - 1) input = isFirst ? input() : world.exchangeTensors(inputGradient, previous);
                else if (!isFirst) world.sendTensors(inputGradient, previous);
            }
        }
        while (!inFlight.isEmpty()) {
            try (TensorList outputGradient = world.recvTensors(next);
                    TensorList inputGradient = backward(outputGradient)) {
                if (!isFirst) world.sendTensors(inputGradient, previous);
            }
        }
        for (int layer = 0; layer < weights.length; layer++) {
            for (int column = 0; column < WIDTH; column++) {
                weights[layer][column] -= LEARNING_RATE * gradients[layer][column];
            }
            Arrays.fill(gradients[layer], 0);
        }
    }

    /** A micro-batch is its activations, and its tokens, which the last stage needs for the loss. */
    private TensorList input() {
        if (!isFirst) return world.recvTensors(world.rank() - 1);
        int[] tokens = data.ints(data.nextInt(1, 65), 0, 1000).toArray();
        return TensorList.of(blocked(embed(tokens)), world.device().tensor(tokens));
    }

    private TensorList forward(TensorList input) {
        inFlight.add(input);
        float[] values = input.get(0).toFloatArray();
        for (float[] layer : weights) values = scale(values, layer);
        return TensorList.of(blocked(values), input.get(1).copy());
    }

    /** The model is to double its input. */
    private TensorList lossGradient(TensorList output) {
        float[] values = output.get(0).toFloatArray();
        float[] embedded = embed(output.get(1).toIntArray());
        float share = 1f / (output.get(0).size(0) * MICRO_BATCHES);
        for (int i = 0; i < values.length; i++) {
            float error = values[i] - 2 * embedded[i];
            loss += share * error * error;
            values[i] = share * 2 * error;
        }
        return TensorList.of(blocked(values));
    }

    /** Works out the oldest micro-batch's activations again from its input, and then frees that. */
    private TensorList backward(TensorList outputGradient) {
        try (TensorList input = inFlight.remove()) {
            float[][] activations = new float[weights.length + 1][];
            activations[0] = input.get(0).toFloatArray();
            for (int layer = 0; layer < weights.length; layer++) {
                activations[layer + 1] = scale(activations[layer], weights[layer]);
            }
            float[] gradient = outputGradient.get(0).toFloatArray();
            for (int layer = weights.length - 1; layer >= 0; layer--) {
                for (int i = 0; i < gradient.length; i++) {
                    gradients[layer][i % WIDTH] += gradient[i] * activations[layer][i];
                }
                gradient = scale(gradient, weights[layer]);
            }
            return TensorList.of(blocked(gradient));
        }
    }

    private Tensor blocked(float[] values) {
        long[] shape = {values.length / WIDTH, WIDTH};
        return world.device()
                .empty(DType.FLOAT32, Format.FRACTAL_NZ, shape)
                .copyFrom(Device.cpu().wrap(values, shape));
    }

    private static float[] scale(float[] values, float[] layer) {
        float[] scaled = new float[values.length];
        for (int i = 0; i < values.length; i++) scaled[i] = values[i] * layer[i % WIDTH];
        return scaled;
    }

    private static float[] embed(int[] tokens) {
        float[] values = new float[tokens.length * WIDTH];
        for (int i = 0; i < values.length; i++) values[i] = (float) StrictMath.sin(tokens[i / WIDTH] + i % WIDTH);
        return values;
    }
}
