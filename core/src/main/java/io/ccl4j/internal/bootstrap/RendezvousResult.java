package io.ccl4j.internal.bootstrap;

import static java.util.stream.Collectors.joining;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import java.util.Arrays;
import java.util.List;

/**
 * How rank 0 says that init has ended.
 *
 * @param nonces the nonces of the followers that it answers
 * @param ranks the ranks at fault
 * @param lines a line for each rank, or the failure's message
 */
record RendezvousResult(Outcome outcome, List<String> nonces, List<Integer> ranks, List<String> lines) {
    enum Outcome {
        COMPLETE,
        MISMATCH,
        TIMEOUT
    }

    static RendezvousResult parse(String text) {
        List<String> parts = List.of(text.split("\t", -1));
        return new RendezvousResult(
                Outcome.valueOf(parts.get(0)),
                words(parts.get(1)),
                words(parts.get(2)).stream().map(Integer::valueOf).toList(),
                parts.subList(3, parts.size()));
    }

    /** Whether this is a result for the follower with this nonce, and so a fresh one. */
    static boolean answers(SignedRecord line, String nonce) {
        return line.isValid() && line.text().contains(nonce);
    }

    private static List<String> words(String text) {
        return Arrays.stream(text.split(" ", -1))
                .filter(word -> !word.isEmpty())
                .toList();
    }

    String toText() {
        String blamed = ranks.stream().map(String::valueOf).collect(joining(" "));
        return String.join("\t", outcome.name(), String.join(" ", nonces), blamed, String.join("\t", lines));
    }

    /** Returns the peers in rank order, or throws the failure. */
    List<PeerInfo> peers() {
        return switch (outcome) {
            case COMPLETE ->
                lines.stream()
                        .map(PeerInfo::parse)
                        .sorted((a, b) -> Integer.compare(a.rank(), b.rank()))
                        .toList();
            case MISMATCH -> throw new MismatchException("init: " + lines.getFirst(), ranks);
            case TIMEOUT -> throw new CclTimeoutException(lines.getFirst(), ranks);
        };
    }
}
