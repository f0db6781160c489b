package io.ccl4j.transport.link;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The receives that wait for their messages, by tag. It is a hash table whose buckets are chained through the requests
 * themselves, oldest first, so it makes no garbage and a match costs the same however many other tags are waiting.
 */
final class PostedReceives {
    /** No message has this tag. */
    private static final long NO_TAG = -1;

    private @Nullable Request[] firsts = new Request[1];
    private @Nullable Request[] lasts = new Request[1];
    private int size;

    /** The latest receive stays out of the table, since it mostly meets its message before another is posted. */
    private @Nullable Request newest;

    /** How many in the table have each kind of tag. A search for an absent kind skips the table, and so its cache misses. */
    private final int[] sizeOfKind = new int[Mailbox.KINDS];

    /** A tag that {@link #contains} has not found, and that has not been added since. */
    private volatile long absentTag = NO_TAG;

    boolean isEmpty() {
        return size == 0 && newest == null;
    }

    void add(Request receive) {
        if (receive.tag == absentTag) absentTag = NO_TAG;
        if (size > 2 * firsts.length) grow();
        if (newest != null) insert(newest);
        newest = receive;
        receive.isPosted = true;
    }

    private void insert(Request receive) {
        int bucket = bucket(receive.tag);
        Request last = lasts[bucket];
        if (last == null) {
            firsts[bucket] = receive;
        } else {
            last.next = receive;
            receive.previous = last;
        }
        lasts[bucket] = receive;
        sizeOfKind[Mailbox.kindOf(receive.tag)]++;
        size++;
    }

    /** The oldest receive with this tag, or null. */
    @Nullable
    Request first(long tag) {
        Request receive = sizeOfKind[Mailbox.kindOf(tag)] == 0 ? null : firsts[bucket(tag)];
        while (receive != null && receive.tag != tag) receive = receive.next;
        return receive == null && newest != null && newest.tag == tag ? newest : receive;
    }

    boolean contains(long tag) {
        if (first(tag) != null) return true;
        absentTag = tag;
        return false;
    }

    /** Any thread may ask, without the lock. It spares a loop of blocking receives all but its first search. */
    boolean isKnownAbsent(long tag) {
        return tag == absentTag;
    }

    void remove(Request receive) {
        receive.isPosted = false;
        if (receive.equals(newest)) {
            newest = null;
            return;
        }
        int bucket = bucket(receive.tag);
        Request previous = receive.previous;
        Request next = receive.next;
        if (previous == null) firsts[bucket] = next;
        else previous.next = next;
        if (next == null) lasts[bucket] = previous;
        else next.previous = previous;
        receive.previous = null;
        receive.next = null;
        sizeOfKind[Mailbox.kindOf(receive.tag)]--;
        size--;
    }

    /** Removes all receives. Those with equal tags are returned in their order. */
    List<Request> removeAll() {
        List<Request> all = toList();
        all.forEach(this::remove);
        return all;
    }

    List<Request> toList() {
        List<Request> all = new ArrayList<>(size);
        for (Request first : firsts) {
            for (Request receive = first; receive != null; receive = receive.next) all.add(receive);
        }
        if (newest != null) all.add(newest);
        return all;
    }

    private void grow() {
        var moreFirsts = new Request[4 * firsts.length];
        var moreLasts = new Request[4 * firsts.length];
        List<Request> all = removeAll();
        firsts = moreFirsts;
        lasts = moreLasts;
        all.forEach(this::add);
    }

    private int bucket(long tag) {
        long mixed = (tag ^ (tag >>> 32)) * 0x9e3779b97f4a7c15L;
        return (int) (mixed >>> 32) & (firsts.length - 1);
    }
}
