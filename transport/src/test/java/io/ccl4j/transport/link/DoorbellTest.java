package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.Requests.await;
import static io.ccl4j.transport.link.Requests.finish;
import static io.ccl4j.transport.link.Requests.receive;
import static io.ccl4j.transport.link.Requests.send;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A thread that has stopped polling quiet links misses nothing. The test's thread plays that one, for rank 0. */
@ParameterizedClass
@ValueSource(booleans = {true, false})
@Timeout(60)
class DoorbellTest {
    @Parameter
    boolean overRings;

    @TempDir
    Path folder;

    private final AtomicBoolean woken = new AtomicBoolean();
    private Ranks ranks;
    private List<LinkGroup> world;

    @BeforeEach
    void connect() throws IOException {
        ranks = new Ranks(3, overRings ? folder : null);
        world = ranks.establish(0);
    }

    @AfterEach
    void close() {
        ranks.close();
    }

    @Test
    void eachMessageAfterASilenceArrivesWithoutAPoll() {
        for (byte value = 1; value <= 3; value++) {
            byte[] into = new byte[1];
            Request waiting = receive(world.get(0), 1, value, 0, MemorySegment.ofArray(into));
            fallAsleep();
            finish(send(world.get(1), 0, value, 0, MemorySegment.ofArray(new byte[] {value})));

            await(() -> waiting.isDone() && woken.get());
            assertThat(into).containsExactly(value);
        }
    }

    /** A send that has reached the ring must not fail afterwards, even if the heap is full. */
    @Test
    void aMessageThatNeedsNoRequestRingsTooAndMakesNoGarbage() {
        exchange();
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        MemorySegment message = MemorySegment.ofArray(new byte[] {9});
        long leastGarbage = Long.MAX_VALUE;
        for (int i = 0; i < 3; i++) {
            byte[] into = new byte[1];
            Request waiting = receive(world.get(0), 1, 5, 0, MemorySegment.ofArray(into));
            fallAsleep();
            long before = threads.getCurrentThreadAllocatedBytes();
            boolean sent = world.get(1).trySendNow(0, 5, 0, message);
            leastGarbage = Math.min(leastGarbage, threads.getCurrentThreadAllocatedBytes() - before);
            assertThat(sent).isEqualTo(overRings);
            if (!sent) finish(send(world.get(1), 0, 5, 0, message));

            await(waiting::isDone);
            assertThat(into).containsExactly(9);
        }
        assertThat(leastGarbage).isZero();
    }

    @Test
    void aFrameThatCameBeforeTheBellWasSetIsNotSleptOn() throws InterruptedException {
        exchange();
        fallAsleep();
        exchange();
        Request waiting = receive(world.get(0), 1, 5, 0, oneByte());
        finish(send(world.get(1), 0, 5, 0, oneByte()));

        // Nothing reads a ring here, so its link looks quiet. A socket is read by the event loop.
        for (int i = 0; i < 30 && overRings; i++) {
            assertThat(world.get(0).wakeOnTraffic(() -> {}) && !waiting.isDone())
                    .isFalse();
            Thread.sleep(1);
        }
        if (!overRings) await(waiting::isDone);
        assertThat(finish(waiting).failure()).isNull();
    }

    @Test
    void aLargeSendGoesOnWhenItsReceiveComesLate() {
        byte[] large = new byte[3 << 20];
        Arrays.fill(large, (byte) 7);
        byte[] into = new byte[large.length];
        Request waiting = send(world.get(0), 1, 5, 0, MemorySegment.ofArray(large));
        fallAsleep();
        Request late = receive(world.get(1), 0, 5, 0, MemorySegment.ofArray(into));

        await(() -> {
            late.poll();
            if (woken.get()) world.get(0).pollUnattended();
            return woken.get() && waiting.isDone() && late.isDone();
        });
        assertThat(into).isEqualTo(large);
    }

    @Test
    void workThatAnotherThreadLeavesOnTheLinkWakesIt() {
        exchange();
        fallAsleep();
        // These are more than the peer gives credit for.
        MemorySegment small = MemorySegment.ofArray(new byte[Sender.EAGER_LIMIT]);
        for (long sent = 0; sent <= Sender.WINDOW; sent += small.byteSize()) send(world.get(0), 1, 5, 0, small);

        assertThat(woken).isTrue();
        assertThat(world.get(0).wakeOnTraffic(() -> {})).isFalse();
    }

    @Test
    void aReceiveFromAnotherPeerWakesItToWatchThatLinkToo() {
        exchange();
        fallAsleep();
        Request waiting = receive(world.get(0), 2, 5, 0, oneByte());
        assertThat(woken).isTrue();

        fallAsleep();
        finish(send(world.get(2), 0, 5, 0, oneByte()));
        await(() -> waiting.isDone() && woken.get());
        assertThat(waiting.failure()).isNull();
    }

    private void fallAsleep() {
        await(() -> {
            woken.set(false);
            world.get(0).pollUnattended();
            return world.get(0).wakeOnTraffic(() -> woken.set(true)) && !woken.get();
        });
    }

    /** Links ranks 0 and 1 both ways, and leaves nothing unread. */
    private void exchange() {
        for (int from = 0; from < 2; from++) {
            finish(send(world.get(from), 1 - from, 0, 0, oneByte()));
            assertThat(finish(receive(world.get(1 - from), from, 0, 0, oneByte()))
                            .failure())
                    .isNull();
        }
    }

    private static MemorySegment oneByte() {
        return MemorySegment.ofArray(new byte[1]);
    }
}
