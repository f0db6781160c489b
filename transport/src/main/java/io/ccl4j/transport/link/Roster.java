package io.ccl4j.transport.link;

import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * What one rank knows of a group's members beyond its own links.
 *
 * <p>Only a rank's neighbours notice it leave, so they pass the news along the links that they have. A rank passes it on
 * again only when its least progress falls, which ends the flood.
 */
final class Roster {
    /** Stands for a group that this rank is not in yet, or any more. */
    static final Roster UNOPENED = new Roster(new Mailbox[0], (_, _) -> 0, Runnable::run, () -> {});

    private final @Nullable Mailbox[] mailboxes;
    private final Responder responder;
    private final Executor loop;
    private final Runnable onFirstDeparture;
    private volatile @Nullable Departure departure;

    Roster(@Nullable Mailbox[] mailboxes, Responder responder, Executor loop, Runnable onFirstDeparture) {
        this.onFirstDeparture = onFirstDeparture;
        this.mailboxes = mailboxes;
        this.responder = responder;
        this.loop = loop;
    }

    long answer(int member, long question) {
        return Math.max(0, responder.answer(member, question));
    }

    @Nullable
    Departure departure() {
        return departure;
    }

    /** Called under one link's lock, so the others are told from the event loop. */
    void onDeparture(long member, long leastProgress) {
        if (member < 0 || member >= mailboxes.length) return;
        var news = new Departure((int) member, Math.min(leastProgress, answer(-1, LinkGroup.PROGRESS)));
        try {
            loop.execute(() -> spread(news));
        } catch (RejectedExecutionException closing) {
            // This rank is leaving too.
        }
    }

    private void spread(Departure news) {
        Departure known = departure;
        if (known != null && known.leastProgress() <= news.leastProgress()) return;
        departure = news;
        if (known == null) onFirstDeparture.run();
        for (Mailbox mailbox : mailboxes) {
            if (mailbox != null) mailbox.link.spread(mailbox, news);
        }
    }
}
