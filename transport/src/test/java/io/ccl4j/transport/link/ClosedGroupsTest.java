package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.Requests.await;
import static io.ccl4j.transport.link.Requests.finish;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks 0 and 1 are linked from the start. Rank 2 is linked to neither. */
@ParameterizedClass
@ValueSource(booleans = {true, false})
@Timeout(60)
class ClosedGroupsTest {
    private static final int MANY = 3000;
    private static final byte[] NOTE = {4, 2};
    private static final Failure CLOSED = new Failure.Departed(ByteBuffer.allocate(0));
    private static final Failure FAILED = new Failure.Departed(ByteBuffer.wrap(NOTE));

    @Parameter
    boolean overRings;

    @TempDir
    Path folder;

    private Ranks ranks;
    private List<LinkGroup> world;

    @BeforeEach
    void connect() throws IOException {
        ranks = new Ranks(3, overRings ? folder : null);
        world = ranks.establish(0);
        roundTrip();
    }

    @AfterEach
    void close() {
        ranks.close();
    }

    @Test
    void closedGroupsLeaveNoMailboxAndMakeNoLink() throws IOException {
        for (int id = 1; id <= MANY; id++) {
            List<LinkGroup> group = ranks.establish(id);
            send(group.get(0), 1);
            send(group.get(1), 0);
            for (int i = 0; i < 3; i++) group.get((id + i) % 3).close();
        }
        roundTrip();
        assertOnlyTheWorldRemains();
        assertThat(ranks.get(0).closedGroups().note(MANY)).isNull();
        assertThat(Files.readAllLines(Path.of("/proc/self/maps")))
                .filteredOn(line -> line.contains(folder.toString()))
                .hasSize(overRings ? 4 : 0);
    }

    @Test
    void aRankMayCloseAnyNumberOfGroupsAheadOfItsPeers() {
        List<List<LinkGroup>> groups = new ArrayList<>();
        for (int id = 1; id <= MANY; id++) {
            groups.add(ranks.establish(id));
            groups.getLast().get(0).close();
        }
        roundTrip();
        for (List<LinkGroup> group : groups) group.get(2).probe(0);
        for (List<LinkGroup> group : groups) {
            await(() -> group.get(1).absence(0) != null && group.get(2).absence(0) != null);
            assertThat(List.of(group.get(1).absence(0), group.get(2).absence(0)))
                    .containsOnly(CLOSED);
            group.forEach(LinkGroup::close);
        }
        assertOnlyTheWorldRemains();
    }

    @Test
    void aPeerThatFirstUsesAFailedGroupLaterGetsTheNote() {
        List<LinkGroup> left = ranks.establish(1);
        List<LinkGroup> closed = ranks.establish(2);
        List<LinkGroup> asked = ranks.establish(3);
        for (List<LinkGroup> group : List.of(left, closed, asked)) group.get(0).leave(NOTE);
        closed.get(0).close();
        asked.get(0).close();

        // The first use makes the link, so the others find one that exists.
        assertThat(finish(Requests.receiveBytes(left.get(2), 0, 0, 0, 8)).failure())
                .isEqualTo(FAILED);
        assertThat(finish(Requests.receiveBytes(closed.get(2), 0, 0, 0, 8)).failure())
                .isEqualTo(FAILED);
        asked.get(2).ask(0, LinkGroup.PROGRESS);
        await(() -> asked.get(2).absence(0) != null);
        assertThat(asked.get(2).absence(0)).isEqualTo(FAILED);
        assertThat(asked.get(2).answer(0, LinkGroup.PROGRESS)).isEqualTo(-1);
    }

    @Test
    void aPeerThatOpensAGroupAfterItWasClosedGetsTheNote() {
        LinkGroup early = ranks.open(0, 1);
        early.leave(NOTE);
        early.close();
        roundTrip();
        assertThat(finish(Requests.receiveBytes(ranks.open(1, 1), 0, 0, 0, 8)).failure())
                .isEqualTo(FAILED);
    }

    @Test
    void aGroupWhoseNoteIsForgottenStillCountsAsClosed() {
        List<LinkGroup> oldest = ranks.establish(1);
        for (int id = 1; id <= ClosedGroups.MAX_GROUPS + 1; id++) {
            LinkGroup failing = id == 1 ? oldest.get(0) : ranks.establish(id).get(0);
            failing.leave(NOTE);
            failing.close();
        }
        assertThat(finish(Requests.receiveBytes(oldest.get(2), 0, 0, 0, 8)).failure())
                .isEqualTo(CLOSED);
    }

    @Test
    void aPeerThatUsedAClosedGroupTooEarlyFindsOutOnceItIsEstablished() {
        LinkGroup quick = ranks.open(0, 1);
        LinkGroup slow = ranks.open(2, 1);
        quick.markEstablished();
        quick.close();
        Request receive = Requests.receiveBytes(slow, 0, 0, 0, 8);
        await(() -> ranks.get(0).link(2).mailboxCount() == 2);
        slow.markEstablished();
        assertThat(finish(receive).failure()).isEqualTo(CLOSED);
        slow.close();
        assertOnlyTheWorldRemains();
    }

    @Test
    void messagesWaitForAGroupThatIsNotOpenYet() {
        LinkGroup early = ranks.open(0, 1);
        finish(send(early, 1));
        early.close();
        roundTrip();
        assertThat(finish(Requests.receiveBytes(ranks.open(1, 1), 0, 0, 0, 8)).bytes())
                .containsExactly(1);
    }

    @Test
    void anyNumberOfWatchedGroupsEndAndLeaveNothing() {
        var ended = new AtomicInteger();
        List<LinkGroup> lent = new ArrayList<>();
        for (int id = 1; id <= MANY; id++) lent.add(ranks.get(0).watch(id, 1 + id % 2, ended::incrementAndGet));
        roundTrip();
        assertThat(ended).hasValue(0);
        for (int id = 1; id <= MANY; id++)
            ranks.get(1 + id % 2).watch(id, 0, () -> {}).close();
        await(() -> ended.get() == MANY);
        lent.forEach(LinkGroup::close);
        roundTrip();
        assertOnlyTheWorldRemains();
        assertThat(ranks.get(0).closedGroups().note(MANY)).isNull();
    }

    private static Request send(LinkGroup group, int to) {
        return Requests.send(group, to, 0, 0, MemorySegment.ofArray(new byte[] {1}));
    }

    /** Shows that the link between ranks 0 and 1 works, and that each has read all that the other wrote before. */
    private void roundTrip() {
        for (int from = 0; from < 2; from++) {
            LinkGroup asker = world.get(from);
            int to = 1 - from;
            finish(send(asker, to));
            assertThat(finish(Requests.receiveBytes(world.get(to), from, 0, 0, 8))
                            .bytes())
                    .containsExactly(1);
            asker.ask(to, LinkGroup.PROGRESS);
            await(() -> asker.answer(to, LinkGroup.PROGRESS) == 0);
        }
    }

    private void assertOnlyTheWorldRemains() {
        for (int rank = 0; rank < 3; rank++) {
            for (int peer = 0; peer < 3; peer++) {
                if (peer != rank)
                    assertThat(ranks.get(rank).link(peer).mailboxCount()).isEqualTo(1);
            }
        }
    }
}
