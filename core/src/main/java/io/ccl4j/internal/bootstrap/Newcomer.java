package io.ccl4j.internal.bootstrap;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** A process on the {@link WaitingList}, until a group invites it or its timeout passes. */
public final class Newcomer {
    /** How long it may be off the list without an answer, before it concludes that none is coming. */
    private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final StoreClient store;
    private final Options options;
    private final WaitingList list;
    private final String nonce = UUID.randomUUID().toString();
    private final String entry;

    /** The device is the one that the settings give this process, or -1. */
    public Newcomer(StoreClient store, Options options, String backend, int device, boolean isDeviceNamed) {
        this.store = store;
        this.options = options;
        list = new WaitingList(store, options.secret());
        var address = new InetSocketAddress(store.localAddress(), 0);
        entry = PeerInfo.ofThisProcess(0, 1, address, device, isDeviceNamed, "", backend)
                .toLine();
    }

    public Invitation awaitInvitation() {
        try {
            SignedRecord answer = awaitAnswer().orElseThrow(this::timedOut);
            if (answer.isValid()) return Invitation.parse(answer.text());
            throw new MismatchException("join: the group has refused this process: " + whyRefused(answer), List.of());
        } catch (IOException e) {
            throw new CclException("join: " + e.getMessage(), e);
        } finally {
            leave();
        }
    }

    private Optional<SignedRecord> awaitAnswer() throws IOException {
        long deadline = System.nanoTime() + options.timeout().toNanos();
        list.add(nonce, entry);
        while (!RendezvousStore.isPast(deadline)) {
            Optional<SignedRecord> answer = awaitAnswer(Math.min(deadline - System.nanoTime(), ANSWER_NANOS));
            if (answer.isPresent()) return answer;
            if (list.contains(nonce)) continue;
            answer = awaitAnswer(ANSWER_NANOS);
            if (answer.isPresent()) return answer;
            list.add(nonce, entry);
        }
        // A group that has just taken this process off the list counts on it.
        return list.take(Set.of(nonce)) ? Optional.empty() : awaitAnswer(ANSWER_NANOS);
    }

    private Optional<SignedRecord> awaitAnswer(long nanos) throws IOException {
        long limit = System.nanoTime() + nanos;
        Optional<SignedRecord> answer;
        do {
            answer = list.awaitSignal(nonce, Duration.ofNanos(Math.max(limit - System.nanoTime(), 1)));
        } while (answer.isEmpty() && !RendezvousStore.isPast(limit));
        return answer;
    }

    private void leave() {
        boolean interrupted = Thread.interrupted();
        try {
            var _ = list.take(Set.of(nonce));
            list.clear(nonce);
        } catch (IOException | IllegalStateException e) {
            // If the store is still there, its next reader finds this newcomer silent.
        } finally {
            if (interrupted) Thread.currentThread().interrupt();
        }
    }

    private String whyRefused(SignedRecord answer) {
        if (answer.isAuthentic()) return "it has version " + answer.version() + " of ccl4j's protocol, unlike this one";
        if (!answer.hasSecret()) return "it has no " + Options.SECRET + ", and this process has one";
        return "it has a " + Options.SECRET + ", and this process has "
                + (options.secret().isSet() ? "another" : "none");
    }

    private CclTimeoutException timedOut() {
        return new CclTimeoutException(
                "join timed out after " + ErrorText.duration(options.timeout())
                        + ": no group took this process in by calling grow() with " + store,
                List.of());
    }
}
