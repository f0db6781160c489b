package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Fixtures.HEAD_START;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclException;
import io.ccl4j.Envelope;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.Pending;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Receiving from any rank, and looking at a message before receiving it. */
final class AnySourceCases {
    private static final String TOPIC = "recvAny";

    /** The tag of a message that follows others, and so shows that those have reached the receiver. */
    private static final int LAST = 99;

    private AnySourceCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(3, TOPIC, "a late rank holds up no other", rank -> lateRank(rank, true)),
                Case.on(3, TOPIC, "nor does it when each rank has its own receive", rank -> lateRank(rank, false)),
                Case.on(2, TOPIC, "it takes its tag or any, in the order of sending", AnySourceCases::tags),
                Case.on(
                        2,
                        TOPIC,
                        "it takes turns with named receives, in the order of posting",
                        AnySourceCases::posted),
                Case.on(3, TOPIC, "ranks with many messages take turns", AnySourceCases::fair),
                Case.on(3, TOPIC, "it outlives all peers but the last", AnySourceCases::leaving),
                Case.on(2, TOPIC, "another size is a mismatch, and a bad tag is refused", AnySourceCases::misfit),
                Case.on(3, "probe", "it describes the oldest unclaimed message, and leaves it", AnySourceCases::probe));
    }

    private static TensorData value(int value) {
        return TensorData.of(INT32, value);
    }

    private static Tensor blank(RankContext rank) {
        return rank.tensor(value(-1), PLAIN);
    }

    /** Rank 1 sends only once rank 2's message has been delivered. */
    private static void lateRank(RankContext rank, boolean fromAny) {
        ProcessGroup group = rank.group();
        if (rank.id() != 0) {
            if (rank.id() == 1) rank.storeBarrier();
            group.send(rank.input(value(rank.id()), PLAIN), 0, 10 + rank.id());
            if (rank.id() == 2) rank.storeBarrier();
        } else if (fromAny) {
            equal("the first", group.recvAny(rank.output(value(2), PLAIN)), new Envelope(2, 12, INT32, 1));
            Pending<Envelope> second = group.async().recvAny(rank.output(value(1), PLAIN));
            rank.storeBarrier();
            equal("the second", second.toFuture().join(), new Envelope(1, 11, INT32, 1));
        } else {
            Work late = group.async().recv(rank.output(value(1), PLAIN), 1, 11);
            group.async().recv(rank.output(value(2), PLAIN), 2, 12).await();
            rank.storeBarrier();
            late.await();
        }
    }

    private static void tags(RankContext rank) {
        List<TensorData> data = List.of(
                rank.random(0, FLOAT16, 300, 500), rank.random(1, FLOAT16, 5, 19), rank.random(2, FLOAT16, 0, 19));
        if (rank.id() == 1) {
            List<Work> sends = new ArrayList<>();
            for (int i = 0; i < 3; i++) sends.add(rank.group().async().send(rank.input(data.get(i), NZ), 0, 7 - i));
            sends.forEach(Work::await);
            return;
        }
        ProcessGroup group = rank.group();
        equal("tag 6", group.recvAny(rank.output(data.get(1), NZ), 6), new Envelope(1, 6, FLOAT16, 95));
        equal("the oldest", group.recvAny(rank.output(data.get(0), PLAIN)), new Envelope(1, 7, FLOAT16, 150_000));
        equal("the last", group.recvAny(rank.output(data.get(2), PLAIN)), new Envelope(1, 5, FLOAT16, 0));
    }

    private static void posted(RankContext rank) {
        AsyncGroup async = rank.group().async();
        List<Work> works = new ArrayList<>();
        for (int i = 0; i < 6 && rank.id() == 0; i++) {
            Tensor tensor = rank.output(value(i), PLAIN);
            works.add(
                    i % 3 == 0
                            ? async.recvAny(tensor)
                            : i % 3 == 1 ? async.recv(tensor, 1, 4) : async.recvAny(tensor, 4));
        }
        rank.storeBarrier();
        for (int i = 0; i < 6 && rank.id() == 1; i++) rank.group().send(rank.input(value(i), PLAIN), 0, 4);
        works.forEach(Work::await);
    }

    private static void fair(RankContext rank) {
        ProcessGroup group = rank.group();
        int each = 10;
        if (rank.id() != 0) {
            List<Work> sends = new ArrayList<>();
            for (int i = 0; i < each; i++) sends.add(group.async().send(rank.input(value(i), PLAIN), 0));
            group.send(blank(rank), 0, LAST);
            sends.forEach(Work::await);
            return;
        }
        for (int peer = 1; peer <= 2; peer++) group.recv(blank(rank), peer, LAST);
        int previous = 0;
        for (int i = 0; i < 2 * each; i++) {
            int source = group.recvAny(rank.output(value(i / 2), PLAIN)).source();
            check(source != previous, "rank " + source + " was served twice in a row");
            previous = source;
        }
    }

    private static void leaving(RankContext rank) {
        try (ProcessGroup group = rank.group().newGroup()) {
            if (rank.id() == 0) {
                Pending<Envelope> waiting = group.async().recvAny(rank.output(value(2), PLAIN));
                rank.storeBarrier();
                rank.storeBarrier();
                equal("the source", waiting.result().source(), 2);
                fails(PeerLostException.class, () -> group.probe(ChronoUnit.FOREVER.getDuration()), "left");
                fails(PeerLostException.class, () -> group.recvAny(blank(rank)), "all the other ranks");
                return;
            }
            rank.storeBarrier();
            if (rank.id() == 1) leave(group);
            rank.storeBarrier();
            if (rank.id() == 1) return;
            // This gives the news of rank 1 time to reach rank 0.
            check(group.probe(HEAD_START).isEmpty(), "a message from nowhere");
            group.send(rank.input(value(2), PLAIN), 0);
        }
    }

    private static void leave(ProcessGroup group) {
        group.close();
    }

    private static void misfit(RankContext rank) {
        Checks.refused(() -> rank.group().recvAny(blank(rank), -1), "tag -1");
        Checks.refused(() -> rank.group().probe(Duration.ofSeconds(-1)), "negative");
        try (ProcessGroup group = rank.group().newGroup()) {
            if (rank.id() == 0) {
                fails(MismatchException.class, () -> group.recvAny(blank(rank)), "rank 1", "2 INT32", "1 INT32");
                return;
            }
            try {
                group.send(rank.input(TensorData.of(INT32, 1, 2), PLAIN), 0);
            } catch (CclException e) {
                // A backend that buffers the message never learns that the receiver has rejected it.
                check(e instanceof MismatchException, "the sender got " + e);
            }
        }
    }

    private static void probe(RankContext rank) {
        ProcessGroup group = rank.group();
        TensorData large = rank.random(0, FLOAT16, 600, 500);
        if (rank.id() == 0) {
            equal("the probe before any send", group.probe(Duration.ZERO), Optional.empty());
            Work claimed = group.async().recv(rank.output(value(3), PLAIN), 1, 3);
            rank.storeBarrier();
            var oldest = Optional.of(new Envelope(2, 5, FLOAT16, 300_000));
            equal("the probe", group.probe(group.timeout()), oldest);
            rank.storeBarrier();
            claimed.await();
            equal("the second probe", group.probe(Duration.ZERO), oldest);
            equal("the message", Optional.of(group.recvAny(rank.output(large, NZ))), oldest);
            equal("the third probe", group.probe(Duration.ZERO), Optional.of(new Envelope(1, 8, INT32, 1)));
            group.recv(rank.output(value(8), PLAIN), 1, 8);
            equal("the probe of nothing", group.probe(HEAD_START), Optional.empty());
            return;
        }
        rank.storeBarrier();
        if (rank.id() == 1) rank.storeBarrier();
        Work send = rank.id() == 2
                ? group.async().send(rank.input(large, PLAIN), 0, 5)
                : group.async().send(rank.input(value(8), PLAIN), 0, 8);
        if (rank.id() == 1) group.send(rank.input(value(3), PLAIN), 0, 3);
        else rank.storeBarrier();
        send.await();
    }
}
