package io.ccl4j.internal.mapped;

import static io.ccl4j.transport.link.MappedMemory.NONE;
import static io.ccl4j.transport.link.MappedMemory.Peer.ENDED;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The test's thread is both the owner and the peer, so it can stop the peer at any step. */
class MappedHeapTest {
    private static final long PAGE = Pages.SIZE;

    private final MappedHeap heap = MappedHeap.create();
    private final PeerHeap peer = PeerHeap.attach(heap.id());
    private final MemorySegment tensor = heap.allocate(4 * PAGE).fill((byte) 1);

    @AfterEach
    void detach() {
        peer.close();
    }

    @Test
    void aPeerReadsAndWritesWhatIsLent() {
        long loan = heap.lend(tensor, PAGE, PAGE);
        MemorySegment lent = claim(loan, PAGE);
        assertThat(bytes(lent)).containsOnly(1);
        assertThat(peer.beginWrite(loan)).isTrue();
        lent.fill((byte) 2);
        peer.endWrite(loan);
        assertThat(peer.isOpen(loan)).isTrue();
        heap.reclaim(loan);

        assertThat(bytes(tensor.asSlice(PAGE, PAGE))).containsOnly(2);
        assertThat(heap.lend(tensor, PAGE, PAGE)).isNotEqualTo(NONE);
    }

    @Test
    void aLoanThatHasEndedIsNotTakenForTheNextInItsSlot() {
        long old = heap.lend(tensor, 0, PAGE);
        heap.reclaim(old);
        long next = heap.lend(tensor, PAGE, PAGE);

        assertThat(LoanTable.slot(next)).isEqualTo(LoanTable.slot(old));
        assertThat(peer.claim(old, PAGE)).isEqualTo(ENDED);
        assertThat(peer.isOpen(old)).isFalse();
        assertThat(peer.beginWrite(old)).isFalse();
        peer.endWrite(old);
        assertThat(heap.tryWithdraw(next)).isTrue();
    }

    @Test
    void aLoanIsEitherClaimedOrWithdrawn() {
        long claimed = heap.lend(tensor, 0, PAGE);
        long withdrawn = heap.lend(tensor, 0, PAGE);

        assertThat(peer.claim(claimed, PAGE + 1)).isEqualTo(ENDED);
        assertThat(peer.claim(claimed, PAGE)).isNotEqualTo(ENDED);
        assertThat(heap.tryWithdraw(claimed)).isFalse();
        assertThat(heap.tryWithdraw(withdrawn)).isTrue();
        assertThat(peer.claim(withdrawn, PAGE)).isEqualTo(ENDED);
    }

    @Test
    void aWriterThatWakesAfterTheLoanChangesNeitherTheTensorNorALaterOne() {
        long loan = heap.lend(tensor, PAGE, 2 * PAGE);
        MemorySegment lent = claim(loan, 2 * PAGE);
        assertThat(peer.beginWrite(loan)).isTrue();
        heap.reclaim(loan);
        assertThat(bytes(lent)).as("the shared pages, which are given back").containsOnly(0);
        lent.fill((byte) 2);

        assertThat(bytes(tensor)).containsOnly(1);
        assertThat(heap.lend(tensor, 0, 4 * PAGE)).as("a loan of private pages").isEqualTo(NONE);

        heap.free(tensor);
        MemorySegment later = heap.allocate(4 * PAGE);
        lent.fill((byte) 3);
        assertThat(bytes(later)).containsOnly(0);
    }

    @Test
    void aFreeReachesThePeersAndItsRangeIsUsedAgain() {
        long loan = heap.lend(tensor, 0, 4 * PAGE);
        MemorySegment lent = claim(loan, 4 * PAGE);
        heap.reclaim(loan);
        MemorySegment second = heap.allocate(1);
        MemorySegment third = heap.allocate(1);
        heap.free(tensor);
        heap.free(third);
        heap.free(second);

        assertThat(bytes(lent)).containsOnly(0);
        assertThat(heap.allocate(7 * PAGE).address()).isEqualTo(tensor.address());
    }

    @Test
    void aFreeWaitsForTheLoansOfItsRange() {
        long loan = heap.lend(tensor, PAGE, PAGE);
        heap.free(tensor);
        assertThat(bytes(claim(loan, PAGE))).containsOnly(1);
        assertThat(heap.allocate(PAGE).address()).isNotEqualTo(tensor.address());

        heap.reclaim(loan);
        assertThat(heap.allocate(PAGE).address()).isEqualTo(tensor.address());
    }

    @Test
    void whatCannotBeMappedIsDeclined() {
        assertThat(heap.allocate(Long.MAX_VALUE)).isNull();
        assertThat(heap.allocate(Pages.physicalBytes())).isNull();
        assertThat(heap.lend(MemorySegment.ofArray(new byte[8]), 0, 8)).isEqualTo(NONE);
        assertThat(heap.lend(Arena.ofAuto().allocate(8), 0, 8)).isEqualTo(NONE);
        assertThat(PeerHeap.attach(heap.id() ^ 1))
                .as("the same number in another namespace")
                .isNull();
        assertThat(LongStream.range(0, 2000).filter(_ -> heap.lend(tensor, 0, 8) != NONE))
                .hasSize(1023);
    }

    private MemorySegment claim(long loan, long bytes) {
        return peer.memory().asSlice(peer.claim(loan, bytes), bytes);
    }

    private static byte[] bytes(MemorySegment memory) {
        return memory.toArray(JAVA_BYTE);
    }
}
