package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.transport.link.Frame.Kind;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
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
import org.junit.jupiter.params.provider.EnumSource;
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
    private Ring.Writer ring;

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
    void randomFramesAtWorstEndTheLinkAndWriteOnlyInsideAReceive(boolean overRing) throws IOException {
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
            else fuzzSocket(peer, group, random);
            if (group.absence(1) instanceof Failure.Lost lost && lost.reason().startsWith("it sent")) dropped++;
            link.events.onInboundClosed("the end");
            assertThat(receives).allMatch(Request::isDone);
            assertThat(Arrays.copyOfRange(guarded, 0, 8)).containsOnly(7);
            assertThat(Arrays.copyOfRange(guarded, 16, 24)).containsOnly(7);
        }
        assertThat(dropped).isPositive();
    }

    private void fuzzRing(Link link, Request waiting, Random random) {
        RingFile file = RingFile.create(folder, UUID.randomUUID());
        var writer = new Ring.Writer(file.memory(), () -> {});
        for (int i = 0; i < 20; i++) writer.tryWrite(frame(random), PAYLOAD, 0);
        for (int i = 0; i < 3; i++) file.memory().set(JAVA_BYTE, random.nextInt(1536), (byte) random.nextInt());
        link.events.onAccepted(file, _ -> {});
        for (int i = 0; i < 20; i++) waiting.poll();
    }

    private void fuzzSocket(int peer, LinkGroup group, Random random) throws IOException {
        try (Socket socket = connectAs(peer)) {
            for (int i = 0; i < 20; i++) {
                byte[] bytes = encode(frame(random));
                if (random.nextInt(8) == 0) bytes[random.nextInt(Frame.BYTES)] = (byte) random.nextInt();
                socket.getOutputStream().write(bytes);
            }
        } catch (SocketException dropped) {
            // The endpoint has ended the link before the last frame.
        }
        // A LEAVE frame for the group hides the end of the link, and fails the receives just as well.
        Requests.await(() -> group.absence(1) != null);
    }

    /** What happens to a receive into native memory after the first bytes of its frame have come. */
    enum Sequel {
        REST_ARRIVES,
        TOO_MUCH_ARRIVES,
        MEMORY_IS_FREED,
        GROUP_IS_LEFT
    }

    @ParameterizedTest
    @EnumSource
    @SuppressWarnings("MustBeClosedChecker") // the arena is closed in the middle of the frame
    void theRestOfAFrameGoesOnlyIntoAReceiveThatStillWantsIt(Sequel sequel) throws IOException {
        LinkGroup group = endpoint.open(0, new int[] {0, 1}, (_, _) -> 0);
        LinkGroup other = endpoint.open(1, new int[] {0, 1}, (_, _) -> 0);
        MemorySegment memory = Arena.ofAuto().allocate(101);
        Arena arena = Arena.ofShared();
        Request receive = Requests.receive(
                group, 1, 0, 0, sequel == Sequel.MEMORY_IS_FREED ? arena.allocate(100) : memory.asSlice(0, 100));
        Request next = Requests.receiveBytes(other, 1, 0, 0, 8);
        byte[] bytes = encode(new Frame().set(Kind.EAGER, sequel == Sequel.TOO_MUCH_ARRIVES ? 101 : 100, 0, 0, 100, 0));
        Arrays.fill(bytes, Frame.BYTES, bytes.length, (byte) 1);
        int first = Frame.BYTES + 10;
        try (Socket socket = connectAs(1)) {
            socket.getOutputStream().write(bytes, 0, first);
            Requests.await(() -> {
                group.refresh(1);
                return receive.position == 10;
            });
            arena.close();
            if (sequel == Sequel.GROUP_IS_LEFT) group.leave(new byte[0]);
            socket.getOutputStream().write(bytes, first, bytes.length - first);
            if (sequel != Sequel.TOO_MUCH_ARRIVES) {
                socket.getOutputStream().write(encode(Frame.of(Kind.EAGER, 1, 0, 0, 0)));
                assertThat(Requests.finish(next).failure()).isNull();
            }
            Failure failure = Requests.finish(receive).failure();
            switch (sequel) {
                case REST_ARRIVES -> assertThat(failure).isNull();
                case TOO_MUCH_ARRIVES -> assertThat(failure).isInstanceOf(Failure.Lost.class);
                case MEMORY_IS_FREED -> assertThat(failure).isInstanceOf(Failure.Fault.class);
                case GROUP_IS_LEFT -> assertThat(failure).isInstanceOf(Failure.Closed.class);
            }
        }
        byte[] expected = new byte[101];
        if (sequel != Sequel.MEMORY_IS_FREED)
            Arrays.fill(expected, 0, sequel == Sequel.REST_ARRIVES ? 100 : 10, (byte) 1);
        assertThat(memory.toArray(JAVA_BYTE)).isEqualTo(expected);
    }

    /** Connects with a plain socket, and goes through the handshake as the given rank. */
    private Socket connectAs(int peer) throws IOException {
        var socket =
                new Socket(InetAddress.getLoopbackAddress(), endpoint.address().getPort());
        socket.setTcpNoDelay(true);
        var hello = ByteBuffer.allocate(Hello.BYTES + Hello.PROOF_BYTES);
        hello.put("ccl4".getBytes(UTF_8)).putInt(Endpoint.VERSION);
        hello.putLong(endpoint.job().getMostSignificantBits())
                .putLong(endpoint.job().getLeastSignificantBits());
        hello.putInt(peer).putInt(0).put(Hello.BYTES, Hello.USE_SOCKET);
        socket.getOutputStream().write(hello.array());
        socket.getInputStream().readNBytes(Hello.CHALLENGE_BYTES + Hello.PROOF_BYTES);
        return socket;
    }

    private static byte[] encode(Frame frame) {
        byte[] bytes = new byte[Frame.BYTES + frame.length];
        frame.write(Frame.viewOf(MemorySegment.ofArray(bytes)), 0);
        return bytes;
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
        LinkGroup group = connectByRing();
        var offer = Frame.of(Kind.OFFER, 0, 0, 8, 0);
        for (int i = 0; i < 1_048_576; i++) deliver(group, offer);
        Requests.receiveBytes(group, 1, 0, 0, 8);
        deliver(group, offer);
        assertThat(group.absence(1)).isNull();
        assertEndsLink(group, offer, "over 1048576 messages");
    }

    @Test
    void unknownGroupsAreKeptUpToTheLimitAndOpeningOrLeavingOneMakesRoom() {
        LinkGroup group = connectByRing();
        for (int id = 1; id <= 1024; id++) deliver(group, Frame.of(Kind.JOIN, id, 0, 0, 0));
        endpoint.open(5, new int[] {0, 1}, (_, _) -> 0);
        deliver(group, Frame.of(Kind.JOIN, 1025, 0, 0, 0));
        deliver(group, Frame.of(Kind.LEAVE, 7, 0, 0, 0));
        deliver(group, Frame.of(Kind.JOIN, 1026, 0, 0, 0));
        assertThat(group.absence(1)).isNull();
        assertEndsLink(group, Frame.of(Kind.JOIN, 1027, 0, 0, 0), "over 1024 unknown groups");
    }

    @Test
    void creditIsNotInvented() {
        assertEndsLink(connectByRing(), Frame.of(Kind.CREDIT, 0, 0, 1, 0), "did not owe");
    }

    @Test
    void creditIsNotOverdrawn() {
        LinkGroup group = connectByRing();
        var eager = Frame.of(Kind.EAGER, 0, 0, 256 << 10, 0);
        for (int i = 0; i < 15; i++) deliver(group, eager);
        assertThat(group.absence(1)).isNull();
        assertEndsLink(group, eager, "more than its credit");
    }

    private LinkGroup connectByRing() {
        RingFile file = RingFile.create(folder, UUID.randomUUID());
        ring = new Ring.Writer(file.memory(), () -> {});
        endpoint.link(1).events.onAccepted(file, _ -> {});
        return endpoint.open(0, new int[] {0, 1}, (_, _) -> 0);
    }

    private void deliver(LinkGroup group, Frame frame) {
        ring.tryWrite(frame, PAYLOAD, 0);
        group.refresh(1);
    }

    private void assertEndsLink(LinkGroup group, Frame frame, String reason) {
        deliver(group, frame);
        assertThat(group.absence(1))
                .isInstanceOfSatisfying(
                        Failure.Lost.class, lost -> assertThat(lost.reason()).contains(reason));
    }
}
