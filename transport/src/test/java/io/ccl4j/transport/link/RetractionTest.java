package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.transport.link.Frame.Kind;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The receiver decides a cancel. These tests hand it the frames in the order of a race that is rare on a real link. */
class RetractionTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anEmptyMessageIsTakenBackOnlyUntilItsBodyHasArrived(boolean hasBody) throws IOException {
        var unexpected = new UnexpectedMessages();
        try (var ranks = new Ranks(2, null)) {
            var receiver = new Receiver(new Sender(new LinkMapping(ranks.get(0))), unexpected);
            var mailbox = new Mailbox(ranks.get(0).link(1), 7);
            receiver.onOffer(mailbox, Frame.of(Kind.OFFER, 7, 5, 0, 0), MappedMemory.NONE);
            if (hasBody) receiver.onEagerBody(mailbox, Frame.of(Kind.EAGER_BODY, 7, 1, 0, 0), MemorySegment.NULL, 0);

            assertThat(receiver.dropOffers(mailbox, new long[] {1})).isEqualTo(!hasBody);

            var receive = new Request();
            receive.start(mailbox, 5, 0, MemorySegment.NULL, 0, 0);
            receiver.post(mailbox, receive);
            assertThat(receive.isDone()).isEqualTo(hasBody);
            assertThat(receive.failure()).isNull();
        } finally {
            unexpected.free();
        }
    }
}
