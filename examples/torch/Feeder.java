import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;

/**
 * The last rank of a PyTorch job. It feeds batches to the DDP loop of {@code train.py}, and gets the weights back after
 * each epoch. The labels come from a linear model, whose weights the training should find.
 */
final class Feeder {
    private static final float[] TRUE_WEIGHTS = {2, -3, 0.5f, 1};
    private static final int FEATURES = TRUE_WEIGHTS.length;
    private static final int BATCH = 32;
    private static final int EPOCHS = 4;
    private static final int STEPS_PER_EPOCH = 20;

    public static void main(String[] arguments) {
        var data = new Random(0);
        try (ProcessGroup world = ProcessGroup.builder()
                        .backend("cpu")
                        .option("CCL4J_PROTOCOL", "torch")
                        .init();
                // PyTorch numbers its groups, and number 1 is the trainers', which this rank is not in.
                ProcessGroup link = world.newGroup(Map.of("CCL4J_GROUP_NAME", "2"), 0, world.rank());
                Tensor plan = world.device().tensor(new long[] {EPOCHS, STEPS_PER_EPOCH, BATCH, FEATURES});
                Tensor weights = world.device().empty(DType.FLOAT32, FEATURES)) {
            world.broadcast(plan, world.rank());
            for (int epoch = 1; epoch <= EPOCHS; epoch++) {
                for (int step = 0; step < STEPS_PER_EPOCH; step++) {
                    for (int trainer = 0; trainer < world.rank(); trainer++) sendBatch(world, trainer, data);
                }
                link.broadcast(weights, 0);
                IO.println("weights after epoch " + epoch + ": " + Arrays.toString(weights.toFloatArray()));
            }
            world.barrier();
        }
    }

    private static void sendBatch(ProcessGroup world, int trainer, Random data) {
        float[] features = new float[BATCH * FEATURES];
        float[] labels = new float[BATCH];
        for (int i = 0; i < features.length; i++) {
            features[i] = (float) data.nextGaussian();
            labels[i / FEATURES] += features[i] * TRUE_WEIGHTS[i % FEATURES];
        }
        world.send(world.device().wrap(features, BATCH, FEATURES), trainer);
        world.send(world.device().wrap(labels, BATCH, 1), trainer);
    }
}
