package io.ccl4j.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.ccl4j.examples.LogisticRegression.Row;
import io.netty.util.Version;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The limit is below ccl4j's timeout, so no test passes by waiting that out. */
@Timeout(180)
class LogisticRegressionTest {
    private static final double[] TRUTH = {2, -3, 0.5};
    private static final List<Row> ROWS = LogisticRegression.sample(TRUTH, 5000);

    @AutoClose
    private static JavaSparkContext spark;

    @BeforeAll
    static void startSpark() {
        spark = new JavaSparkContext("local[3]", "test", new SparkConf().set("spark.ui.enabled", "false"));
    }

    private static double[] trainedWithoutSparkOrRanks() {
        double[] weights = new double[3];
        for (int step = 0; step < LogisticRegression.STEPS; step++) {
            double[] old = weights.clone();
            for (Row row : ROWS) {
                double[] x = row.features();
                double error = 1 / (1 + Math.exp(-old[0] * x[0] - old[1] * x[1] - old[2] * x[2])) - row.label();
                for (int i = 0; i < 3; i++) weights[i] -= LogisticRegression.LEARNING_RATE * error * x[i] / ROWS.size();
            }
        }
        return weights;
    }

    @Test
    void unevenAndEmptyPartitionsLearnWhatOneLoopDoes() {
        JavaRDD<Row> rows = spark.parallelize(List.of(List.of(0, 700), List.of(700, 700), List.of(700, 5000)), 3)
                .flatMap(range -> ROWS.subList(range.get(0), range.get(1)).iterator());
        List<double[]> models = LogisticRegression.train(rows, 3);
        assertThat(models).hasSize(3).allSatisfy(model -> assertThat(model).isEqualTo(models.getFirst()));
        assertThat(models.getFirst())
                .containsExactly(trainedWithoutSparkOrRanks(), within(1e-9))
                .containsExactly(TRUTH, within(0.25));
    }

    @Test
    void aTaskThatFailsEndsTheStageAndTheNextOneTrains() {
        List<Row> spoilt = new ArrayList<>(ROWS);
        spoilt.add(new Row(new double[1], 0));
        assertThatThrownBy(() -> LogisticRegression.train(spark.parallelize(spoilt, 2), 3))
                .hasMessageFindingMatch("ArrayIndexOutOfBoundsException|PeerLostException");
        assertThat(LogisticRegression.train(spark.parallelize(ROWS, 2), 3).getFirst())
                .containsExactly(trainedWithoutSparkOrRanks(), within(1e-9));
    }

    @Test
    void allOfThisRunsOnSparksOlderNetty() {
        assertThat(Version.identify().get("netty-transport").artifactVersion()).isEqualTo("4.2.13.Final");
    }
}
