import io.ccl4j.CclTimeoutException;
import io.ccl4j.Codec;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * Data-parallel training that outlives its ranks. When one dies the rest shrink and go on, and when the launcher has
 * started it again they grow. However many ranks there are, they share one batch for each step, so the weights are
 * those of a single process.
 *
 * <p>The model is linear. Its gradients are summed as fixed-point numbers, whose sum has the same bits in any order.
 */
final class Elastic {
    private static final int FEATURES = 8;
    private static final int BATCH = 24;
    private static final double LEARNING_RATE = 0.05;
    private static final double FIXED_POINT = 0x1p32;
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final String BEGUN = "training has begun";

    private final Store store;

    /** These steps are so quick that all would be over before a new JVM is up. So at this one a short group waits for it. */
    private final int patientStep;

    private ProcessGroup group;
    private double[] weights = new double[FEATURES];
    private int step;

    /** Whether all ranks are known to have the same step and weights. */
    private boolean isInStep;

    private Elastic(Store store, ProcessGroup group, int steps) {
        this.store = store;
        this.group = group;
        patientStep = steps * 3 / 4;
    }

    /** The arguments are the number of steps and, to see a recovery, a rank and the step at which it is to be killed. */
    public static void main(String[] arguments) throws Exception {
        int steps = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 60;

        // The launcher hosts this store, which therefore outlives any rank.
        try (Store store = Store.connect(System.getenv("MASTER_ADDR"), variable("MASTER_PORT"))) {
            ProcessGroup.Builder builder = ProcessGroup.builder().store(store);
            // A rank that is started again while the others are still in init takes its own place there.
            boolean isLate = store.check(BEGUN);
            var trainer = new Elastic(store, isLate ? builder.join() : builder.init(), steps);
            store.set(BEGUN, new byte[0]);
            if (arguments.length > 2 && !isLate && variable("RANK") == Integer.parseInt(arguments[1])) {
                trainer.trainUntil(Integer.parseInt(arguments[2]));
                String self = String.valueOf(ProcessHandle.current().pid());
                new ProcessBuilder("sh", "-c", "kill -9 " + self).start().waitFor();
            }
            trainer.trainUntil(steps);
            IO.println("weights after step " + trainer.step + ": " + Arrays.toString(trainer.weights));
            trainer.group.close();
        }
    }

    private void trainUntil(int lastStep) throws InterruptedException {
        while (true) {
            try {
                if (!isInStep) catchUp();
                if (step >= lastStep) return;
                boolean isShort = group.size() < variable("WORLD_SIZE");
                if (!isShort || !admitNewcomers()) train();
            } catch (PeerLostException | CclTimeoutException e) {
                // A grow() that fails leaves the group as it was.
                if (group.failure().isPresent()) moveTo(group.shrink());
            }
        }
    }

    private boolean admitNewcomers() throws InterruptedException {
        // Ranks that asked the store at different moments could get different answers.
        int own = group.rank() == 0 ? countNewcomers() : 0;
        int waiting = Integer.parseInt(group.objects(Codec.STRING).broadcast(String.valueOf(own), 0));
        if (waiting > 0) moveTo(group.grow(store, waiting));
        return waiting > 0;
    }

    private int countNewcomers() throws InterruptedException {
        Instant limit = Instant.now().plus(step == patientStep ? PATIENCE : Duration.ZERO);
        int waiting = ProcessGroup.waitingToJoin(store);
        for (; waiting == 0 && Instant.now().isBefore(limit); waiting = ProcessGroup.waitingToJoin(store)) {
            Thread.sleep(50);
        }
        return waiting;
    }

    private void moveTo(ProcessGroup next) {
        group.close();
        group = next;
        isInStep = false;
    }

    /** An all-reduce that failed here may have succeeded on another rank, so all take over the latest state. */
    private void catchUp() {
        try (Tensor latest = group.device().tensor(new long[] {(long) step * group.size() + group.rank()});
                Tensor shared = group.device().tensor(weights)) {
            group.allReduce(latest, ReduceOp.MAX);
            long stepAndRank = latest.toLongArray()[0];
            group.broadcast(shared, (int) (stepAndRank % group.size()));
            weights = shared.toDoubleArray();
            step = (int) (stepAndRank / group.size());
        }
        isInStep = true;
        IO.println("from step " + step + ": rank " + group.rank() + " of " + group.size() + " on " + group.device());
    }

    private void train() {
        long[] gradient = new long[FEATURES];
        for (int sample = group.rank(); sample < BATCH; sample += group.size()) {
            double[] input = new SplittableRandom((long) step * BATCH + sample)
                    .doubles(FEATURES, -2, 2)
                    .toArray();
            // The model is to learn the weights 0, 1, 2 and so on.
            double error = 0;
            for (int i = 0; i < FEATURES; i++) error += (weights[i] - i) * input[i];
            for (int i = 0; i < FEATURES; i++) gradient[i] += Math.round(2 * error * input[i] * FIXED_POINT);
        }
        try (Tensor sum = group.device().tensor(gradient)) {
            group.allReduce(sum);
            gradient = sum.toLongArray();
        }
        for (int i = 0; i < FEATURES; i++) weights[i] -= LEARNING_RATE * gradient[i] / FIXED_POINT / BATCH;
        step++;
    }

    private static int variable(String name) {
        return Integer.parseInt(System.getenv(name));
    }
}
