package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.Form.NZ;
import static io.ccl4j.conformance.reference.Form.PLAIN;

import io.ccl4j.CclException;
import io.ccl4j.Codec;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Data;
import io.ccl4j.conformance.reference.Form;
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
    private static Case sharing(int ranks, String promise, Case.Body body) {
        return Case.on(ranks, TOPIC, promise, rank -> {
            List<String> refusals = rank.group().objects(Codec.STRING).allGather(refusal(rank));
            if (refusals.stream().allMatch(String::isEmpty)) body.run(rank);
            else rank.notApplicable(refusals.stream().max(String::compareTo).orElseThrow());
            Probes.stillWorks(rank, rank.group());
        });
    }

    /** Shares with every other rank, and returns why that was refused, or nothing. */
    private static String refusal(Rank rank) {
        Tensor tensor = rank.tensor(Data.of(INT32, rank.id()), PLAIN);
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

    private static void overwrite(Rank rank) {
        int peer = 1 - rank.id();
        for (int round = 1; round <= 2; round++) {
            rank.step("round " + round, () -> {
                rank.group().share(rank.inPlace(Data.of(INT32, rank.id()), Data.of(INT32, peer), PLAIN), peer);
                try (Tensor theirs = rank.group().openShared(peer)) {
                    equal("the device", theirs.device(), rank.device());
                    Probes.holds(theirs, Data.of(INT32, peer), 1);
                    theirs.fill(rank.id());
                    rank.group().barrier();
                }
            });
        }
    }

    private static void views(Rank rank) {
        for (Form form : Stream.concat(Form.VIEWS.stream(), Stream.of(NZ)).toList()) {
            rank.step(form, () -> {
                Data before = rank.random(0, FLOAT32, 2, 5, 19);
                Data after = rank.random(1, FLOAT32, 2, 5, 19);
                if (rank.id() == 0) {
                    rank.group().share(rank.inPlace(before, after, form), 1);
                } else {
                    Tensor twin = rank.input(after, form);
                    try (Tensor theirs = rank.group().openShared(0)) {
                        equal("the format", theirs.format(), twin.format());
                        Probes.holds(theirs, before, twin.strides());
                        theirs.copyFrom(twin);
                    }
                }
                rank.group().barrier();
            });
        }
    }

    private static void inOrder(Rank rank) {
        Data data = rank.random(0, INT32, 4, 3);
        if (rank.id() == 0) {
            Tensor whole =
                    rank.inPlace(data, Data.concat(List.of(data.slice(0, 3, 3), Data.zeros(INT32, 1, 3))), PLAIN);
            List.of(whole, rank.input(Data.zeros(INT32, 0), PLAIN), whole.select(0, 3))
                    .forEach(each -> rank.group().share(each, 1));
            rank.meet();
        } else {
            // All three calls have returned before the first is answered.
            rank.meet();
            Tensor whole = rank.own(rank.group().openShared(0));
            equal("the size of the second", rank.own(rank.group().openShared(0)).numel(), 0L);
            try (Tensor row = rank.group().openShared(0)) {
                Probes.holds(row, data.slice(9, 3), 1);
                row.fill(0);
            }
            Probes.holds(whole.select(0, 3), Data.zeros(INT32, 3), 1);
        }
        rank.group().barrier();
    }

    private static void inOperations(Rank rank) {
        int peer = 1 - rank.id();
        Tensor mine = rank.inPlace(Data.of(INT32, 1 + rank.id(), 10), Data.of(INT32, 3, 20), PLAIN);
        rank.group().share(mine, peer);
        try (Tensor theirs = rank.group().openShared(peer)) {
            rank.group().allGather(rank.output(Data.of(INT32, 2, 10, 1, 10), PLAIN), theirs);
            rank.group().allReduce(theirs);
            rank.group().barrier();
        }
    }

    private static void outlives(Rank rank) {
        Data data = rank.random(0, INT32, 50_021);
        ProcessGroup lender = rank.group().newGroup();
        if (rank.id() == 0) {
            try (lender;
                    Tensor tensor = rank.device().fromRawBytes(INT32, data.bytes())) {
                lender.share(tensor, 1);
                lender.share(tensor, 2);
            }
            for (int importer = 1; importer <= 2; importer++) {
                for (int i = 0; i < 4; i++) rank.tensor(data.decoy(), PLAIN);
                rank.device().emptyCache();
                rank.meet();
                rank.meet();
            }
            return;
        }
        Tensor theirs = rank.own(lender.openShared(0));
        lender.close();
        for (int importer = 1; importer <= 2; importer++) {
            rank.meet();
            if (rank.id() == importer) {
                Probes.holds(theirs, data, 1);
                theirs.close();
                fails(IllegalStateException.class, theirs::toRawBytes, "closed");
            }
            rank.meet();
        }
    }

    private static void refusals(Rank rank) {
        ProcessGroup group = rank.group();
        int peer = 1 - rank.id();
        Tensor tensor = rank.input(rank.random(0, INT32, 4), PLAIN);
        Tensor wrapped = rank.own(rank.device().wrapAddress(tensor.address(), INT32, tensor.shape(), () -> {}));
        refused(() -> group.share(wrapped, peer), "wrapped");
        for (int nobody : List.of(-1, rank.id(), 2)) {
            refused(() -> group.share(rank.tensor(Data.zeros(INT32, 4), PLAIN), nobody));
            refused(() -> group.openShared(nobody));
        }
        wrapped.close();
        fails(IllegalStateException.class, () -> group.share(wrapped, peer), "closed");
    }
}
