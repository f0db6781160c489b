package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.ProcessGroup;
import io.ccl4j.StatusMXBean;
import io.ccl4j.StatusMXBean.GroupStatus;
import io.ccl4j.StatusMXBean.OperationStatus;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.spi.BackendSupport;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import javax.management.JMX;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

class StatusBeanTest {
    /** No other test has a group of this name, which may be open at the same time. */
    private static final String GROUP = "world[4, 3, 2, 1, 0]";

    private static void await(BooleanSupplier condition) {
        assertThat(BackendSupport.await(condition, Duration.ofMinutes(1))).isTrue();
    }

    private static List<GroupStatus> ours(StatusMXBean bean) {
        return bean.getGroups().stream()
                .filter(group -> group.name().equals(GROUP))
                .toList();
    }

    private static List<String> waits(StatusMXBean bean, int rank) {
        return ours(bean).stream()
                .filter(group -> group.rank() == rank)
                .flatMap(group -> group.unfinished().stream())
                .map(operation -> operation.operation() + " " + operation.waitingFor())
                .sorted()
                .toList();
    }

    @Test
    void theBeanNamesTheRanksThatEachOperationWaitsFor() throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        var name = new ObjectName(StatusMXBean.NAME);
        StatusMXBean bean = JMX.newMXBeanProxy(server, name, StatusMXBean.class);

        LocalRanks.run(5, builder -> builder.backend("cpu"), world -> {
            try (ProcessGroup group = world.newGroup(4, 3, 2, 1, 0);
                    Tensor sum = world.device().zeros(DType.FLOAT32, 3);
                    Tensor parts = world.device().zeros(DType.FLOAT32, 3)) {
                Work batch = group.rank() != 1
                        ? null
                        : group.batch()
                                .recv(parts.narrow(0, 0, 1), 0)
                                .recv(parts.narrow(0, 1, 1), 4)
                                .submit();
                if (group.rank() == 0) group.send(parts.narrow(0, 0, 1), 1);
                if (group.rank() == 4) {
                    await(() -> server.isRegistered(name));
                    // Rank 1 never hears from rank 4 in this all-reduce, but only from ranks that wait too.
                    await(() -> waits(bean, 1).equals(List.of("allReduce [4]", "batch [4]")));
                    await(() -> waits(bean, 3).equals(List.of("allReduce [4]")));
                    assertThat(waits(bean, 4)).isEmpty();
                    checkDetails(bean);
                    group.send(parts.narrow(0, 0, 1), 1);
                }
                group.allReduce(sum);
                if (batch != null) batch.await();
                world.barrier();
                if (group.rank() == 4)
                    assertThat(ours(bean))
                            .hasSize(5)
                            .allMatch(each -> each.unfinished().isEmpty());
                world.barrier();
            }
            world.barrier();
            if (world.rank() == 0) assertThat(ours(bean)).isEmpty();
        });
    }

    private static void checkDetails(StatusMXBean bean) {
        GroupStatus group =
                ours(bean).stream().filter(each -> each.rank() == 3).findFirst().orElseThrow();
        assertThat(group)
                .extracting(GroupStatus::size, GroupStatus::backend, GroupStatus::failure)
                .containsExactly(5, "cpu", "");
        OperationStatus operation = group.unfinished().getFirst();
        assertThat(operation.sequence()).isOne();
        assertThat(operation.bytes()).isEqualTo(12);
        await(() -> ours(bean).stream()
                .filter(each -> each.rank() == 3)
                .anyMatch(each -> each.unfinished().getFirst().ageMillis() > operation.ageMillis()));
        assertThat(bean.getReport()).contains("allReduce (collective 1 of group " + GROUP + "), 12 bytes: ");
    }
}
