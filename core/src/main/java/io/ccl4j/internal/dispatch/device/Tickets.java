package io.ccl4j.internal.dispatch.device;

import org.jspecify.annotations.Nullable;

/**
 * Numbers that are handed out in rising order and given back in any, of which the lowest is wanted. Each holder has a
 * {@link Ticket} that it uses again and again, so no step makes garbage or depends on how many are out.
 */
final class Tickets {
    /** Stands for the number of a ticket that is not out, and comes after all that are. */
    static final long NONE = Long.MAX_VALUE;

    static final class Ticket {
        private long number = NONE;
        private @Nullable Ticket previous;
        private @Nullable Ticket next;

        long number() {
            return number;
        }

        boolean isOut() {
            return number != NONE;
        }
    }

    private @Nullable Ticket first;
    private @Nullable Ticket last;

    void handOut(Ticket ticket, long number) {
        ticket.number = number;
        ticket.previous = last;
        if (last == null) first = ticket;
        else last.next = ticket;
        last = ticket;
    }

    void takeBack(Ticket ticket) {
        if (ticket.previous == null) first = ticket.next;
        else ticket.previous.next = ticket.next;
        if (ticket.next == null) last = ticket.previous;
        else ticket.next.previous = ticket.previous;
        ticket.number = NONE;
        ticket.previous = null;
        ticket.next = null;
    }

    long lowest() {
        return first == null ? NONE : first.number;
    }
}
