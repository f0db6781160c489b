package io.ccl4j.mesh.ops;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static io.ccl4j.mesh.ops.ExplicitRedistribution.Option.DISABLED;
import static io.ccl4j.mesh.ops.ExplicitRedistribution.Option.STRICT;
import static io.ccl4j.mesh.ops.ExplicitRedistribution.Option.WARN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.ccl4j.CclException;
import io.ccl4j.mesh.CollectiveCounter;
import io.ccl4j.mesh.DTensor;
import io.ccl4j.mesh.DeviceMesh;
import io.ccl4j.mesh.Global;
import io.ccl4j.mesh.Ranks;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ExplicitRedistributionTest {
    private static final String MESSAGE = "Implicit redistribution occurred for matmul";
    private static final Operators OPERATORS = Operators.of(Engine.host());
    private static final Logger LOG = Logger.getLogger("io.ccl4j.mesh");
    private static final Global X = Global.random(new Random(1), 8, 128);
    private static final Global A = Global.random(new Random(2), 128, 128);

    private final Queue<LogRecord> logged = new ConcurrentLinkedQueue<>();

    @BeforeEach
    void captureTheLog() {
        LOG.setFilter(record -> !logged.add(record));
    }

    @AfterEach
    void releaseTheLog() {
        LOG.setFilter(null);
    }

    @Test
    void aMatmulOfRowShardsNeedsOneCollectiveWhichAScopeRefusesOrLogs() {
        Global product = Reference.matmul(X, A, 8, 128);
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world, 4);
                    DTensor x = X.on(mesh, shard(0));
                    DTensor a = A.on(mesh, shard(0));
                    var counter = CollectiveCounter.open(world)) {
                OPERATORS.matmul(x, a).close();
                assertThat(counter.total()).isEqualTo(1);
                try (var _ = ExplicitRedistribution.open()) {
                    assertRefused(x, a);
                }
                assertThat(counter.total()).isEqualTo(1);
                assertThat(ownWarnings()).isEmpty();
                try (var _ = ExplicitRedistribution.open(WARN);
                        DTensor result = OPERATORS.matmul(x, a)) {
                    assertThat(counter.total()).isEqualTo(2);
                    product.assertIsHeldBy(result, "warned");
                }
                assertThat(ownWarnings())
                        .containsExactly(MESSAGE + " while ExplicitRedistribution was active:"
                                + " FLOAT32[8, 128] as [shard(0)] on mesh [4] has to be redistributed to [shard(1)]");
            }
        });
    }

    @Test
    void strictAllowsTheExplicitForwardStepButNotTheSliceInTheBackwardStep() {
        Global ones = Global.of(new long[] {8, 128}, _ -> 1);
        Global loss = Reference.sum(Reference.matmul(X, A, 8, 128), null);
        Global gradientOfA = Global.of(
                A.shape(), index -> Reference.sum(column(X, index[0]), 0).at());
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world, 4);
                    DTensor x = X.on(mesh, shard(0));
                    DTensor a = A.on(mesh, shard(0));
                    DTensor gradient = ones.on(mesh, replicate());
                    var _ = ExplicitRedistribution.open(STRICT);
                    DTensor whole = a.redistribute(replicate());
                    var counter = CollectiveCounter.open(world);
                    DTensor y = OPERATORS.matmul(x, whole);
                    DTensor total = OPERATORS.sum(y);
                    DTensor turned = OPERATORS.transpose(x, 0, 1);
                    DTensor gradientOfX = OPERATORS.matmul(gradient, OPERATORS.transpose(whole, 0, 1))) {
                assertThat(y.placements()).containsExactly(shard(0));
                assertThat(total.placements()).containsExactly(partial());
                assertThat(turned.placements()).containsExactly(shard(1));
                assertThat(gradientOfX.placements()).containsExactly(replicate());

                assertRefused(turned, gradient);
                try (var _ = ExplicitRedistribution.open(DISABLED)) {
                    OPERATORS.matmul(turned, gradient).close();
                }
                assertRefused(turned, gradient);
                try (var _ = ExplicitRedistribution.open();
                        DTensor pending = OPERATORS.matmul(turned, gradient)) {
                    assertThat(pending.placements()).containsExactly(partial());
                    assertThat(counter.total()).isZero();
                    try (DTensor scattered = pending.redistribute(shard(0))) {
                        gradientOfA.assertIsHeldBy(scattered, "gradient");
                    }
                }
                assertRefused(turned, gradient);
                assertThat(counter).hasToString("{REDUCE_SCATTER=1}");
                loss.assertIsHeldBy(total, "loss");
            }
        });
    }

    @Test
    void anInnerScopeInheritsNothingAndScopesMayEndInAnyOrder() {
        Ranks.run(1, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    DTensor rows = Global.arange(2, 2).on(mesh, shard(0));
                    DTensor whole = Global.arange(2, 2).on(mesh, replicate())) {
                var outer = ExplicitRedistribution.open(STRICT, WARN);
                OPERATORS.matmul(whole, rows).close();
                assertThat(ownWarnings()).hasSize(1);
                var inner = ExplicitRedistribution.open();
                OPERATORS.matmul(whole, rows).close();
                assertRefused(rows, rows);
                outer.close();
                outer.close();
                assertRefused(rows, rows);
                Thread.ofVirtual().start(inner::close).join();
                OPERATORS.matmul(rows, rows).close();
                assertThat(ownWarnings()).hasSize(1);
            }
        });
    }

    @Test
    void warnsOnceForEachOperandThatMoves() {
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world, 2, 2);
                    DTensor a = Global.arange(4, 4).on(mesh, shard(0), replicate());
                    DTensor b = Global.arange(4, 4).on(mesh, replicate(), shard(1));
                    var _ = ExplicitRedistribution.open(STRICT, WARN)) {
                OPERATORS.add(a, b).close();
                assertThat(ownWarnings()).hasSize(2);
            }
        });
    }

    @Test
    void aScopeHoldsForItsOwnRankAlone() {
        Ranks.run(2, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    DTensor rows = Global.arange(2, 2).on(mesh, shard(0));
                    DTensor whole = Global.arange(2, 2).on(mesh, replicate());
                    var _ = world.rank() == 0 ? ExplicitRedistribution.open(STRICT) : null) {
                world.barrier();
                if (world.rank() == 0) assertRefused(whole, rows);
                else OPERATORS.matmul(whole, rows).close();
                world.barrier();
            }
        });
    }

    private List<String> ownWarnings() {
        return logged.stream()
                .filter(record ->
                        record.getLongThreadID() == Thread.currentThread().threadId())
                .filter(record -> record.getLevel().equals(Level.WARNING))
                .map(LogRecord::getMessage)
                .toList();
    }

    private static Global column(Global matrix, long column) {
        return Global.of(new long[] {matrix.shape()[0]}, index -> matrix.at(index[0], column));
    }

    private static void assertRefused(DTensor a, DTensor b) {
        assertThatExceptionOfType(CclException.class)
                .isThrownBy(() -> OPERATORS.matmul(a, b))
                .withMessageStartingWith(MESSAGE);
    }
}
