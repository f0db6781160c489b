package io.ccl4j.internal.call;

import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A call whose messages all travel over the control plane, whatever the backend: objects, shares and new groups. */
public final class ControlCall extends Call {
    
    private final Supplier<Task> messages;
    private Duration timeout;
    
    private boolean numbered = true;
    
    private @Nullable View tensor;

    private ControlCall(ArgumentChecks checks, CallMode mode, String name, Supplier<Task> messages) {
        super(checks, mode);
        this.name = name;
        this.messages = messages;
        timeout = checks.settings().timeout();
    }

    /** A call of all ranks. {@code messages} starts by comparing the ranks' calls. */
    public static ControlCall collective(
            ArgumentChecks checks, CallMode mode, String name, Duration timeout, Supplier<Task> messages) {
        var call = new ControlCall(checks, mode, name, messages);
        call.collective = true;
        call.timeout = timeout;
        call.checkAndPin();
        return call;
    }

    /** A blocking call with one peer. */
    public static ControlCall transfer(
            ArgumentChecks checks, String name, int peer, int tag, long bytes, Supplier<Task> messages) {
        checks.checkPeer(peer, tag, false);
        var call = new ControlCall(checks, CallMode.BLOCKING, name, messages);
        call.peer = peer;
        call.tag = tag;
        call.bytes = bytes;
        return call;
    }

    /** An asynchronous call with one peer, which keeps a tensor pinned until its messages are over. */
    public static ControlCall about(
            View tensor, ArgumentChecks checks, String name, int peer, Supplier<Task> messages) {
        var call = new ControlCall(checks, CallMode.ASYNC, name, messages);
        call.peer = peer;
        call.tensor = tensor;
        call.bytes = tensor.byteSize();
        call.checkAndPin();
        return call;
    }

    /** A later step of the making of a group, which takes no number. */
    public static ControlCall setUp(ArgumentChecks checks, String name, Supplier<Task> messages) {
        var call = new ControlCall(checks, CallMode.BLOCKING, name, messages);
        call.numbered = false;
        return call;
    }

    @Override
    void checkAndPinTensors() {
        if (tensor != null) pin(tensor, false);
    }

    public Task startMessages() {
        return messages.get();
    }




    @Override
    public boolean isNumbered() {
        return numbered;
    }



    @Override
    public Duration timeout() {
        return timeout;
    }
}
