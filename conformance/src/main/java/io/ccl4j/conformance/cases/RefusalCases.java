package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.conformance.cases.Checks.OFFSET_RULE;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.format.Format;
import java.util.List;

/** A bad argument of a send or a receive is refused before anything is sent, and leaves the group usable. */
final class RefusalCases {
    private static final String TOPIC = "refusal";

    private RefusalCases() {}

    static List<Case> all() {
        return List.of(
                refusal("rows 31 onward of a 62x961 FRACTAL_NZ tensor", RefusalCases::offsetRule),
                refusal("a slice of a FRACTAL_NZ weight, alone or in a batch", RefusalCases::slice),
                refusal("a peer or a tag out of range", RefusalCases::outOfRange),
                refusal("a closed tensor or group", RefusalCases::closed),
                refusal("a tensor of another device, or a shape that overflows", RefusalCases::foreign),
                refusal("a batch that contradicts itself", RefusalCases::contradiction));
    }

    static Case refusal(String what, Case.Body body) {
        return Case.on(2, TOPIC, what, rank -> {
                    body.run(rank);
                    Fixtures.stillWorks(rank, rank.group());
                })
                .withSmallBuffers();
    }

    private static void offsetRule(RankContext rank) {
        ProcessGroup group = rank.group();
        int peer = 1 - rank.id();
        TensorData data = rank.random(0, FLOAT32, 62, 961);
        Tensor rows = rank.input(data, NZ).narrow(0, 31, 31);
        refused(() -> group.send(rows, peer), OFFSET_RULE);
        refused(() -> group.recv(rows, peer), OFFSET_RULE);
        refused(() -> group.async().send(List.of(rows), peer, 1), OFFSET_RULE);
        refused(() -> group.async().recv(List.of(rows), peer, 1), OFFSET_RULE);
        Checks.equal("reservedBytes() after the refusals", group.reservedBytes(), 0L);

        TensorData upper = rank.random(1, FLOAT32, 31, 961);
        TensorData lower = data.slice(31 * 961, 31, 961);
        if (rank.id() == 1) {
            group.send(rank.input(data, PLAIN).narrow(0, 31, 31), 0);
        } else {
            TensorData before = TensorData.concat(List.of(upper, lower.poison()));
            Tensor plain = rank.inPlace(before, TensorData.concat(List.of(upper, lower)), PLAIN);
            group.recv(plain.narrow(0, 31, 31), 1);
        }
    }

    /**
     * The batch's first entry has the size of the slice, so the receive would match that entry if it had wrongly been
     * sent.
     */
    private static void slice(RankContext rank) {
        ProcessGroup group = rank.group();
        TensorData data = rank.random(0, FLOAT16, 4, 32, 48);
        if (rank.id() == 1) {
            group.recv(rank.output(data.slice(2 * 32 * 48, 32, 48), PLAIN), 0);
            return;
        }
        Tensor weight = rank.input(data, NZ);
        Tensor first = rank.input(rank.random(1, FLOAT16, 32, 48), PLAIN);
        refused(() -> group.send(weight.select(0, 2), 1), OFFSET_RULE);
        refused(() -> group.send(List.of(first, weight.select(0, 2)), 1), OFFSET_RULE);
        refused(() -> group.batch().send(first, 1).send(weight.select(0, 2), 1).submit(), OFFSET_RULE);
        group.send(rank.own(weight.toFormat(Format.ND)).select(0, 2), 1);
    }

    private static void outOfRange(RankContext rank) {
        ProcessGroup group = rank.group();
        Tensor tensor = rank.input(rank.random(0, FLOAT32, 4), PLAIN);
        for (int peer : List.of(-1, 2, Integer.MAX_VALUE)) {
            refused(() -> group.send(tensor, peer), String.valueOf(peer));
            refused(() -> group.async().recv(tensor, peer), String.valueOf(peer));
            refused(() ->
                    group.batch().send(tensor, 1 - rank.id()).send(tensor, peer).submit());
        }
        refused(() -> group.send(tensor, rank.id()), "batch");
        refused(() -> group.recv(tensor, rank.id()), "batch");
        refused(() -> group.send(tensor, 1 - rank.id(), -1), "tag");
        refused(() -> group.send(List.of(), 1 - rank.id()), "empty");
    }

    private static void closed(RankContext rank) {
        ProcessGroup group = rank.group();
        int peer = 1 - rank.id();
        Tensor open = rank.input(rank.random(0, FLOAT32, 4), PLAIN);
        Tensor owner = rank.device().zeros(FLOAT32, 4);
        Tensor view = owner.narrow(0, 1, 2);
        owner.close();
        for (Tensor tensor : List.of(owner, view)) {
            fails(IllegalStateException.class, () -> group.send(List.of(open, tensor), peer), "closed");
            fails(IllegalStateException.class, () -> group.async().recv(tensor, peer), "closed");
        }
        ProcessGroup gone = group.newGroup();
        gone.close();
        gone.close();
        fails(IllegalStateException.class, () -> gone.send(open, peer), "closed");
    }

    private static void foreign(RankContext rank) {
        refused(() -> rank.device().zeros(FLOAT32, 1L << 32, 1L << 32), "overflow");
        refused(() -> rank.device().empty(FLOAT32, 1L << 62), "overflow");
        // A backend for host memory has no other device to offer.
        if (rank.device().equals(Device.cpu())) return;
        Tensor onHost = rank.own(Device.cpu().zeros(FLOAT32, 4));
        refused(
                () -> rank.group().send(onHost, 1 - rank.id()),
                "cpu",
                rank.device().toString());
        refused(
                () -> rank.group().recv(onHost, 1 - rank.id()),
                "cpu",
                rank.device().toString());
    }

    private static void contradiction(RankContext rank) {
        ProcessGroup group = rank.group();
        int self = rank.id();
        Tensor four = rank.input(rank.random(0, FLOAT32, 4), PLAIN);
        Tensor five = rank.input(rank.random(1, FLOAT32, 5), PLAIN);
        refused(() -> group.batch().send(four, 1 - self).send(four, self).submit());
        refused(() -> group.batch().recv(four, self).submit());
        refused(() -> group.batch().send(four, self).recv(five, self).submit(), "4", "5");
        refused(() -> group.batch().recv(four, 1 - self).recv(four, 1 - self).submit());
    }
}
