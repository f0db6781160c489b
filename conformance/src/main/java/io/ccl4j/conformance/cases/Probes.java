package io.ccl4j.conformance.cases;

import static io.ccl4j.conformance.reference.Form.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.conformance.reference.Data;

/** Small operations that many cases are built from. */
final class Probes {
    private Probes() {}

    /** This rank's part, if it has one, in a message from one rank of a group to another. */
    static void pass(Rank rank, ProcessGroup group, Data data, int from, int to) {
        if (group.rank() == from) group.send(rank.input(data, PLAIN), to);
        if (group.rank() == to) group.recv(rank.output(data, PLAIN), from);
    }

    /** Shows that a group is usable, and that no stray message waits in it. */
    static void stillWorks(Rank rank, ProcessGroup group) {
        rank.step("afterwards", () -> shift(rank, group));
    }

    /** Every rank sends to the next, in one batch. */
    static void shift(Rank rank, ProcessGroup group) {
        int previous = Math.floorMod(group.rank() - 1, group.size());
        group.batch()
                .send(rank.input(rank.random(group.rank(), DType.INT32, 11), PLAIN), (group.rank() + 1) % group.size())
                .recv(rank.output(rank.random(previous, DType.INT32, 11), PLAIN), previous)
                .submit()
                .await();
    }
}
