package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.UnexpectedMessages.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.transport.link.Frame.Kind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A plain list says which message is the oldest, while the buffer grows and its records slide. */
class UnexpectedMessagesTest {
    /** Its number is also its signature and, unless it is eager, the number of its offer. */
    private record Message(Mailbox mailbox, long tag, long number, boolean isOffer) {}

    private final UnexpectedMessages unexpected = new UnexpectedMessages();
    private final List<Message> waiting = new ArrayList<>();

    @AfterEach
    void free() {
        unexpected.free();
    }

    private void add(Message message, long size) {
        Kind kind = message.isOffer ? Kind.OFFER : Kind.EAGER;
        Frame frame = Frame.of(kind, message.mailbox.group, message.tag, size, message.number);
        if (message.isOffer) unexpected.addOffer(message.mailbox, frame, message.number, MappedMemory.NONE);
        else assertThat(unexpected.addEager(message.mailbox, frame)).isNotEqualTo(NONE);
        waiting.add(message);
    }

    private void assertTookOldest(long taken, Mailbox mailbox, Predicate<Message> wanted) {
        Message oldest = waiting.stream()
                .filter(each -> each.mailbox.equals(mailbox) && wanted.test(each))
                .findFirst()
                .orElse(null);
        assertThat(taken == NONE ? NONE : unexpected.signature(taken)).isEqualTo(oldest == null ? NONE : oldest.number);
        waiting.remove(oldest);
    }

    /** The two groups differ in the bits in which the tags do, so their keys in the index are the same. */
    @ParameterizedTest
    @CsvSource({"2, 4", "50, 1", "1000, 4", "1000, 2000"})
    void everyWayOfTakingFindsTheOldestMessageOfItsMailbox(int mostWaiting, int tags) throws IOException {
        var random = new Random(mostWaiting + tags);
        try (var ranks = new Ranks(2, null)) {
            Link link = ranks.get(0).link(1);
            List<Mailbox> mailboxes = List.of(new Mailbox(link, 6), new Mailbox(link, 7));
            for (int step = 1; step <= 10_000; step++) {
                Mailbox mailbox = mailboxes.get(random.nextInt(2));
                long tag = random.nextInt(tags);
                if (random.nextInt(mostWaiting) >= waiting.size())
                    add(new Message(mailbox, tag, step, random.nextBoolean()), random.nextInt(100));
                else takeSomehow(mailbox, tag, random);
            }
            for (Mailbox mailbox : mailboxes) {
                while (mailbox.firstUnexpected != NONE)
                    assertTookOldest(unexpected.takeOldest(mailbox), mailbox, _ -> true);
            }
            assertThat(waiting).isEmpty();
        }
    }

    private void takeSomehow(Mailbox mailbox, long tag, Random random) {
        long number = waiting.get(random.nextInt(waiting.size())).number;
        switch (random.nextInt(4)) {
            case 0 -> assertTookOldest(unexpected.take(mailbox, tag), mailbox, each -> each.tag == tag);
            case 1 -> assertTookOldest(unexpected.takeOldest(mailbox), mailbox, _ -> true);
            case 2 -> {
                long found = unexpected.findOffer(mailbox, number);
                assertTookOldest(remove(mailbox, found), mailbox, each -> each.isOffer && each.number == number);
            }
            default -> {
                long found = unexpected.findWithTag(mailbox, tag, each -> unexpected.signature(each) >= number);
                assertTookOldest(remove(mailbox, found), mailbox, each -> each.tag == tag && each.number >= number);
            }
        }
    }

    private long remove(Mailbox mailbox, long found) {
        return found == NONE ? NONE : unexpected.remove(mailbox, found);
    }
}
