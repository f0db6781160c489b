package io.ccl4j.transport.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SequencedSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The server's values, queues and waits, with PyTorch's semantics. Only the server's one thread touches it. A stored
 * array is never changed, so a reply may go on referring to it.
 */
final class Table {
    /** What C++'s {@code stoll} reads: it skips leading blanks and ignores trailing text. */
    private static final Pattern COUNTER = Pattern.compile("\\s*+([+-]?\\d++)");

    private static final byte[] EMPTY = {};

    private final Map<String, byte[]> values = new HashMap<>();
    private final Map<String, Queue<byte[]>> queues = new HashMap<>();
    private final Map<String, SequencedSet<Waiter>> keyWaiters = new HashMap<>();
    private final Map<String, SequencedSet<Waiter>> barrierWaiters = new HashMap<>();

    private long weight;

    /** One client's wait, for keys or at a barrier. It can be used again once it has ended. */
    static final class Waiter {
        private final Set<String> missing = new HashSet<>();
        private final Runnable wake;

        Waiter(Runnable wake) {
            this.wake = wake;
        }

        boolean isWaiting() {
            return !missing.isEmpty();
        }
    }

    /** The memory that the values, queues and waits take, as the quota counts it. */
    long weight() {
        return weight;
    }

    private static long weigh(String key, byte @Nullable [] value) {
        return value == null ? 0 : key.length() + value.length + 2L * Quota.OVERHEAD;
    }

    /** Returns the value, which is empty if the key is absent. */
    byte[] get(String key) {
        return values.getOrDefault(key, EMPTY);
    }

    void set(String key, byte[] value) {
        weight += weigh(key, value) - weigh(key, values.put(key, value));
        releaseAll(keyWaiters, key);
    }

    void append(String key, byte[] suffix) {
        byte[] old = get(key);
        byte[] joined = Arrays.copyOf(old, Math.addExact(old.length, suffix.length));
        System.arraycopy(suffix, 0, joined, old.length, suffix.length);
        set(key, joined);
    }

    byte[] compareSet(String key, byte[] expected, byte[] desired) {
        if (Arrays.equals(get(key), expected)) set(key, desired);
        return values.getOrDefault(key, expected);
    }

    /** Adds to a decimal counter, or throws {@link NumberFormatException} if the value is not a number. */
    long add(String key, long delta) {
        long sum = delta;
        if (values.containsKey(key)) {
            Matcher counter = COUNTER.matcher(new String(get(key), ISO_8859_1));
            if (!counter.lookingAt()) throw new NumberFormatException("the value of " + key + " is not a number");
            sum += Long.parseLong(counter.group(1));
        }
        set(key, Long.toString(sum).getBytes(ISO_8859_1));
        return sum;
    }

    boolean delete(String key) {
        byte[] old = values.remove(key);
        weight -= weigh(key, old);
        return old != null;
    }

    /** Returns the keys of the values; queues are not among them. */
    Set<String> keys() {
        return values.keySet();
    }

    /** Returns whether the key has a value or a queue with something in it. */
    boolean has(String key) {
        return values.containsKey(key) || queues.containsKey(key);
    }

    /** Wakes only the longest waiter, since one item can serve only one. */
    void push(String key, byte[] item) {
        queues.computeIfAbsent(key, _ -> new ArrayDeque<>()).add(item);
        weight += weigh(key, item);
        SequencedSet<Waiter> waiting = keyWaiters.get(key);
        if (waiting == null) return;
        Waiter first = waiting.getFirst();
        forget(keyWaiters, key, first);
        release(first, key);
    }

    /** Removes the oldest item, which is empty if there is none. */
    byte[] pop(String key) {
        Queue<byte[]> queue = queues.get(key);
        if (queue == null) return EMPTY;
        if (queue.size() == 1) queues.remove(key);
        weight -= weigh(key, queue.element());
        return queue.remove();
    }

    int queueLength(String key) {
        Queue<byte[]> queue = queues.get(key);
        return queue == null ? 0 : queue.size();
    }

    /** Wakes the waiter once each key that is absent now has been written, even if one is deleted meanwhile. */
    void await(List<String> keys, Waiter waiter) {
        for (String key : keys) {
            if (!has(key)) register(keyWaiters, key, waiter);
        }
        if (!waiter.isWaiting()) waiter.wake.run();
    }

    /** Counts an arrival at a barrier. The count outlives both the barrier and a cancelled wait. */
    void arrive(String key, long worldSize, Waiter waiter) {
        long arrived = add(key, 1);
        register(barrierWaiters, key, waiter);
        if (arrived >= worldSize) releaseAll(barrierWaiters, key);
    }

    void cancel(Waiter waiter) {
        for (String key : waiter.missing) {
            forget(keyWaiters, key, waiter);
            forget(barrierWaiters, key, waiter);
            weight -= weigh(key, EMPTY);
        }
        waiter.missing.clear();
    }

    private void register(Map<String, SequencedSet<Waiter>> waiters, String key, Waiter waiter) {
        waiters.computeIfAbsent(key, _ -> new LinkedHashSet<>()).add(waiter);
        if (waiter.missing.add(key)) weight += weigh(key, EMPTY);
    }

    private static void forget(Map<String, SequencedSet<Waiter>> waiters, String key, Waiter waiter) {
        SequencedSet<Waiter> waiting = waiters.get(key);
        if (waiting != null && waiting.remove(waiter) && waiting.isEmpty()) waiters.remove(key);
    }

    private void releaseAll(Map<String, SequencedSet<Waiter>> waiters, String key) {
        SequencedSet<Waiter> waiting = waiters.remove(key);
        if (waiting != null) waiting.forEach(waiter -> release(waiter, key));
    }

    private void release(Waiter waiter, String key) {
        if (!waiter.missing.remove(key)) return;
        weight -= weigh(key, EMPTY);
        if (!waiter.isWaiting()) waiter.wake.run();
    }
}
