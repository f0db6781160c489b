package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.transport.link.Frame.Kind;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a member can do to a link with frames that no correct rank sends. */
@Timeout(60)
class FrameFuzzTest {
    private static final int ROUNDS = 300;
    private static final long[] EDGES = {0, 0, 1, 1, 2, 8, 8, 25, 65_536, 262_145, 1L << 32, Long.MAX_VALUE, -1};
    private static final MemorySegment PAYLOAD = MemorySegment.ofArray(new byte[1 << 16]);

    @TempDir
    Path folder;

    private ServerSocket silent;
    private Endpoint endpoint;

    @BeforeEach
    void start() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        silent = new ServerSocket(0, 2 * ROUNDS, loopback);
        endpoint = new Endpoint(loopback, UUID.randomUUID(), Secret.NONE, 0, ROUNDS + 1, null);
        var peer = new Endpoint.Peer(new InetSocketAddress(loopback, silent.getLocalPort()), false);
        endpoint.introduce(Collections.nCopies(ROUNDS + 1, peer));
    }

    @AfterEach
    void stop() throws IOException {
        silent.close();
        endpoint.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void randomFramesAtWorstEndTheLinkAndWriteOnlyInsideAReceive(boolean overRing) {
        var random = new Random(overRing ? 1 : 2);
        int dropped = 0;
        for (int peer = 1; peer <= ROUNDS; peer++) {
            LinkGroup group = endpoint.open(0, new int[] {0, peer}, (_, _) -> 0);
            byte[] guarded = new byte[24];
            Arrays.fill(guarded, (byte) 7);
            List<Request> receives = List.of(
                    Requests.receive(
                            group, 1, 1, 0, MemorySegment.ofArray(guarded).asSlice(8, 8)),
                    Requests.receiveBytes(group, 1, 2, 0, 25),
                    Requests.receive(group, 1, 777, 0, MemorySegment.ofArray(new byte[1])));
            Link link = endpoint.link(peer);
            if (overRing) fuzzRing(link, receives.getLast(), random);
            else fuzzSocket(link, random);
            if (group.absence(1) instanceof Failure.Lost lost && lost.reason().startsWith("it sent")) dropped++;
            link.onHangUp("the end");
            assertThat(receives).allMatch(Request::isDone);
            assertThat(Arrays.copyOfRange(guarded, 0, 8)).containsOnly(7);
            assertThat(Arrays.copyOfRange(guarded, 16, 24)).containsOnly(7);
        }
        assertThat(dropped).isPositive();
    }

    private void fuzzRing(Link link, Request waiting, Random random) {
        RingFile file = RingFile.create(folder, UUID.randomUUID());
        var writer = new Ring.Writer(file.memory());
        for (int i = 0; i < 20; i++) writer.offer(frame(random), PAYLOAD, 0);
        for (int i = 0; i < 3; i++) file.memory().set(JAVA_BYTE, random.nextInt(1400), (byte) random.nextInt());
        link.onCall(file, () -> {});
        for (int i = 0; i < 20; i++) waiting.poll();
    }

    private static void fuzzSocket(Link link, Random random) {
        MemorySegment header = MemorySegment.ofArray(new byte[Frame.BYTES]);
        try {
            for (int i = 0; i < 20; i++) {
                frame(random).write(header, 0);
                if (random.nextInt(8) == 0) header.set(JAVA_BYTE, random.nextInt(Frame.BYTES), (byte) random.nextInt());
                link.onSocketFrame(new Frame().read(header, 0), PAYLOAD, 0);
            }
        } catch (ProtocolViolation e) {
            link.onHangUp(e.getMessage());
        }
    }

    private static Frame frame(Random random) {
        Kind kind = List.of(Kind.values()).get(random.nextInt(Kind.values().length));
        long size = edge(random);
        int length = random.nextBoolean() ? 0 : Math.clamp(random.nextBoolean() ? size : edge(random), 0, 65_536);
        return new Frame().set(kind, length, random.nextInt(3), edge(random), size, random.nextInt(8) / 7);
    }

    private static long edge(Random random) {
        return EDGES[random.nextInt(EDGES.length)];
    }

    @Test
    void offersAreKeptUpToTheLimitAndAReceiveMakesRoom() {
        LinkGroup group = endpoint.open(0, new int[] {0, 1}, (_, _) -> 0);
        var offer = new Frame().set(Kind.OFFER, 0, 0, 0, 8, 0);
        for (int i = 0; i < 1_048_576; i++) deliver(offer);
        Requests.receiveBytes(group, 1, 0, 0, 8);
        deliver(offer);
        assertThatThrownBy(() -> deliver(offer)).hasMessageContaining("over 1048576 messages");
    }

    @Test
    void unknownGroupsAreKeptUpToTheLimitAndOpeningOneMakesRoom() {
        for (int group = 0; group < 1024; group++) deliver(new Frame().set(Kind.FAREWELL, 0, group, 0, 0, 0));
        endpoint.open(5, new int[] {0, 1}, (_, _) -> 0);
        deliver(new Frame().set(Kind.OFFER, 0, 1024, 0, 0, 0));
        assertThatThrownBy(() -> deliver(new Frame().set(Kind.OFFER, 0, 1025, 0, 0, 0)))
                .hasMessageContaining("over 1024 unknown groups");
    }

    @Test
    void creditIsNeitherOverdrawnNorInvented() {
        assertThatThrownBy(() -> deliver(new Frame().set(Kind.CREDIT, 0, 0, 0, 1, 0)))
                .hasMessageContaining("did not owe");
        var eager = new Frame().set(Kind.EAGER, 0, 0, 0, 256 << 10, 0);
        for (int i = 0; i < 15; i++) deliver(eager);
        assertThatThrownBy(() -> deliver(eager)).hasMessageContaining("more than its credit");
    }

    private void deliver(Frame frame) {
        endpoint.link(1).onSocketFrame(frame, PAYLOAD, 0);
    }
}
