package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.OperationRecord;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** An operation's name and time limit and, once it has ended, its outcome. */
public final class Ticket implements OperationRecord {
    final Subject subject;
    final boolean isCollective;
    final Duration timeout;

    private final String group;
    private final long sequence;

    // These are the recorder's. It reads the clock only for someone who is looking.
    boolean ended;
    boolean timed;
    long nanos;

    @Nullable
    OperationEvent event;

    @Nullable
    CclException cause;

    Ticket(String group, Subject subject, boolean isCollective, long sequence, Duration timeout) {
        this.group = group;
        this.subject = subject;
        this.isCollective = isCollective;
        this.sequence = sequence;
        this.timeout = timeout;
    }

    @Override
    public String group() {
        return group;
    }

    @Override
    public String operation() {
        return subject.operation();
    }

    @Override
    public long sequence() {
        return sequence;
    }

    @Override
    public OptionalInt peer() {
        return subject.peer() < 0 ? OptionalInt.empty() : OptionalInt.of(subject.peer());
    }

    @Override
    public long bytes() {
        return subject.bytes();
    }

    @Override
    public Duration duration() {
        return Duration.ofNanos(nanos);
    }

    @Override
    public Optional<CclException> failure() {
        return Optional.ofNullable(cause);
    }

    @Override
    public String toString() {
        if (sequence == 0) return subject + " of group " + group;
        return subject + " (" + (isCollective ? "collective " : "transfer ") + sequence + " of group " + group + ")";
    }
}
