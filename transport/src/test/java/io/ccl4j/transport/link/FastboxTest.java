package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.Requests.await;
import static io.ccl4j.transport.link.Requests.finish;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A series in turns means the same in a fastbox, in a ring and on a socket. One thread plays both ranks. */
@ParameterizedClass
@ValueSource(booleans = {true, false})
@Timeout(60)
class FastboxTest {
    private static final long SERIES = 5L << 32;
    private static final int WARM = 3 * Fastboxes.TURNS_PER_TRY;

    @Parameter
    boolean overRings;

    @TempDir
    Path folder;

    private Ranks ranks;
    private List<LinkGroup> world;

    @BeforeEach
    void connect() throws IOException {
        ranks = new Ranks(2, overRings ? folder : null);
        world = ranks.establish(0);
    }

    @AfterEach
    void close() {
        ranks.close();
    }

    @Test
    void theWriterMayBeOneTurnAheadAtAnySizeAndWhileTheTurnsWrapAround() {
        for (int first : new int[] {1, Integer.MAX_VALUE - WARM, -WARM}) {
            List<LinkGroup> group = ranks.establish(Integer.toUnsignedLong(first));
            send(group, first, message(first));
            Request last = null;
            for (int i = 0; i < 2 * WARM; i++) {
                send(group, first + i + 1, message(first + i + 1));
                last = expect(group, first + i, message(first + i));
            }
            assertThat(last.fastbox != null).as("in a fastbox").isEqualTo(overRings);
        }
    }

    @Test
    void groupsBeyondTheLastFastboxStayInTheRing() {
        List<List<LinkGroup>> groups = new ArrayList<>();
        for (int id = 1; id <= Fastboxes.PER_RING + 2; id++) groups.add(warm(ranks.establish(id)));
        for (int i = 0; i < groups.size(); i++) send(groups.get(i), WARM, message(i));
        int inFastboxes = 0;
        for (int i = 0; i < groups.size(); i++) {
            if (expect(groups.get(i), WARM, message(i)).fastbox != null) inFastboxes++;
        }
        assertThat(inFastboxes).isEqualTo(overRings ? Fastboxes.PER_RING : 0);
    }

    @Test
    void anotherSizeIsAMismatch() {
        warm(world);
        send(world, WARM, new byte[9]);
        assertThat(finish(receive(world, WARM, new byte[8])).failure()).isEqualTo(new Failure.Mismatch(9, 7));
    }

    @Test
    void earlierMessagesArriveFirst() {
        warm(world);
        Request earlier = Requests.receive(world.get(1), 0, 1, 0, MemorySegment.NULL);
        Request later = Requests.receive(world.get(1), 0, 2, 0, MemorySegment.NULL);
        finish(Requests.send(world.get(0), 1, 1, 0, MemorySegment.NULL));
        send(world, WARM, message(0));
        finish(Requests.send(world.get(0), 1, 2, 0, MemorySegment.NULL));

        expect(world, WARM, message(0));

        assertThat(earlier.isDone()).isTrue();
        assertThat(finish(later).failure()).isNull();
    }

    @Test
    void theLastMessageOfARankThatHasGoneStillArrivesAndTheNextFails() {
        warm(world);
        send(world, WARM, message(0));
        ranks.get(0).close();
        await(() -> world.get(1).absence(0) != null && ranks.get(1).link(0).hasEnded());

        expect(world, WARM, message(0));

        assertThat(finish(receive(world, WARM + 1, message(0))).failure())
                .isEqualTo(world.get(1).absence(0));
    }

    @Test
    void aReceiveEndsWhenItIsCancelledOrItsRankLeaves() {
        warm(world);
        Request cancelled = receive(world, WARM, new byte[0]);
        assertThat(world.get(1).cancel(List.of(cancelled))).isTrue();
        assertThat(cancelled.failure()).isInstanceOf(Failure.Cancelled.class);

        Request waiting = receive(world, WARM + 1, new byte[0]);
        world.get(1).leave(new byte[0]);
        assertThat(finish(waiting).failure()).isInstanceOf(Failure.Closed.class);

        await(() -> world.get(0).absence(1) != null);
        assertThat(start(world, WARM, new byte[0]).failure()).isInstanceOf(Failure.Departed.class);
    }

    /** Runs the turns before {@link #WARM}. */
    private static List<LinkGroup> warm(List<LinkGroup> group) {
        for (int turn = 1; turn < WARM; turn++) {
            send(group, turn, message(turn));
            expect(group, turn, message(turn));
        }
        return group;
    }

    private static byte[] message(int seed) {
        byte[] bytes = new byte[new int[] {0, 8, 41, LinkGroup.MOST_IN_TURN, 24}[Math.floorMod(seed, 5)]];
        new Random(seed).nextBytes(bytes);
        return bytes;
    }

    private static Request start(List<LinkGroup> group, int turn, byte[] bytes) {
        var request = new Request();
        group.get(0).sendInTurn(request, 1, tag(turn), 7, MemorySegment.ofArray(bytes), 0, bytes.length);
        return request;
    }

    private static void send(List<LinkGroup> group, int turn, byte[] bytes) {
        assertThat(finish(start(group, turn, bytes)).failure()).isNull();
    }

    private static Request receive(List<LinkGroup> group, int turn, byte[] into) {
        var request = new Request();
        group.get(1).receiveInTurn(request, 0, tag(turn), 7, MemorySegment.ofArray(into), 0, into.length);
        return request;
    }

    private static Request expect(List<LinkGroup> group, int turn, byte[] expected) {
        byte[] found = new byte[expected.length];
        Request request = finish(receive(group, turn, found));
        assertThat(request.failure()).isNull();
        assertThat(found).isEqualTo(expected);
        return request;
    }

    private static long tag(int turn) {
        return SERIES | Integer.toUnsignedLong(turn);
    }
}
