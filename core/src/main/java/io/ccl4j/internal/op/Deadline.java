package io.ccl4j.internal.op;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The timeout of one operation. When the time is up, it finds out which ranks are at fault before it expires. */
final class Deadline {

    private final Clock clock;
    private final ControlPlane control;
    private Duration timeout = Duration.ZERO;
    private volatile long end;
    private ControlPlane.@Nullable Diagnosis diagnosis;

    Deadline(Clock clock, ControlPlane control) {
        this.clock = clock;
        this.control = control;
    }

    void start(Duration limit) {
        timeout = limit;
        end = clock.nanoTime() + limit.toNanos();
        diagnosis = null;
    }

    long nanosLeft() {
        return end - clock.nanoTime();
    }

    Duration age() {
        return timeout.minusNanos(nanosLeft());
    }

    boolean hasExpired() {
        if (nanosLeft() > 0) return false;
        if (diagnosis == null) diagnosis = control.diagnose();
        return diagnosis.isReady();
    }

    CclTimeoutException explain(Call call, long sequence, List<Integer> awaited, String advice) {
        ControlPlane.Diagnosis peers = Objects.requireNonNull(diagnosis);
        String expiry = "timed out after " + ErrorText.duration(timeout);
        List<Integer> absent = call.isCollective() ? peers.absentFrom(sequence) : List.of();
        if (!absent.isEmpty()) {
            return new CclTimeoutException(
                    expiry + ": " + ErrorText.ranks(absent) + " never arrived" + peers.remark(), absent);
        }
        List<Integer> silent = peers.silent();
        if (!awaited.isEmpty()) expiry += " waiting for " + ErrorText.ranks(awaited);
        return new CclTimeoutException(
                expiry
                        + (silent.isEmpty() ? advice : "; frozen or cut off: " + ErrorText.ranks(silent))
                        + peers.remark(),
                Stream.concat(awaited.stream(), silent.stream()).toList());
    }
}
