package io.ccl4j.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.mesh.CollectiveCounter.Kind;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CollectiveCounterTest {
    @Test
    void countsEachKindOfDirectCallButNoSendOrReceive() {
        Ranks.run(2, world -> {
            try (Tensor one = world.device().zeros(DType.INT32, 1);
                    Tensor two = world.device().zeros(DType.INT32, 2);
                    var counter = CollectiveCounter.open(world)) {
                world.broadcast(one, 0);
                world.reduce(one, 0);
                world.allGather(two, one);
                world.gather(two, one, 0);
                world.scatter(one, two, 0);
                world.reduceScatter(one, two);
                world.allToAll(two, two);
                world.barrier();
                if (world.rank() == 0) world.send(one, 1);
                else world.recv(one, 0);
                Work work = world.async().allReduce(one);
                assertThat(Kind.values()).allMatch(kind -> counter.count(kind) == 1);
                assertThat(counter.total()).isEqualTo(Kind.values().length);
                work.await();
            }
        });
    }

    @Test
    void scopesNestAndSeeOneRankAndOneFamilyOfGroups() {
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world, 2, 2);
                    DTensor tensor = Global.arange(4).on(mesh, Placement.partial(), Placement.shard(0))) {
                var outer = CollectiveCounter.open(world);
                if (world.rank() < 2) mesh.group(1).barrier();
                var inner = CollectiveCounter.open(mesh.group(0));
                tensor.full().close();
                inner.close();
                mesh.group(0).barrier();
                outer.close();
                outer.close();
                world.barrier();
                long barriers = world.rank() < 2 ? 2 : 1;
                assertThat(inner).hasToString("{ALL_REDUCE=1}");
                assertThat(outer.counts())
                        .isEqualTo(Map.of(Kind.ALL_REDUCE, 1L, Kind.ALL_GATHER, 1L, Kind.BARRIER, barriers));
            }
        });
    }
}
