package io.ccl4j.transport.link;

import io.netty.util.collection.LongObjectHashMap;
import io.netty.util.collection.LongObjectMap;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The receives that wait for their messages, by tag. Those with one tag form a circular list through the requests
 * themselves. A search for a tag that the table lacks mostly ends at a {@link TagFilter}, and so touches none of the
 * receives with other tags.
 */
final class PostedReceives {
    /** The oldest receive of each tag, by the tag's {@link Tags#hash}. */
    private final LongObjectMap<Request> oldest = new LongObjectHashMap<>();

    /** Has every tag in the table, and some that have left it. */
    private volatile TagFilter filter = new TagFilter(64);

    /** The latest receive stays out of the table, since it mostly meets its message before another is posted. */
    private @Nullable Request newest;

    boolean isEmpty() {
        return newest == null && oldest.isEmpty();
    }

    void add(Request receive) {
        Request before = newest;
        if (before != null) {
            if (filter.isFull()) renewFilter();
            filter.add(Tags.hash(before.tag));
            // A thread without the lock has to find it in the filter, once it is no longer the newest.
            VarHandle.releaseFence();
        }
        newest = receive;
        receive.isPosted = true;
        // The map may find no heap to grow in. Each receive is then still listed once, so that all can be failed.
        if (before != null) insert(before);
    }

    private void insert(Request receive) {
        Request first = oldest.get(Tags.hash(receive.tag));
        if (first == null) {
            link(receive, receive);
            oldest.put(Tags.hash(receive.tag), receive);
        } else {
            link(Objects.requireNonNull(first.previous), receive);
            link(receive, first);
        }
    }

    /** Drops the tags that have left. The filter never shrinks, so renewals stay rare however large the map has grown. */
    private void renewFilter() {
        int capacity = filter.capacity();
        var renewed = new TagFilter(oldest.size() > capacity * 3L / 4 ? 2 * capacity : capacity);
        for (LongObjectMap.PrimitiveEntry<Request> entry : oldest.entries()) renewed.add(entry.key());
        filter = renewed;
    }

    /** Any thread may ask, without the lock. It may give a false positive, but never misses a receive that waits. */
    boolean mayContain(long tag) {
        Request latest = newest;
        VarHandle.acquireFence();
        return (latest != null && latest.tag == tag) || filter.mayContain(Tags.hash(tag));
    }

    /** The oldest receive with this tag, or null. */
    @Nullable
    Request first(long tag) {
        Request receive = firstInTable(tag);
        return receive == null && newest != null && newest.tag == tag ? newest : receive;
    }

    private @Nullable Request firstInTable(long tag) {
        return oldest.isEmpty() || !filter.mayContain(Tags.hash(tag)) ? null : oldest.get(Tags.hash(tag));
    }

    void remove(Request receive) {
        if (receive.equals(newest)) {
            receive.isPosted = false;
            newest = null;
            return;
        }
        Request next = Objects.requireNonNull(receive.next);
        if (next.equals(receive)) oldest.remove(Tags.hash(receive.tag));
        else if (receive.equals(firstInTable(receive.tag))) oldest.put(Tags.hash(receive.tag), next);
        link(Objects.requireNonNull(receive.previous), next);
        detach(receive);
    }

    private static void detach(Request receive) {
        receive.isPosted = false;
        receive.previous = null;
        receive.next = null;
    }

    /** Removes all receives. Those with equal tags are returned in their order. */
    List<Request> removeAll() {
        List<Request> all = toList();
        all.forEach(PostedReceives::detach);
        oldest.clear();
        newest = null;
        return all;
    }

    List<Request> toList() {
        List<Request> all = new ArrayList<>();
        for (Request first : oldest.values()) {
            all.add(first);
            for (Request later = first.next; later != null && !later.equals(first); later = later.next) all.add(later);
        }
        if (newest != null) all.add(newest);
        return all;
    }

    private static void link(Request earlier, Request later) {
        earlier.next = later;
        later.previous = earlier;
    }
}
