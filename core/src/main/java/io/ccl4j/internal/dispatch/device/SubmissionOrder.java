package io.ccl4j.internal.dispatch.device;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps the place of an <em>unchecked</em> call among one device's others. The ranks of such a call do not talk before
 * they launch it, so all that orders it is that they submit their calls in one order. It therefore enters the launch
 * queue after all earlier calls, and before all later ones.
 *
 * <p>A call takes a ticket, and returns it when it has entered the queue. A blocking call that is checked needs none,
 * since its thread submits nothing meanwhile.
 */
final class SubmissionOrder {
    /** The unchecked calls that have not ended. Each counts itself in before it looks at the tickets. */
    final AtomicInteger uncheckedCalls = new AtomicInteger();

    private final Tickets checked = new Tickets();
    private final Tickets unchecked = new Tickets();
    private long tickets;

    private volatile long lowest = Tickets.NONE;
    private volatile long lowestUnchecked = Tickets.NONE;

    synchronized void handOut(Tickets.Ticket ticket, boolean isChecked) {
        (isChecked ? checked : unchecked).handOut(ticket, ++tickets);
        publish();
    }

    synchronized void takeBack(Tickets.Ticket ticket, boolean isChecked) {
        (isChecked ? checked : unchecked).takeBack(ticket);
        publish();
    }

    boolean mayEnterQueue(Tickets.Ticket ticket, boolean isChecked) {
        return (isChecked ? lowestUnchecked : lowest) >= ticket.number();
    }

    private void publish() {
        if (lowestUnchecked != unchecked.lowest()) lowestUnchecked = unchecked.lowest();
        lowest = Math.min(checked.lowest(), unchecked.lowest());
    }
}
