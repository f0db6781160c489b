package io.ccl4j.examples;

import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Function1;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** Logistic regression in one Spark stage: each partition is a rank, and gradients never pass through the driver. */
public final class LogisticRegression {
    static final int STEPS = 200;
    static final double LEARNING_RATE = 1;

    /** An example, whose label is 0 or 1. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Row(double[] features, int label) implements Serializable {}

    private LogisticRegression() {}

    public static void main(String[] arguments) {
        SparkConf conf = new SparkConf()
                .setAppName("logistic-regression")
                .setIfMissing("spark.master", "local[2]")
                .setIfMissing("spark.ui.enabled", "false");
        try (var spark = new JavaSparkContext(conf)) {
            spark.setLogLevel("WARN");
            double[] truth = {2, -3, 0.5};
            List<double[]> models = train(spark.parallelize(sample(truth, 10_000), 2), truth.length);
            IO.println("true weights " + Arrays.toString(truth) + ", learnt " + Arrays.toString(models.getFirst()));
        }
    }

    /** Returns the weights of every partition, which are equal. */
    static List<double[]> train(JavaRDD<Row> rows, int features) {
        String driver = rows.context().getConf().get("spark.driver.host");
        String secret = UUID.randomUUID().toString();
        try (Store store = Store.host(driver, 0)) {
            int port = store.port();
            return inBarrierTasks(rows, partition -> {
                BarrierTaskContext task = BarrierTaskContext.get();
                try (Store meetingPoint = Store.connect(driver, port);
                        ProcessGroup world = ProcessGroup.builder()
                                .backend("cpu")
                                .rank(task.partitionId())
                                .size(task.numPartitions())
                                .store(meetingPoint)
                                .secret(secret)
                                .init()) {
                    return descend(world, partition, features);
                }
            });
        }
    }

    private static double[] descend(ProcessGroup world, List<Row> rows, int features) {
        double[] weights = new double[features];
        // The gradient, and after it the number of rows, since partitions differ in size.
        double[] sums = new double[features + 1];
        try (Tensor shared = world.device().wrap(sums)) {
            for (int step = 0; step < STEPS; step++) {
                Arrays.fill(sums, 0);
                for (Row row : rows) {
                    double error = probability(weights, row.features()) - row.label();
                    for (int i = 0; i < features; i++) sums[i] += error * row.features()[i];
                }
                sums[features] = rows.size();
                world.allReduce(shared);
                for (int i = 0; i < features; i++) weights[i] -= LEARNING_RATE * sums[i] / sums[features];
            }
        }
        return weights;
    }

    private static double probability(double[] weights, double[] features) {
        double score = 0;
        for (int i = 0; i < weights.length; i++) score += weights[i] * features[i];
        return 1 / (1 + Math.exp(-score));
    }

    static List<Row> sample(double[] truth, int count) {
        var random = new Random(1);
        return IntStream.range(0, count)
                .mapToObj(_ -> {
                    double[] features = random.doubles(truth.length, -2, 2).toArray();
                    return new Row(features, random.nextDouble() < probability(truth, features) ? 1 : 0);
                })
                .toList();
    }

    private interface Task extends Serializable {
        double[] run(List<Row> partition);
    }

    /** Barrier mode starts all tasks together, and restarts all if one fails. Spark offers it in its Scala API only. */
    private static List<double[]> inBarrierTasks(JavaRDD<Row> rows, Task task) {
        var body = (Function1<Iterator<Row>, Iterator<double[]>> & Serializable) partition -> {
            List<Row> all = new ArrayList<>();
            CollectionConverters.asJava(partition).forEachRemaining(all::add);
            return CollectionConverters.asScala(List.of(task.run(all)).iterator());
        };
        ClassTag<double[]> type = ClassTag.apply(double[].class);
        return rows.rdd().barrier().mapPartitions(body, false, type).toJavaRDD().collect();
    }
}
