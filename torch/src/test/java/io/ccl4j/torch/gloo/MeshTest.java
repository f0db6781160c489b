package io.ccl4j.torch.gloo;

import static io.ccl4j.internal.protocol.HostGroup.ANY;
import static io.ccl4j.torch.gloo.ScriptedSocket.PAYLOAD;
import static io.ccl4j.torch.gloo.ScriptedSocket.RECV_READY;
import static io.ccl4j.torch.gloo.ScriptedSocket.SEND_READY;
import static io.ccl4j.torch.gloo.ScriptedSocket.header;
import static io.ccl4j.torch.gloo.ScriptedSocket.join;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.protocol.HostGroup.Offer;
import io.ccl4j.spi.Task;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The bytes of rank 0, against ranks 1 and 2, which the test plays. */
class MeshTest {
    private final Random random = new Random(1);
    private final Mesh mesh = new Mesh(0, 3);
    private final ScriptedSocket one = new ScriptedSocket(() -> 1 + random.nextInt(random.nextBoolean() ? 40 : 90_000));
    private final ScriptedSocket two = new ScriptedSocket(() -> Integer.MAX_VALUE);

    MeshTest() {
        mesh.attach(1, one);
        mesh.attach(2, two);
    }

    /** Polls until nothing moves, and tells whether the task has succeeded. */
    private static boolean settle(Task task) {
        Task.Progress progress = task.advance();
        while (progress == Task.Progress.MOVED) progress = task.advance();
        return progress == Task.Progress.DONE;
    }

    private static MemorySegment bytes(int length) {
        return MemorySegment.ofArray(new byte[length]);
    }

