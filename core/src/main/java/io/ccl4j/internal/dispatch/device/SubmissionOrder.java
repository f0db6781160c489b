package io.ccl4j.internal.dispatch.device;

import java.util.NavigableSet;
import java.util.TreeSet;

/**
 * Keeps the place of an <em>unchecked</em> call among one device's others. The ranks of such a call do not talk before
 * they launch it, so all that orders it is that they submit their calls in one order. It therefore enters the launch
 * queue after all earlier calls, and before all later ones.
 *
 * <p>A call takes a ticket, and returns it when it has entered the queue. A blocking call that is checked needs none,
 * since its thread submits nothing meanwhile.
 */
final class SubmissionOrder {
    /** Stands for the ticket of a call that has none, and comes after all that have. */
    static final long NO_TICKET = Long.MAX_VALUE;

    private final NavigableSet<Long> open = new TreeSet<>();
    private final NavigableSet<Long> unchecked = new TreeSet<>();
    private long tickets;
    private volatile long firstOpen = NO_TICKET;
    private volatile long firstUnchecked = NO_TICKET;

    synchronized long takeTicket(boolean checked) {
        open.add(++tickets);
        if (!checked) unchecked.add(tickets);
        publish();
        return tickets;
    }

    synchronized void giveBack(long ticket) {
        open.remove(ticket);
        unchecked.remove(ticket);
        publish();
    }

    boolean mayEnterQueue(long ticket, boolean checked) {
        return (checked ? firstUnchecked : firstOpen) >= ticket;
    }

    private void publish() {
        firstOpen = open.isEmpty() ? NO_TICKET : open.first();
        firstUnchecked = unchecked.isEmpty() ? NO_TICKET : unchecked.first();
    }
}
