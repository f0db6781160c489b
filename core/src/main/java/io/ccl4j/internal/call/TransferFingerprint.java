package io.ccl4j.internal.call;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.util.ElementTypes;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SequencedMap;
import java.util.TreeMap;

/**
 * The messages that two ranks are about to hand to a vendor, which matches by order alone and checks nothing.
 *
 * @param transfers all with one peer, and in the same order on both ranks
 */
public record TransferFingerprint(int rank, List<Transfer> transfers) implements CallFingerprint {
    @Override
    public long hash() {
        long hash = 0;
        for (int i = 0; i < transfers.size(); i++) {
            Transfer transfer = transfers.get(i);
            long upwards = transfer.isSend() == (rank < transfer.peer()) ? 1 : 0;
            long kind = ((long) transfer.tag() << 8
                                    | ElementTypes.code(transfer.view().dtype()))
                            << 1
                    | upwards;
            hash = CallFingerprint.mix(
                    CallFingerprint.mix(hash, kind), transfer.view().numel());
        }
        return hash;
    }

    /** The messages have been matched, so their fingerprints differ only if the ranks have lost their common order. */
    @Override
    public SequencedMap<String, String> describe() {
        return new TreeMap<>(Map.of("the next messages to launch", Long.toHexString(hash())));
    }

    @Override
    public MismatchException explain(NavigableMap<Integer, Map<String, String>> calls) {
        return new MismatchException("the ranks disagree on the next messages to launch", calls.keySet());
    }
}
