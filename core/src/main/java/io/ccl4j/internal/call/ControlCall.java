package io.ccl4j.internal.call;

import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;

/** A call whose messages all travel over the control plane, whatever the backend: objects, shares and new groups. */
public final class ControlCall extends Call {
    private final Supplier<Task> messages;
    private final Duration timeout;

    /** A call of all ranks. {@code messages} starts by comparing the ranks' calls. */
    public ControlCall(ArgumentChecks checks, CallMode mode, String name, Duration timeout, Supplier<Task> messages) {
        super(checks, mode);
        this.name = name;
        this.messages = messages;
        this.timeout = timeout;
        collective = true;
        checkAndPin();
    }

    /** A call with one peer. */
    public ControlCall(
            ArgumentChecks checks, CallMode mode, String name, int peer, int tag, long bytes, Supplier<Task> messages) {
        this(checks, mode, name, checks.settings().timeout(), messages);
        this.peer = peer;
        this.tag = tag;
        this.bytes = bytes;
        collective = false;
    }

    /** A later step of the making of a group, which has neither a number nor messages of its own. */
    public static ControlCall setUp(ArgumentChecks checks, String name) {
        return setUp(checks, name, Task::done);
    }

    /** Such a step with messages. */
    public static ControlCall setUp(ArgumentChecks checks, String name, Supplier<Task> messages) {
        return new ControlCall(checks, CallMode.BLOCKING, name, ControlPlane.ALL, 0, 0, messages);
    }

    /** An internal async call of all ranks. Its timeout is no shorter than that of the call that waits for it. */
    public static ControlCall onBehalfOf(Call waiting, String name) {
        Duration timeout = Collections.max(
                List.of(waiting.timeout(), waiting.checks.settings().timeout()));
        var call = new ControlCall(waiting.checks, CallMode.ASYNC, name, timeout, Task::done);
        call.peer = ControlPlane.ALL;
        call.collective = false;
        return call;
    }

    @Override
    void checkAndPinTensors() {}

    public Task startMessages() {
        return messages.get();
    }

    @Override
    public boolean isNumbered() {
        return collective || peer != ControlPlane.ALL;
    }

    @Override
    public Duration timeout() {
        return timeout;
    }
}
