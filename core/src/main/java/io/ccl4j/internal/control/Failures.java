package io.ccl4j.internal.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.NativeCallException;
import io.ccl4j.PeerLostException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Carries a failure to other threads and to other ranks, keeping its type and the ranks that it blames. */
public final class Failures {
    private static final byte OTHER = 0;
    private static final byte MISMATCH = 1;
    private static final byte PEER_LOST = 2;
    private static final byte TIMEOUT = 3;
    private static final int MOST_RANKS = 4096;

    private Failures() {}

    /** A new exception with this thread's stack, and {@code prefix} before its message. */
    public static CclException restate(String prefix, Throwable failure) {
        if (failure instanceof OutOfMemoryError) {
            return new CclException(prefix + "this process is out of memory: " + failure.getMessage(), failure);
        }
        if (!(failure instanceof CclException known)) return new CclException(prefix + failure, failure);
        return reword(known, prefix + known.getMessage());
    }

    /** A new exception like this one, with {@code suffix} behind its message. */
    public static CclException append(CclException failure, String suffix) {
        return reword(failure, failure.getMessage() + suffix);
    }

    /** Like {@link #restate}, for a failure of another group, which gives these ranks other numbers. */
    public static CclException blaming(List<Integer> ranks, String prefix, CclException failure) {
        if (failure instanceof NativeCallException) return restate(prefix, failure);
        return create(kind(failure), prefix + failure.getMessage(), ranks, failure.getCause());
    }

    private static CclException reword(CclException failure, String message) {
        return failure instanceof NativeCallException call
                ? new NativeCallException(message, call.function(), call.code(), call.detail())
                : create(kind(failure), message, failure.ranks(), failure.getCause());
    }

    /** Encodes the note that a rank which has failed leaves for its peers. */
    static byte[] note(CclException failure) {
        List<Integer> ranks = failure.ranks().stream().limit(MOST_RANKS).toList();
        byte[] message = String.valueOf(failure.getMessage()).getBytes(UTF_8);
        var note = ByteBuffer.allocate(1 + Integer.BYTES * (1 + ranks.size()) + message.length);
        note.put(kind(failure)).putInt(ranks.size());
        ranks.forEach(note::putInt);
        return note.put(message).array();
    }

    /** Decodes a peer's note, and blames the ranks that it blames. An empty note stands for a plain close. */
    static CclException fromNote(ByteBuffer note, int peer, int self) {
        try {
            byte kind = note.get();
            List<Integer> ranks = Stream.generate(note::getInt)
                    .limit(Math.max(note.getInt(), 0))
                    .toList();
            String message = "rank " + peer + " has failed: " + UTF_8.decode(note);
            if (kind == MISMATCH) return new MismatchException(message, ranks);
            List<Integer> others = ranks.stream().filter(rank -> rank != self).toList();
            boolean blamesOthers = kind != OTHER && !others.isEmpty();
            return blamesOthers ? create(kind, message, others, null) : new PeerLostException(message, List.of(peer));
        } catch (BufferUnderflowException empty) {
            return new PeerLostException("rank " + peer + " has closed the group", List.of(peer));
        }
    }

    private static byte kind(CclException failure) {
        return switch (failure) {
            case MismatchException _ -> MISMATCH;
            case PeerLostException _ -> PEER_LOST;
            case CclTimeoutException _ -> TIMEOUT;
            default -> OTHER;
        };
    }

    private static CclException create(byte kind, String message, List<Integer> ranks, @Nullable Throwable cause) {
        return switch (kind) {
            case MISMATCH -> new MismatchException(message, ranks);
            case PEER_LOST -> new PeerLostException(message, ranks);
            case TIMEOUT -> new CclTimeoutException(message, ranks);
            default -> new CclException(message, ranks, cause);
        };
    }
}
