package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.Requests.await;
import static io.ccl4j.transport.link.Requests.finish;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One thread plays both ranks and polls one request at a time, so whatever waits for the other rank's poll hangs. */
@ParameterizedClass
@ValueSource(booleans = {true, false})
@Timeout(60)
class FlowControlTest {
    @Parameter
    boolean overRings;

    @TempDir
    Path folder;

    private Ranks ranks;
    private LinkGroup zero;
    private LinkGroup one;

    @BeforeEach
    void connect() throws IOException {
        ranks = new Ranks(2, overRings ? folder : null);
        List<LinkGroup> world = ranks.establish(0);
        zero = world.get(0);
        one = world.get(1);
    }

    @AfterEach
    void close() {
        ranks.close();
    }

    @Test
    void aRankThatOnlySendsGetsItsCreditBack() {
        for (int i = 0; i < 3 * fitInWindow(1024); i++) {
            assertThat(finish(send(zero, 0, 1024, i)).failure()).isNull();
            receive(one, 0, 1024, i);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 1024, Sender.EAGER_LIMIT})
    void aWholeWindowIsSentToARankThatDoesNotPoll(int size) {
        for (int i = 0; i < fitInWindow(size); i++) finish(send(zero, 0, size, i));
        for (int i = 0; i < fitInWindow(size); i++) receive(one, 0, size, i);
    }

    @ParameterizedTest
    @ValueSource(ints = {1024, Sender.EAGER_LIMIT})
    void anOfferedSendEndsWhenCreditComesBeforeItsReceive(int size) {
        int count = fitInWindow(size);
        for (int i = 0; i < count; i++) finish(send(zero, 0, size, i));
        Request offered = send(zero, 0, size, count);
        Request behind = send(zero, 0, 1, 77);
        assertThat(offered.isDone()).isFalse();
        for (int i = 0; i < count; i++) receive(one, 0, size, i);
        assertThat(finish(offered).failure()).isNull();
        assertThat(finish(behind).failure()).isNull();

        zero.close();
        await(() -> one.absence(0) != null);
        receive(one, 0, size, count);
        receive(one, 0, 1, 77);
    }

    @Test
    void creditAndAnAcceptGetPastAFullRingThatNoThreadPolls() {
        int size = 64 << 10;
        int count = fitInWindow(size);
        for (int i = 0; i < count; i++) finish(send(zero, 0, size, i));
        Request large = send(zero, 1, 1 << 20, 5);
        Request offered = send(zero, 2, size, 6);
        List<Request> back = IntStream.range(0, 2 * Ring.SLOTS)
                .mapToObj(i -> send(one, 0, 8, i))
                .toList();
        for (int i = 0; i < count; i++) receive(one, 0, size, i);
        Request accepting = Requests.receiveBytes(one, 0, 1, 0, 1 << 20);

        await(() -> large.isDone() && offered.isDone() && back.getLast().isDone());
        assertThat(Arrays.equals(finish(accepting).bytes(), message(1 << 20, 5)))
                .isTrue();
        receive(one, 2, size, 6);
    }

    @Test
    void messagesToAClosedGroupReturnTheirCredit() {
        for (int id = 1; id <= 4; id++) {
            List<LinkGroup> group = ranks.establish(id);
            for (int i = 0; i < 8; i++) finish(send(group.get(0), 0, Sender.EAGER_LIMIT, i));
            group.get(1).close();
        }
        for (int i = 0; i < 8; i++)
            assertThat(finish(send(zero, 0, Sender.EAGER_LIMIT, i)).failure()).isNull();
    }

    /** The backlog never empties and often exceeds the window, so buffered messages and bodies have to be moved. */
    @Test
    void aStandingBacklogOfTwoGroupsKeepsItsOrderAndValues() {
        record Sent(int size, int seed) {}
        List<List<LinkGroup>> groups = List.of(List.of(zero, one), ranks.establish(1));
        List<Queue<Sent>> streams = IntStream.range(0, 6)
                .<Queue<Sent>>mapToObj(_ -> new ArrayDeque<>())
                .toList();
        List<Request> sends = new ArrayList<>();
        var random = new Random(3);
        for (int i = 0; i < 3000; i++) {
            int stream = random.nextInt(streams.size());
            var sent = new Sent(random.nextInt(1 << (random.nextInt(10) + 10)), i);
            sends.add(send(groups.get(stream % 2).get(0), stream / 2, sent.size(), i));
            streams.get(stream).add(sent);
            stream = random.nextInt(streams.size());
            if (i < 150 || streams.get(stream).isEmpty()) continue;
            Sent oldest = streams.get(stream).remove();
            Request receive = Requests.receiveBytes(groups.get(stream % 2).get(1), 0, stream / 2, 0, 1 << 20);
            while (!receive.isDone()) {
                zero.refresh(1);
                receive.poll();
                assertThat(Thread.currentThread().isInterrupted())
                        .as("timed out")
                        .isFalse();
            }
            assertThat(Arrays.equals(receive.bytes(), message(oldest.size(), oldest.seed())))
                    .isTrue();
        }
        assertThat(sends).allMatch(send -> send.failure() == null);
    }

    private static int fitInWindow(int size) {
        return (4 << 20) / (size + 128);
    }

    private Request send(LinkGroup from, int tag, int size, int seed) {
        return Requests.send(from, from.equals(one) ? 0 : 1, tag, 0, MemorySegment.ofArray(message(size, seed)));
    }

    private static void receive(LinkGroup to, int tag, int size, int seed) {
        Request receive = finish(Requests.receiveBytes(to, 0, tag, 0, size));
        assertThat(receive.failure()).isNull();
        assertThat(Arrays.equals(receive.bytes(), message(size, seed)))
                .as("message %d", seed)
                .isTrue();
    }

    private static byte[] message(int size, int seed) {
        byte[] bytes = new byte[size];
        for (int i = 0; i < size; i += 97) bytes[i] = (byte) (seed + i);
        if (size > 1) bytes[size - 1] = (byte) (seed >> 8);
        return bytes;
    }
}
