package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Fixtures.HEAD_START;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Codec;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Work that has met no partner can be taken back, by its user or by its own time limit. */
final class CancelCases {
    private static final String TOPIC = "cancel";

    /** So many elements that no backend buffers the send. */
    private static final long LARGE = 70_001;

    private CancelCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(2, TOPIC, "a cancelled call moves nothing, and the group goes on", CancelCases::cancelled),
                Case.on(2, TOPIC, "a future cancels its work", CancelCases::future),
                Case.on(2, TOPIC, "what has started, and a collective, cannot be", CancelCases::tooLate),
                Case.on(2, TOPIC, "small sends can be, once the buffers are full", CancelCases::flood),
                Case.on(2, TOPIC, "both ends agree on a race with the match", CancelCases::race),
                Case.on(2, "withTimeout", "a call that meets no partner is cancelled", CancelCases::expiry),
                Case.on(2, "withTimeout", "a receive may outlast the group's timeout", CancelCases::forever),
                Case.on(2, "withTimeout", "a collective fails the group at its limit", CancelCases::collective));
    }

    /** Calls of rank 0 that wait for rank 1. Their tensors must stay as they are. */
    private static Map<String, Function<AsyncGroup, Work>> waitingCalls(RankContext rank) {
        Tensor small = rank.input(rank.random(0, INT32, 3, 5), NZ);
        Tensor other = rank.input(rank.random(1, INT32, 11), PLAIN);
        Tensor large = rank.input(rank.random(2, INT32, LARGE), PLAIN);
        return Map.of(
                "recv", async -> async.recv(small, 1),
                "recvAny", async -> async.recvAny(other),
                "recvTensors", async -> async.recvTensors(1),
                "a list of receives", async -> async.recv(List.of(small, other), 1),
                "a batch of receives",
                        async -> async.batch().recv(small, 1).recv(other, 1, 3).submit(),
                "send", async -> async.send(large, 1),
                "a list of sends", async -> async.send(List.of(large, large), 1));
    }

    private static void cancelled(RankContext rank) {
        if (rank.id() == 0) {
            waitingCalls(rank)
                    .forEach((name, call) -> rank.step(name, () -> {
                        for (Duration wait : List.of(Duration.ZERO, Duration.ofMillis(20))) {
                            Work work = call.apply(rank.group().async());
                            fails(CclTimeoutException.class, () -> work.await(wait));
                            check(work.cancel() && work.isDone() && work.cancel(), "it was not cancelled");
                            fails(CancellationException.class, work::await);
                        }
                    }));
        }
        nothingIsLeft(rank);
    }

    private static void nothingIsLeft(RankContext rank) {
        rank.storeBarrier();
        equal("what is left", rank.group().probe(Duration.ZERO), Optional.empty());
        rank.storeBarrier();
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void future(RankContext rank) {
        if (rank.id() == 0) {
            waitingCalls(rank)
                    .forEach((name, call) -> rank.step(name, () -> {
                        Work work = call.apply(rank.group().async());
                        CompletableFuture<?> other = work.toFuture();
                        CompletableFuture<?> future = work.toFuture();
                        check(future.cancel(false) && future.isCancelled(), "the future was not cancelled");
                        fails(CancellationException.class, work::await);
                        fails(CancellationException.class, other::join);
                    }));
        }
        nothingIsLeft(rank);
    }

    private static void tooLate(RankContext rank) {
        AsyncGroup async = rank.group().async();
        TensorData data = rank.random(0, INT32, LARGE);
        if (rank.id() == 1) rank.storeBarrier();
        Work sum = async.allReduce(rank.inPlace(TensorData.of(INT32, 2), TensorData.of(INT32, 4), PLAIN));
        check(!sum.cancel() && !sum.toFuture().cancel(true), "a collective was cancelled");
        if (rank.id() == 0) rank.storeBarrier();
        sum.await();

        if (rank.id() == 1) {
            rank.group().recv(rank.output(data, PLAIN), 0);
            rank.storeBarrier();
            rank.storeBarrier();
            rank.group().recv(rank.output(data, PLAIN), 0);
            return;
        }
        Tensor tensor = rank.input(data, PLAIN);
        Work half = async.send(List.of(tensor, tensor), 1);
        rank.storeBarrier();
        check(!half.cancel(), "a list was cancelled after its first message had arrived");
        rank.storeBarrier();
        half.await();
        check(!half.cancel(), "finished work was cancelled");
    }

    /** Each message that was not cancelled must arrive, in order. */
    private static void flood(RankContext rank) {
        ProcessGroup group = rank.group();
        List<TensorData> data = IntStream.range(0, 40)
                .mapToObj(i -> rank.random(i, INT32, 50_000))
                .toList();
        if (rank.id() == 1) {
            for (String index : group.objects(Codec.STRING).recv(0).split(" ", -1)) {
                group.recv(rank.output(data.get(Integer.parseInt(index)), PLAIN), 0);
            }
        } else {
            List<Work> sends = data.stream()
                    .map(each -> group.async().send(rank.input(each, PLAIN), 1))
                    .toList();
            List<Integer> kept = IntStream.range(0, 40)
                    .filter(i -> i % 2 == 0 || !sends.get(i).cancel())
                    .boxed()
                    .toList();
            check(kept.size() < 40, "8 MB of sends were all buffered");
            var names = kept.stream().map(String::valueOf).toList();
            group.objects(Codec.STRING).send(String.join(" ", names), 1);
            kept.forEach(i -> sends.get(i).await());
        }
        nothingIsLeft(rank);
    }

    /** Whichever end cancels, the other follows if and only if that has succeeded. */
    private static void race(RankContext rank) {
        ProcessGroup group = rank.group();
        Tensor tensor = rank.own(rank.device().zeros(INT32, LARGE));
        for (int round = 0; round < 24; round++) {
            tensor.fill(rank.id() == 0 ? round : -1);
            group.barrier();
            Work work = rank.id() == 0
                    ? group.async().send(tensor, 1)
                    : group.async().recv(tensor, 0);
            var _ = group.probe(Duration.ofNanos(round / 3 * 30_000L));
            boolean early = round % 3 != rank.id() && work.cancel();
            boolean cancelled =
                    group.objects(Codec.STRING).allGather(String.valueOf(early)).contains("true");
            equal("cancel() in round " + round, work.cancel(), cancelled);
            if (!cancelled) work.await();
            if (rank.id() == 1)
                equal("the value in round " + round, tensor.narrow(0, 0, 1).toIntArray()[0], cancelled ? -1 : round);
        }
    }

    private static void expiry(RankContext rank) {
        Checks.refused(() -> rank.group().async().withTimeout(Duration.ZERO), "above 0");
        if (rank.id() == 0) {
            AsyncGroup hasty = rank.group().async().withTimeout(Duration.ofMillis(30));
            waitingCalls(rank)
                    .forEach((name, call) -> rank.step(name, () -> {
                        Work work = call.apply(hasty);
                        work.toFuture().handle((_, _) -> "").join();
                        fails(CclTimeoutException.class, work::await, "0.03 s", "cancelled");
                    }));
        }
        nothingIsLeft(rank);
    }

    private static void forever(RankContext rank) {
        rank.storeBarrier();
        try (ProcessGroup group = rank.group().newGroup(Map.of("CCL4J_TIMEOUT", "2"))) {
            AsyncGroup patient = group.async().withTimeout(ChronoUnit.FOREVER.getDuration());
            TensorData data = rank.random(0, INT32, 9);
            if (rank.id() == 1) {
                rank.storeBarrier();
                patient.send(rank.input(data, PLAIN), 0).await();
                return;
            }
            Work receive = patient.recv(rank.output(data, PLAIN), 1);
            fails(CclTimeoutException.class, () -> receive.await(Duration.ofMillis(2200)), "still running");
            rank.storeBarrier();
            receive.await();
        }
    }

    private static void collective(RankContext rank) {
        try (ProcessGroup group = rank.group().newGroup()) {
            if (rank.id() == 0) {
                Work work =
                        group.async().withTimeout(HEAD_START).allReduce(rank.tensor(TensorData.of(INT32, 1), PLAIN));
                Checks.blames(fails(CclTimeoutException.class, work::await, "0.1 s"), 1);
                check(group.failure().isPresent(), "the group has not failed");
            }
            rank.storeBarrier();
        }
    }
}
