package io.ccl4j.conformance.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.PeerLostException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * The result of a case on one rank.
 *
 * @param summary one line that says why the case failed or does not apply
 * @param trace the stack trace of a failure
 */
record RankResult(Kind kind, Duration time, String summary, String trace) {
    /** The kinds are in rising order of how likely they are to show the first cause of a failure. */
    enum Kind {
        PASSED,
        /** The rank failed only because another rank had failed first. */
        PEER_FAILED,
        FAILED,
        /** The rank is stuck or dead, so the suite cannot go on. */
        LOST
    }

    RankResult {
        summary = summary.replace('\n', ' ');
    }

    static RankResult of(Throwable failure, Duration time) {
        var trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        boolean peerFailed = Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .anyMatch(PeerLostException.class::isInstance);
        String summary = String.valueOf(failure instanceof AssertionError ? failure.getMessage() : failure);
        return new RankResult(peerFailed ? Kind.PEER_FAILED : Kind.FAILED, time, summary, trace.toString());
    }

    static RankResult parse(byte[] bytes) {
        String[] lines = new String(bytes, UTF_8).split("\n", 4);
        return new RankResult(Kind.valueOf(lines[0]), Duration.parse(lines[1]), lines[2], lines[3]);
    }

    byte[] toBytes() {
        return String.join("\n", kind.name(), time.toString(), summary, trace).getBytes(UTF_8);
    }
}
