package io.ccl4j.internal.control;

import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rank that came last to a {@link FingerprintCheck}, with no message of its own and no clock. Each message
 * names the last of the ranks that its sender has heard of, in a few bits of its signature. A rank that had to wait for
 * the message takes that name over, and one that found it there keeps its own.
 *
 * <p>A rank whose call has been queued behind an earlier collective is not late by its own doing, so it starts with the
 * name that the earlier check ended with.
 *
 * <p>It always runs, since one rank may be listening while the others are not.
 */
final class LastArrival {
    /** A poll or two may miss a message that is there, while another thread is reading the link. */
    private static final int POLLS_OF_A_WAIT = 8;

    /** The bits of a signature that hold the rank. The lowest bit has another use. */
    final long mask;

    private final int self;
    private int last;
    private int idlePolls;
    private @Nullable IntConsumer listener;

    /** For a check that only ever has two ranks, give a size of 0. */
    LastArrival(int self, int size) {
        this.self = self;
        last = self;
        mask = size == 0 ? 0 : (2L * Integer.highestOneBit(size) - 1) << 1;
    }

    /** The listener hears of the next check that ends, and of no other. */
    void tell(IntConsumer next) {
        listener = next;
    }

    void arrive() {
        last = self;
    }

    void start() {
        idlePolls = 0;
    }

    long bits() {
        return (long) last << 1 & mask;
    }

    void onIdlePoll() {
        if (idlePolls < POLLS_OF_A_WAIT) idlePolls++;
    }

    /** A message that {@code isFinal} comes from a rank that has heard of all. */
    void onMessage(long signature, boolean isFinal) {
        if (isFinal || idlePolls == POLLS_OF_A_WAIT) last = (int) ((signature & mask) >>> 1);
        idlePolls = 0;
    }

    void end() {
        IntConsumer told = listener;
        if (told == null) return;
        listener = null;
        told.accept(last);
    }
}