    @ParameterizedTest
    @CsvSource({"0, true", "1, false", "16383, true", "16384, true", "65489, false", "200001, false", "1200001, true"})
    void aPayloadTravelsOnceBothEndsAreReady(int length, boolean isNative) {
        byte[] values = new byte[length];
        random.nextBytes(values);
        MemorySegment buffer = isNative ? Arena.ofAuto().allocate(length) : bytes(length);

        Task receive = mesh.recv(buffer, 1, 7);
        assertThat(settle(receive)).isFalse();
        assertThat(one.takeWritten()).isEmpty();
        one.deliver(header(SEND_READY, 7, length));
        assertThat(settle(receive)).isFalse();
        assertThat(one.takeWritten()).isEqualTo(header(RECV_READY, 7, length));
        one.deliver(header(PAYLOAD, 7, length), values);
        assertThat(settle(receive)).isTrue();
        assertThat(buffer.toArray(ValueLayout.JAVA_BYTE)).isEqualTo(values);

        Task send = mesh.send(buffer, 1, 8);
        assertThat(settle(send)).isFalse();
        assertThat(one.takeWritten()).isEqualTo(header(SEND_READY, 8, length));
        one.deliver(header(RECV_READY, 8, length));
        assertThat(settle(send)).isTrue();
        assertThat(one.takeWritten()).isEqualTo(join(header(PAYLOAD, 8, length), values));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 7, 9})
    void aSendThatDoesNotFitIsNeverAskedFor(int length) {
        Task receive = mesh.recv(bytes(8), 1, 3);
        one.deliver(header(SEND_READY, 3, length));
        assertThatThrownBy(() -> settle(receive))
                .isInstanceOf(MismatchException.class)
                .hasMessage("rank 1 sends " + length + " bytes, but rank 0 receives 8, with tag 3");
        assertThat(one.takeWritten()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 7, 9})
    void aPayloadThatDoesNotFitIsNeverWritten(int length) {
        Task send = mesh.send(bytes(8), 1, 3);
        settle(send);
        one.deliver(header(RECV_READY, 3, length));
        assertThatThrownBy(() -> settle(send))
                .isInstanceOf(MismatchException.class)
                .hasMessage("rank 0 sends 8 bytes, but rank 1 receives " + length + ", with tag 3");
        assertThat(one.takeWritten()).isEqualTo(header(SEND_READY, 3, 8));
    }

    @Test
    void theOldestReceiveThatFitsTakesASend() {
        Transfer otherTag = mesh.recv(bytes(1), ANY, 6);
        Transfer anyTag = mesh.recv(bytes(1), ANY, ANY);
        Transfer named = mesh.recv(bytes(2), 2, 5);
        Transfer last = mesh.recv(bytes(3), ANY, 5);
        two.deliver(header(SEND_READY, Slots.of(Slots.Kind.BARRIER, 0), 0));
        for (int length = 1; length <= 3; length++) {
            two.deliver(header(SEND_READY, 5, length), header(PAYLOAD, 5, length), new byte[length]);
        }
        assertThat(settle(Task.all(List.of(anyTag, named, last)))).isTrue();
        assertThat(anyTag.matched()).isEqualTo(new Offer(2, 5, 1));
        assertThat(last.matched()).isEqualTo(new Offer(2, 5, 3));
        assertThat(settle(otherTag)).isFalse();
    }

    @Test
    void aCancelledReceiveLeavesItsSendToBeProbed() {
        Transfer receive = mesh.recv(bytes(4), 2, 5);
        assertThat(receive.cancel()).isTrue();
        assertThat(mesh.probe()).isEmpty();
        two.deliver(header(SEND_READY, 5, 4));
        assertThat(mesh.probe()).contains(new Offer(2, 5, 4));
        assertThat(mesh.recv(bytes(4), ANY, ANY).cancel()).isFalse();
        assertThat(mesh.probe()).isEmpty();
        assertThat(mesh.send(bytes(4), 2, 5).cancel()).isFalse();
    }

    @Test
    void aPeersLastPayloadCountsThoughItHasGone() {
        Task receive = mesh.recv(bytes(1), 2, 0);
        Task fromAny = mesh.recv(bytes(1), ANY, 1);
        two.deliver(header(SEND_READY, 0, 1), header(PAYLOAD, 0, 1), new byte[1]);
        two.hangUp();
        assertThat(settle(fromAny)).isFalse();
        assertThat(settle(receive)).isTrue();
        assertThatThrownBy(() -> settle(mesh.recv(bytes(1), 2, 0)))
                .isInstanceOf(PeerLostException.class)
                .hasMessageStartingWith("rank 2 has closed its connection");
        one.hangUp();
        assertThatThrownBy(() -> settle(fromAny)).isInstanceOf(PeerLostException.class);
    }

    @ParameterizedTest
    @CsvSource({
        "ALL_REDUCE, 4, 'rank 2 calls allReduce or reduceScatter, but rank 0 calls broadcast'",
        "BROADCAST, 4, rank 2 calls broadcast with another root than rank 0",
        "GATHER, 3, 'rank 2 calls gather, and has messages left in it that rank 0 had no part in'"
    })
    void aPeerInAnotherCollectiveIsAMismatch(Slots.Kind kind, int number, String message) {
        Task send = mesh.send(bytes(4), 2, Slots.of(Slots.Kind.BROADCAST, 4));
        Runnable polls = () -> IntStream.range(0, 1000).forEach(_ -> send.advance());
        // A peer may be ahead.
        two.deliver(header(SEND_READY, Slots.of(kind, 5), 4));
        polls.run();
        two.deliver(header(SEND_READY, Slots.of(kind, number), 4));
        assertThatThrownBy(polls::run).isInstanceOf(MismatchException.class).hasMessage(message);
    }

    @Test
    void theReceivesThatWaitForOnePeerShareOneReadOfItsSocket() {
        List<Transfer> receives = IntStream.range(0, 100)
                .mapToObj(tag -> mesh.recv(bytes(1), 2, tag))
                .toList();
        Task all = Task.all(receives);
        settle(all);
        settle(all);
        int before = two.reads;
        assertThat(settle(all)).isFalse();
        assertThat(two.reads - before).isEqualTo(1);

        two.deliver(header(SEND_READY, 57, 1), header(PAYLOAD, 57, 1), new byte[1]);
        settle(all);
        assertThat(receives.stream().filter(receive -> receive.isDone)).containsExactly(receives.get(57));
    }

    @Test
    void aPeerCannotPileUpNotices() {
        two.deliver(IntStream.rangeClosed(0, Matcher.MOST_NOTICES)
                .mapToObj(_ -> header(SEND_READY, 1, Header.LONGEST_MESSAGE))
                .toArray(byte[][]::new));
        assertThatThrownBy(() -> settle(mesh.recv(bytes(1), 2, 0))).hasMessageContaining("over 65536 of its sends");
    }

    @Test
    void noBufferIsTouchedAfterAFailure() {
        MemorySegment buffer = bytes(2);
        Task receive = mesh.recv(buffer, 2, 0);
        two.deliver(header(SEND_READY, 0, 2), header(PAYLOAD, 0, 2), new byte[] {1});
        settle(receive);
        mesh.fail(new CclException("timed out"));
        two.deliver(new byte[] {2});
        assertThatThrownBy(receive::advance).hasMessage("timed out");
        assertThat(buffer.toArray(ValueLayout.JAVA_BYTE)).containsExactly(1, 0);
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 0, 1, 3, 1L << 32 | 1})
    void aCallerMustBeAPeerThatHasNotCalled(long sequence) {
        assertThat(mesh.attach(sequence, two)).isFalse();
    }
}
