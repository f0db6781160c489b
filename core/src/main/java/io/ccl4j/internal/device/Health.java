package io.ccl4j.internal.device;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.op.Failures;
import io.ccl4j.internal.op.Operations;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Whether a device is lost: a vendor call or a stream is stuck or broken, and nothing can undo that in this process. */
final class Health {
    private static final System.Logger LOG = System.getLogger("io.ccl4j");

    private final String device;
    private final Set<Operations> groups = new HashSet<>();
    private volatile @Nullable CclException loss;

    Health(String device) {
        this.device = device;
    }

    boolean isLost() {
        return loss != null;
    }

    void check() {
        CclException cause = loss;
        if (cause != null) throw Failures.restate("", cause);
    }

    /** The group fails when the device is lost. */
    synchronized void add(Operations group) {
        check();
        groups.add(group);
    }

    synchronized void remove(Operations group) {
        groups.remove(group);
    }

    void lose(String reason, @Nullable Throwable cause) {
        String message =
                "device " + device + " is lost: " + reason + ". Only a new process can communicate on it again";
        CclException lost = cause instanceof NativeCallException call
                ? new NativeCallException(message, call.function(), call.code(), call.detail())
                : new CclException(message, cause);
        List<Operations> affected;
        synchronized (this) {
            if (loss != null) return;
            loss = lost;
            affected = List.copyOf(groups);
        }
        LOG.log(System.Logger.Level.WARNING, lost.getMessage());
        affected.forEach(group -> group.fail(lost));
    }
}
