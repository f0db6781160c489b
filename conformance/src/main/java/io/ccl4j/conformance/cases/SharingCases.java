package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.CclException;
import io.ccl4j.Codec;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.List;
import java.util.stream.Stream;

/** A peer maps a tensor's own memory. */
final class SharingCases {
    private static final String TOPIC = "share";

    private SharingCases() {}

    static List<Case> all() {
        return List.of(
                sharing(2, "each rank overwrites the peer's number with its own, twice", SharingCases::overwrite),
                sharing(2, "views and formats keep their layout and their neighbours", SharingCases::views),
                sharing(2, "tensors are opened in order, empty and repeated ones too", SharingCases::inOrder),
                sharing(2, "an import serves in operations", SharingCases::inOperations),
                sharing(3, "memory lasts until the last importer has closed", SharingCases::outlives),
                sharing(2, "wrapped memory and bad peers are refused", SharingCases::refusals));
    }

    /** Ranks on different hosts cannot share, nor can some devices. They must say so, and leave the group usable. */
    private static Case sharing(int ranks, String description, Case.Body body) {
        return Case.on(ranks, TOPIC, description, rank -> {
            List<String> refusals = rank.group().objects(Codec.STRING).allGather(refusal(rank));
            if (refusals.stream().allMatch(String::isEmpty)) body.run(rank);
            else rank.notApplicable(refusals.stream().max(String::compareTo).orElseThrow());
            Fixtures.stillWorks(rank, rank.group());
        });
    }

    /** Shares a tensor with every other rank, and returns why that was refused, or the empty string. */
    private static String refusal(RankContext rank) {
        Tensor tensor = rank.tensor(TensorData.of(INT32, rank.id()), PLAIN);
        String reason = "";
        for (int peer = 0; peer < rank.size(); peer++) {
            if (peer == rank.id()) continue;
            try {
                rank.group().share(tensor, peer);
                rank.group().openShared(peer).close();
            } catch (CclException e) {
                if (!e.getClass().equals(CclException.class)
                        || rank.group().failure().isPresent()) throw e;
                reason = String.valueOf(e.getMessage());
            }
        }
        return reason;
    }

    private static void overwrite(RankContext rank) {
        int peer = 1 - rank.id();
        for (int round = 1; round <= 2; round++) {
            rank.step("round " + round, () -> {
                rank.group()
                        .share(rank.inPlace(TensorData.of(INT32, rank.id()), TensorData.of(INT32, peer), PLAIN), peer);
                try (Tensor theirs = rank.group().openShared(peer)) {
                    equal("the device", theirs.device(), rank.device());
                    Fixtures.holds(theirs, TensorData.of(INT32, peer), 1);
                    theirs.fill(rank.id());
                    rank.group().barrier();
                }
            });
        }
    }

    private static void views(RankContext rank) {
        for (TensorLayout layout :
                Stream.concat(TensorLayout.VIEWS.stream(), Stream.of(NZ)).toList()) {
            rank.step(layout, () -> {
                TensorData before = rank.random(0, FLOAT32, 2, 5, 19);
                TensorData after = rank.random(1, FLOAT32, 2, 5, 19);
                if (rank.id() == 0) {
                    rank.group().share(rank.inPlace(before, after, layout), 1);
                } else {
                    Tensor twin = rank.input(after, layout);
                    try (Tensor theirs = rank.group().openShared(0)) {
                        equal("the format", theirs.format(), twin.format());
                        Fixtures.holds(theirs, before, twin.strides());
                        theirs.copyFrom(twin);
                    }
                }
                rank.group().barrier();
            });
        }
    }

    private static void inOrder(RankContext rank) {
        TensorData data = rank.random(0, INT32, 4, 3);
        if (rank.id() == 0) {
            Tensor whole = rank.inPlace(
                    data, TensorData.concat(List.of(data.slice(0, 3, 3), TensorData.zeros(INT32, 1, 3))), PLAIN);
            List.of(whole, rank.input(TensorData.zeros(INT32, 0), PLAIN), whole.select(0, 3))
                    .forEach(each -> rank.group().share(each, 1));
            rank.storeBarrier();
        } else {
            // All three calls of share have returned before the peer opens the first tensor.
            rank.storeBarrier();
            Tensor whole = rank.own(rank.group().openShared(0));
            equal("the size of the second", rank.own(rank.group().openShared(0)).numel(), 0L);
            try (Tensor row = rank.group().openShared(0)) {
                Fixtures.holds(row, data.slice(9, 3), 1);
                row.fill(0);
            }
            Fixtures.holds(whole.select(0, 3), TensorData.zeros(INT32, 3), 1);
        }
        rank.group().barrier();
    }

    private static void inOperations(RankContext rank) {
        int peer = 1 - rank.id();
        Tensor mine = rank.inPlace(TensorData.of(INT32, 1 + rank.id(), 10), TensorData.of(INT32, 3, 20), PLAIN);
        rank.group().share(mine, peer);
        try (Tensor theirs = rank.group().openShared(peer)) {
            rank.group().allGather(rank.output(TensorData.of(INT32, 2, 10, 1, 10), PLAIN), theirs);
            rank.group().allReduce(theirs);
            rank.group().barrier();
        }
    }

    private static void outlives(RankContext rank) {
        TensorData data = rank.random(0, INT32, 50_021);
        ProcessGroup lender = rank.group().newGroup();
        if (rank.id() == 0) {
            try (lender;
                    Tensor tensor = rank.device().fromRawBytes(INT32, data.bytes())) {
                lender.share(tensor, 1);
                lender.share(tensor, 2);
            }
            for (int importer = 1; importer <= 2; importer++) {
                for (int i = 0; i < 4; i++) rank.tensor(data.poison(), PLAIN);
                rank.device().emptyCache();
                rank.storeBarrier();
                rank.storeBarrier();
            }
            return;
        }
        Tensor theirs = rank.own(lender.openShared(0));
        lender.close();
        for (int importer = 1; importer <= 2; importer++) {
            rank.storeBarrier();
            if (rank.id() == importer) {
                Fixtures.holds(theirs, data, 1);
                theirs.close();
                fails(IllegalStateException.class, theirs::toRawBytes, "closed");
            }
            rank.storeBarrier();
        }
    }

    private static void refusals(RankContext rank) {
        ProcessGroup group = rank.group();
        int peer = 1 - rank.id();
        Tensor tensor = rank.input(rank.random(0, INT32, 4), PLAIN);
        Tensor wrapped = rank.own(rank.device().wrapAddress(tensor.address(), INT32, tensor.shape(), () -> {}));
        refused(() -> group.share(wrapped, peer), "wrapped");
        for (int nobody : List.of(-1, rank.id(), 2)) {
            refused(() -> group.share(rank.tensor(TensorData.zeros(INT32, 4), PLAIN), nobody));
            refused(() -> group.openShared(nobody));
        }
        wrapped.close();
        fails(IllegalStateException.class, () -> group.share(wrapped, peer), "closed");
    }
}
