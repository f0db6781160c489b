package io.ccl4j.internal.control;

import io.ccl4j.spi.Task;

/**
 * How all ranks agree on a call that none of their programs has made. Its steps are those of a collective, which
 * {@link ControlPlane} describes, but they run beside the group's collectives and take no number among them.
 */
public final class BackgroundAgreement {
    private final Vote vote;
    private final FingerprintCheck check;
    private final Commitment commitment;

    BackgroundAgreement(Vote vote, FingerprintCheck check, Commitment commitment) {
        this.vote = vote;
        this.check = check;
        this.commitment = commitment;
    }

    /** The other steps may follow only once this has been won. */
    public Vote vote() {
        return vote;
    }

    public Task agreeOnMaximum(long own) {
        return check.startWithWord(LinkControlPlane.MAXIMUM, ControlPlane.ALL, own);
    }

    public long agreedMaximum() {
        return check.greatestWord();
    }

    public Task compare(CallFingerprint call) {
        return check.start(call, ControlPlane.ALL);
    }

    public Task commit(CallFingerprint call) {
        return commitment.start(check.of(call), ControlPlane.ALL, true);
    }
}
