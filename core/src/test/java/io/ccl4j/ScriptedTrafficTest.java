package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each group has one thread, so its blocking calls are attempted without matching. The groups share the devices and the
 * ranks are often late, so those attempts keep having to give way.
 */
class ScriptedTrafficTest {
    @Test
    @Tag("slow")
    void everyMessageAndSumArrives() {
        play(3, 0, 80);
    }

    /** With an odd seed the vendor is like NCCL, so a group's first batch races with its first collective. */
    @Test
    @Tag("slow")
    void everyMessageAndSumArrivesInYoungGroups() {
        for (int seed = 1; seed < 20; seed += 2) play(4, seed, 12);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4})
    @Tag("exhaustive")
    void everyMessageAndSumArrivesWithManySeeds(int size) {
        for (int seed = 1; seed <= 10; seed++) play(size, seed, 300);
    }

    private static void play(int size, int seed, int steps) {
        try (var cluster = new Cluster(size, seed % 2 == 1)) {
            cluster.onAll(rank -> {
                List<Script> scripts = IntStream.range(0, 1 + (seed + 1) % 3)
                        .mapToObj(index -> new Script(rank.world.newGroup(), 10L * seed + index))
                        .toList();
                scripts.stream()
                        .map(script -> Cluster.start(() -> script.play(steps)))
                        .toList()
                        .forEach(Cluster.Running::succeeds);
            });
        }
    }

    /** All ranks draw the same steps, and each takes its own part in them. */
    private static final class Script {
        private record Unfinished(Work work, Tensor tensor, int expected) {}

        private final ProcessGroup group;
        private final Random common;
        private final Random own;
        private final List<Unfinished> unfinished = new ArrayList<>();

        Script(ProcessGroup group, long seed) {
            this.group = group;
            common = new Random(seed);
            own = new Random(seed * 31 + group.rank() + 1);
        }

        void play(int steps) {
            int first = 0;
            int second = 1;
            for (int step = 1; step <= steps; step++) {
                if (common.nextInt(8) == 0) {
                    first = common.nextInt(group.size());
                    second = (first + 1 + common.nextInt(group.size() - 1)) % group.size();
                }
                if (own.nextInt(16) == 0) LockSupport.parkNanos(own.nextInt(3_000_000));
                switch (common.nextInt(12)) {
                    case 0 -> sum(step);
                    case 1 -> shift(step);
                    case 2, 3, 4, 5, 6 -> pass(step, first, second);
                    default -> pass(step, second, first);
                }
                if (own.nextInt(8) == 0) finishAll();
            }
            finishAll();
        }

        private void sum(int step) {
            Tensor tensor = group.device().tensor(new int[] {step});
            if (own.nextInt(4) == 0) {
                unfinished.add(new Unfinished(group.async().allReduce(tensor), tensor, step * group.size()));
            } else {
                group.allReduce(tensor);
                check(tensor, step * group.size());
            }
        }

        private void shift(int step) {
            try (Tensor sent = group.device().tensor(new int[] {step})) {
                Tensor received = group.device().tensor(new int[1]);
                group.batch()
                        .send(sent, (group.rank() + 1) % group.size())
                        .recv(received, (group.rank() + group.size() - 1) % group.size())
                        .submit()
                        .await();
                check(received, step);
            }
        }

        /** Most messages have one tag, so a call that overtakes another gets the wrong value. */
        private void pass(int step, int from, int to) {
            int tag = common.nextInt(8) / 7;
            if (group.rank() != from && group.rank() != to) return;
            boolean sends = group.rank() == from;
            Tensor tensor = group.device().tensor(new int[] {sends ? step : 0});
            if (own.nextInt(8) == 0) {
                AsyncGroup async = group.async();
                Work work = sends ? async.send(tensor, to, tag) : async.recv(tensor, from, tag);
                unfinished.add(new Unfinished(work, tensor, step));
                return;
            }
            if (sends) group.send(tensor, to, tag);
            else group.recv(tensor, from, tag);
            check(tensor, step);
        }

        private void finishAll() {
            for (Unfinished each : unfinished) {
                each.work.await();
                check(each.tensor, each.expected);
            }
            unfinished.clear();
        }

        private static void check(Tensor tensor, int expected) {
            try (tensor) {
                assertThat(tensor.toIntArray()).containsExactly(expected);
            }
        }
    }
}
