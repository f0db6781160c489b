package io.ccl4j.examples;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;

/**
 * Trains a small network in DJL, with each rank on its own rows of every batch. With an argument, each rank saves its
 * model in that folder.
 */
public final class DataParallel {
    static final int FEATURES = 4;
    static final int BATCH = 64;
    static final int STEPS = 100;

    static {
        // Before DJL starts. Otherwise it calls a cloud's metadata address, and may download libraries.
        System.setProperty("ai.djl.offline", "true");
        System.setProperty("OPT_OUT_TRACKING", "true");
        System.setProperty("PYTORCH_FLAVOR", "cpu");
    }

    private DataParallel() {}

    public static void main(String[] arguments) throws IOException {
        try (ProcessGroup world = ProcessGroup.init("cpu");
                Model model = newModel();
                Trainer trainer = newTrainer(model, world.rank())) {
            // The block lists its parameters in the same order on every rank.
            List<Parameter> parameters = model.getBlock().getParameters().values();
            for (Parameter parameter : parameters) world.broadcast(wrap(world, parameter.getArray()), 0);

            int from = BATCH * world.rank() / world.size();
            int to = BATCH * (world.rank() + 1) / world.size();
            for (int step = 0; step < STEPS; step++) {
                try (NDManager scope = trainer.getManager().newSubManager()) {
                    float loss = backward(trainer, scope, step, from, to);
                    if (world.rank() == 0 && step % 20 == 0) IO.println("step " + step + ": rank 0's loss " + loss);
                    NDList gradients = new NDList();
                    for (Parameter parameter : parameters)
                        gradients.add(parameter.getArray().getGradient());
                    gradients.attach(scope);
                    world.allReduce(gradients.stream()
                            .map(gradient -> wrap(world, gradient))
                            .toList());
                    trainer.step();
                }
            }
            if (arguments.length > 0) model.save(Path.of(arguments[0]), "rank" + world.rank());
        }
    }

    /** A tensor on the array's own memory, so a collective changes the array. It owns nothing, and needs no closing. */
    private static Tensor wrap(ProcessGroup world, NDArray array) {
        return world.device().wrap(MemorySegment.ofBuffer(array.toByteBuffer(true)), DType.FLOAT32);
    }

    static Model newModel() {
        Model model = Model.newInstance("mlp", Device.cpu());
        model.setBlock(new SequentialBlock()
                .add(Linear.builder().setUnits(16).build())
                .add(Activation.tanhBlock())
                .add(Linear.builder().setUnits(1).build()));
        return model;
    }

    static Trainer newTrainer(Model model, int seed) {
        Engine.getInstance().setRandomSeed(seed);
        Optimizer sgd = Optimizer.sgd()
                .setLearningRateTracker(Tracker.fixed(0.1f))
                .optMomentum(0.9f)
                .build();
        Trainer trainer = model.newTrainer(
                new DefaultTrainingConfig(Loss.l2Loss()).optOptimizer(sgd).optDevices(new Device[] {Device.cpu()}));
        trainer.initialize(new Shape(BATCH, FEATURES));
        return trainer;
    }

    /** Returns the mean loss of some rows of a batch, and leaves their share of its gradient in the parameters. */
    static float backward(Trainer trainer, NDManager scope, int step, int from, int to) {
        var random = new Random(step);
        float[] values = new float[BATCH * FEATURES];
        for (int i = 0; i < values.length; i++) values[i] = random.nextFloat(-2, 2);
        NDArray features = scope.create(values, new Shape(BATCH, FEATURES)).get("{}:{}", from, to);
        NDArray labels = features.sin().mean(new int[] {1}, true);
        try (GradientCollector collector = trainer.newGradientCollector()) {
            NDArray predictions = trainer.forward(new NDList(features)).singletonOrThrow();
            // The factors are arrays of the scope. DJL 0.36 lets go of a plain number's memory before the backward
            // pass reads it, in Loss.l2Loss too, so a garbage collection in between would spoil the gradients.
            NDArray loss = predictions.sub(labels).square().mean().mul(scope.create(0.5f));
            collector.backward(loss.mul(scope.create((float) (to - from) / BATCH)));
            return loss.getFloat();
        }
    }
}
