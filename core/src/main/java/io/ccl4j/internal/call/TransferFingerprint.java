package io.ccl4j.internal.call;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.Mismatches;
import io.ccl4j.internal.util.ElementTypes;
import io.ccl4j.internal.util.ErrorText;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What two ranks must agree on about their sends and receives, for vendors that match by order alone and check nothing.
 *
 * @param transfers all with one peer
 */
public record TransferFingerprint(int rank, List<Transfer> transfers, boolean batched) implements CallFingerprint {
    private static final String IN_ORDER = ". This backend neither buffers messages nor lets one overtake another";

    // The terms of a description. Each direction lists its messages as "tag: elements; tag: elements".
    private static final String BATCHED = "batched";
    private static final String SENDS = "sends";
    private static final String RECEIVES = "receives";

    /** Hashes each direction on its own, since a batch may interleave its sends and receives in any way. */
    @Override
    public long hash() {
        long upwards = batched ? 1 : 0;
        long downwards = 2;
        for (int i = 0; i < transfers.size(); i++) {
            Transfer transfer = transfers.get(i);
            long message = (long) transfer.tag() << 8
                    | ElementTypes.code(transfer.view().dtype());
            message = CallFingerprint.mix(
                    CallFingerprint.mix(0, message), transfer.view().numel());
            if (transfer.isSend() == (rank < transfer.peer())) upwards = CallFingerprint.mix(upwards, message);
            else downwards = CallFingerprint.mix(downwards, message);
        }
        return upwards + 3 * downwards;
    }

    @Override
    public SequencedMap<String, String> describe() {
        return new TreeMap<>(
                Map.of(BATCHED, String.valueOf(batched), SENDS, describe(true), RECEIVES, describe(false)));
    }

    private String describe(boolean sends) {
        return transfers.stream()
                .filter(each -> each.isSend() == sends)
                .map(each -> each.tag() + ": "
                        + ErrorText.elements(each.view().numel(), each.view().dtype()))
                .collect(Collectors.joining("; "));
    }

    /** Compares in rank order, so that both ranks report the same difference. */
    @Override
    public MismatchException explain(NavigableMap<Integer, Map<String, String>> calls) {
        var low = new Described(calls.firstKey(), calls.firstEntry().getValue());
        var high = new Described(calls.lastKey(), calls.lastEntry().getValue());
        if (low.isBatch() != high.isBatch()) {
            return low.mismatch(
                    high,
                    "rank " + (low.isBatch() ? low : high).rank + " submits a batch, but rank "
                            + (low.isBatch() ? high : low).rank
                            + " makes a plain call. Use batch() on both ranks or on neither");
        }
        boolean lowReceives = low.messages(SENDS).isEmpty();
        if (!low.isBatch() && lowReceives == high.messages(SENDS).isEmpty()) {
            return low.mismatch(
                    high,
                    "ranks " + low.rank + " and " + high.rank + " both " + (lowReceives ? "receive" : "send")
                            + " first, which would deadlock" + IN_ORDER
                            + ": put the send and the receive in one batch()");
        }
        return low.compareSends(high)
                .or(() -> high.compareSends(low))
                .orElseGet(
                        () -> low.mismatch(high, "ranks " + low.rank + " and " + high.rank + " make different calls"));
    }

    private record Described(int rank, Map<String, String> terms) {
        boolean isBatch() {
            return Boolean.parseBoolean(terms.get(BATCHED));
        }

        List<String> messages(String direction) {
            String list = terms.getOrDefault(direction, "");
            return list.isEmpty() ? List.of() : List.of(list.split("; ", -1));
        }

        Optional<MismatchException> compareSends(Described receiver) {
            List<String> sends = messages(SENDS);
            List<String> receives = receiver.messages(RECEIVES);
            if (sends.size() != receives.size()) {
                return Optional.of(mismatch(
                        receiver,
                        "the batch() of rank " + rank + " has " + sends.size() + " sends to rank " + receiver.rank
                                + ", whose batch() has " + receives.size() + " receives for them"));
            }
            for (int i = 0; i < sends.size(); i++) {
                if (sends.get(i).equals(receives.get(i))) continue;
                List<String> sent = List.of(sends.get(i).split(": ", 2));
                List<String> wanted = List.of(receives.get(i).split(": ", 2));
                if (sent.getFirst().equals(wanted.getFirst())) {
                    return Optional.of(Mismatches.ofMessage(rank, sent.getLast(), receiver.rank, wanted.getLast()));
                }
                return Optional.of(mismatch(
                        receiver,
                        "rank " + rank + " sends tag " + sent.getFirst() + ", but rank "
                                + receiver.rank + " receives tag " + wanted.getFirst() + IN_ORDER
                                + ": receive in the order of sending, in a batch() too"));
            }
            return Optional.empty();
        }

        MismatchException mismatch(Described other, String message) {
            return new MismatchException(message, List.of(rank, other.rank));
        }
    }
}
