package io.ccl4j.internal.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.transport.link.Secret;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/**
 * The processes that wait to join a group, as the store holds them: one key with a {@link SignedRecord} for each, oldest
 * first, whose id is the newcomer's nonce.
 *
 * <p>A newcomer may die on the list, and hosts share no clock by which its entry could expire. So whoever reads the list
 * sets each newcomer's signal key, and a live one counts that as a sign of life. One that stays silent is taken off
 * the list, and puts itself back if it was only paused.
 */
public final class WaitingList {
    private static final String KEY = "ccl4j/newcomers";
    private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(3);
    private static final byte[] SET = {1};

    private final StoreClient store;
    private final Secret secret;

    WaitingList(StoreClient store, Secret secret) {
        this.store = store;
        this.secret = secret;
    }

    /** Counts the live newcomers. It has no secret, and so cannot tell whether they would be admitted. */
    public static int count(StoreClient store) {
        var list = new WaitingList(store, Secret.NONE);
        try {
            return list.alive(list.entries()).size();
        } catch (IOException e) {
            throw new CclException("waitingToJoin: " + e.getMessage(), e);
        }
    }

    // For both sides.

    List<SignedRecord> entries() throws IOException {
        Map<String, SignedRecord> byNonce = new LinkedHashMap<>();
        for (String line : lines(store.peek(KEY))) {
            SignedRecord.read(secret, KEY, line).ifPresent(entry -> byNonce.putIfAbsent(entry.id(), entry));
        }
        return List.copyOf(byNonce.values());
    }

    /** Takes all of these newcomers off the list in one step or, if any is no longer on it, none. */
    boolean take(Collection<String> nonces) throws IOException {
        while (true) {
            byte[] before = store.peek(KEY);
            Set<String> missing = new HashSet<>(nonces);
            // The first line tells this change from an equal one that another process makes at the same time.
            var kept = new StringBuilder(UUID.randomUUID() + "\n");
            for (String line : lines(before)) {
                Optional<String> nonce = SignedRecord.read(secret, KEY, line).map(SignedRecord::id);
                if (nonce.isEmpty()) continue;
                if (nonces.contains(nonce.get())) missing.remove(nonce.get());
                else kept.append(line).append('\n');
            }
            if (!missing.isEmpty()) return false;
            byte[] after = kept.toString().getBytes(UTF_8);
            if (Arrays.equals(store.compareSet(KEY, before, after), after)) return true;
        }
    }

    /** Removes the keys that belong to one newcomer. */
    void clear(String nonce) throws IOException {
        for (String key : List.of(signal(nonce), signsOfLife(nonce), answer(nonce))) store.delete(key);
    }

    // For those who read the list.

    /** Those of the entries whose newcomers show a sign of life. That takes a few requests, unless one has died. */
    List<SignedRecord> alive(List<SignedRecord> entries) throws IOException {
        Map<String, byte[]> silent = new HashMap<>();
        for (SignedRecord entry : entries) {
            silent.put(entry.id(), store.peek(signsOfLife(entry.id())));
            store.set(signal(entry.id()), SET);
        }
        Set<String> answered = new HashSet<>();
        long limit = System.nanoTime() + SILENCE_NANOS;
        boolean isLastLook = false;
        long millis = 1;
        while (!silent.isEmpty() && !isLastLook) {
            RendezvousStore.pause(millis);
            millis = Math.min(2 * millis, RendezvousStore.LONGEST_PAUSE_MILLIS);
            // The clock is read first, so that a pause of this process cannot count against a newcomer.
            isLastLook = RendezvousStore.isPast(limit);
            for (var asked : silent.entrySet()) {
                if (!Arrays.equals(store.peek(signsOfLife(asked.getKey())), asked.getValue()))
                    answered.add(asked.getKey());
            }
            silent.keySet().removeAll(answered);
            silent.keySet().retainAll(nonces(entries()));
        }
        for (String nonce : silent.keySet()) {
            if (take(Set.of(nonce))) clear(nonce);
        }
        if (!answered.isEmpty()) answered.retainAll(nonces(entries()));
        return entries.stream().filter(entry -> answered.contains(entry.id())).toList();
    }

    /** Gives a newcomer its answer, once it has been taken off the list. */
    void answer(String nonce, String text) throws IOException {
        store.set(answer(nonce), SignedRecord.write(secret, answer(nonce), nonce, text));
        store.set(signal(nonce), SET);
    }

    // For a newcomer.

    void add(String nonce, String text) throws IOException {
        store.append(KEY, SignedRecord.write(secret, KEY, nonce, text));
    }

    boolean contains(String nonce) throws IOException {
        return nonces(entries()).contains(nonce);
    }

    /** Waits for a signal until the limit, shows a sign of life, and returns this newcomer's answer if it has one. */
    Optional<SignedRecord> awaitSignal(String nonce, Duration limit) throws IOException {
        if (store.await(List.of(signal(nonce)), limit)) {
            store.delete(signal(nonce));
            store.set(signsOfLife(nonce), UUID.randomUUID().toString().getBytes(UTF_8));
        }
        return lines(store.peek(answer(nonce))).stream()
                .flatMap(line -> SignedRecord.read(secret, answer(nonce), line).stream())
                .findFirst();
    }

    static List<String> nonces(List<SignedRecord> entries) {
        return entries.stream().map(SignedRecord::id).toList();
    }

    private static List<String> lines(byte[] value) {
        return new String(value, UTF_8).lines().toList();
    }

    private static String signal(String nonce) {
        return KEY + "/" + nonce + "/signal";
    }

    private static String signsOfLife(String nonce) {
        return KEY + "/" + nonce + "/alive";
    }

    private static String answer(String nonce) {
        return KEY + "/" + nonce + "/answer";
    }
}
