package io.ccl4j.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Parameter;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import io.ccl4j.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ranks are processes, since DJL collects gradients for one thread of a JVM at a time. */
class DataParallelTest {
    /** The batch does not divide evenly among them. */
    private static final int RANKS = 3;

    @TempDir
    private Path folder;

    @Test
    void ranksReachTheWeightsOfOneProcess() throws Exception {
        float[] expected = trainWithoutRanks();
        runRanks();
        float[] first = saved(0);
        assertThat(first).containsExactly(expected, within(1e-5f));
        for (int rank = 1; rank < RANKS; rank++) assertThat(saved(rank)).isEqualTo(first);
    }

    @Test
    void aGarbageCollectionBeforeTheBackwardPassChangesNoGradient() {
        assertThat(firstGradients(System::gc)).isEqualTo(firstGradients(() -> {}));
    }

    private static float[] firstGradients(Runnable beforeBackward) {
        try (Model model = DataParallel.newModel();
                Trainer initialized = DataParallel.newTrainer(model, 0);
                Trainer trainer = new Trainer(model, new DefaultTrainingConfig(initialized.getLoss())) {
                    @Override
                    public GradientCollector newGradientCollector() {
                        return new Interposed(super.newGradientCollector(), beforeBackward);
                    }
                }) {
            DataParallel.backward(trainer, trainer.getManager(), 0, 0, DataParallel.BATCH);
            return joined(model, parameter -> parameter.getArray().getGradient());
        }
    }

    private record Interposed(GradientCollector collector, Runnable beforeBackward) implements GradientCollector {
        @Override
        public void backward(NDArray target) {
            beforeBackward.run();
            // Another thread frees the direct buffers that a collection finds.
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
            collector.backward(target);
        }

        @Override
        public void zeroGradients() {
            collector.zeroGradients();
        }

        @Override
        public void close() {
            collector.close();
        }
    }

    private static float[] trainWithoutRanks() {
        try (Model model = DataParallel.newModel();
                Trainer trainer = DataParallel.newTrainer(model, 0)) {
            List<Float> losses = new ArrayList<>();
            for (int step = 0; step < DataParallel.STEPS; step++) {
                try (NDManager scope = trainer.getManager().newSubManager()) {
                    losses.add(DataParallel.backward(trainer, scope, step, 0, DataParallel.BATCH));
                    trainer.step();
                }
            }
            assertThat(losses.getLast()).isLessThan(losses.getFirst() / 10);
            return joined(model, Parameter::getArray);
        }
    }

    private void runRanks() throws IOException, InterruptedException {
        List<Process> ranks = new ArrayList<>();
        try (Store store = Store.host("127.0.0.1", 0)) {
            for (int rank = 0; rank < RANKS; rank++) ranks.add(start(rank, store));
            for (int rank = 0; rank < RANKS; rank++) {
                Process process = ranks.get(rank);
                boolean succeeded = process.waitFor(Duration.ofMinutes(3)) && process.exitValue() == 0;
                assertThat(succeeded).as(Files.readString(log(rank))).isTrue();
            }
        } finally {
            ranks.forEach(Process::destroyForcibly);
        }
    }

    private Process start(int rank, Store store) throws IOException {
        var builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        DataParallel.class.getName(),
                        folder.toString())
                .redirectErrorStream(true)
                .redirectOutput(log(rank).toFile());
        builder.environment()
                .putAll(Map.of(
                        "DJL_OFFLINE", "true",
                        "OPT_OUT_TRACKING", "true",
                        "OMP_NUM_THREADS", "1",
                        "RANK", String.valueOf(rank),
                        "LOCAL_RANK", String.valueOf(rank),
                        "WORLD_SIZE", String.valueOf(RANKS),
                        "MASTER_ADDR", "127.0.0.1",
                        "MASTER_PORT", String.valueOf(store.port()),
                        "CCL4J_EXTERNAL_STORE", "1"));
        return builder.start();
    }

    private Path log(int rank) {
        return folder.resolve(rank + ".log");
    }

    private float[] saved(int rank) throws Exception {
        try (Model model = DataParallel.newModel()) {
            model.load(folder, "rank" + rank);
            return joined(model, Parameter::getArray);
        }
    }

    private static float[] joined(Model model, Function<Parameter, NDArray> part) {
        NDList all = new NDList();
        model.getBlock()
                .getParameters()
                .values()
                .forEach(parameter -> all.add(part.apply(parameter).flatten()));
        return NDArrays.concat(all).toFloatArray();
    }
}
