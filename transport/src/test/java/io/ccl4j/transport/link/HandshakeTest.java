package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.Requests.await;
import static io.ccl4j.transport.link.Requests.finish;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.transport.PendingHandshakes;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class HandshakeTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final String SECRET = "open sesame, and then some";
    private static final int[] BOTH = {0, 1};

    private final UUID job = UUID.randomUUID();
    private final List<AutoCloseable> opened = new ArrayList<>();

    @TempDir
    Path folder;

    @AfterEach
    void close() throws Exception {
        for (AutoCloseable each : opened) each.close();
    }

    @Test
    void anotherSecretOrNoneIsRefusedAndTheMemberStillGetsIn() throws IOException {
        Endpoint host = endpoint(0, Secret.of(SECRET));
        for (Secret wrong : List.of(Secret.of("another"), Secret.NONE)) {
            assertThat(reason(sendTo(endpoint(1, wrong), host.address()))).contains("disagree on CCL4J_SECRET");
        }
        assertAdmitsItsMember(host);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aClientFromAnotherJobIsRefused() throws IOException {
        Endpoint host = endpoint(0, Secret.of(SECRET));
        Endpoint stranger = keep(new Endpoint(LOOPBACK, UUID.randomUUID(), Secret.of(SECRET), 1, 2, folder));
        assertThat(reason(sendTo(stranger, host.address()))).contains("another job");
        assertAdmitsItsMember(host);
    }

    @Test
    void aRecordedHandshakeHoldsNoSecretAndIsGoodOnlyOnce() throws IOException {
        ServerSocket middle = listen();
        Request send = sendTo(endpoint(1, Secret.of(SECRET)), address(middle));
        Socket client = keep(middle.accept());
        Socket server = connect(endpoint(0, Secret.of(SECRET)));
        byte[] hello = relay(client, server, 48);
        byte[] challenge = relay(server, client, 24);
        byte[] proof = relay(client, server, 33);
        byte[] counterproof = relay(server, client, 33);
        assertThat(finish(send).failure()).isNull();
        for (byte[] said : List.of(hello, challenge, proof, counterproof)) {
            assertThat(new String(said, UTF_8)).doesNotContain("sesame");
        }

        Socket replay = connect(endpoint(0, Secret.of(SECRET)));
        replay.getOutputStream().write(hello);
        replay.getOutputStream().write(proof);
        assertThat(replay.getInputStream().readAllBytes()[24]).isEqualTo(Hello.WRONG_SECRET);

        Request fooled = sendTo(endpoint(1, Secret.of(SECRET)), address(middle));
        Socket impostor = keep(middle.accept());
        impostor.getOutputStream().write(challenge);
        impostor.getOutputStream().write(counterproof);
        assertThat(reason(fooled)).contains("no proof of CCL4J_SECRET");
    }

    @Test
    void anotherVersionIsRefusedByNameAtBothEnds() throws IOException {
        byte[] future =
                ByteBuffer.allocate(8).put("ccl4".getBytes(UTF_8)).putInt(99).array();
        Socket client = connect(endpoint(0, Secret.NONE));
        client.getOutputStream().write(future);
        assertThat(ByteBuffer.wrap(client.getInputStream().readAllBytes()).getInt(4))
                .isEqualTo(Endpoint.VERSION);

        ServerSocket server = listen();
        Request send = sendTo(endpoint(1, Secret.NONE), address(server));
        keep(server.accept()).getOutputStream().write(future);
        assertThat(reason(send)).contains("version 99", "version " + Endpoint.VERSION);
    }

    @Test
    void aMemberThatIsCutOffInMidHandshakeConnectsAgain() throws IOException {
        ServerSocket middle = listen();
        Request send = sendTo(endpoint(1, Secret.of(SECRET)), address(middle));
        middle.accept().close();
        Socket client = keep(middle.accept());
        Socket server = connect(endpoint(0, Secret.of(SECRET)));
        relay(client, server, 48);
        relay(server, client, 24);
        relay(client, server, 33);
        relay(server, client, 33);
        assertThat(finish(send).failure()).isNull();
    }

    @Test
    void silentClientsMakeRoomForAMember() throws IOException {
        Endpoint host = endpoint(0, Secret.of(SECRET));
        Socket oldest = connect(host);
        oldest.setSoTimeout((int) PendingHandshakes.TIMEOUT.toMillis() / 2);
        for (int i = 0; i < PendingHandshakes.CAPACITY; i++) connect(host);
        assertThat(oldest.getInputStream().read()).isEqualTo(-1);
        assertAdmitsItsMember(host);
    }

    @Test
    void fuzzedHandshakesLeaveTheMembersPlaceFree() throws IOException {
        Endpoint host = endpoint(0, Secret.of(SECRET));
        var random = new Random(4);
        for (int round = 0; round < 300; round++) {
            byte[] bytes = new byte[200];
            random.nextBytes(bytes);
            hello(UUID.randomUUID()).get(bytes, 0, random.nextBoolean() ? 48 : random.nextInt(48));
            try (Socket stranger = connect(host)) {
                stranger.getOutputStream().write(bytes, 0, 1 + random.nextInt(bytes.length));
                stranger.shutdownOutput();
                assertThat(stranger.getInputStream().readAllBytes().length).isLessThanOrEqualTo(57);
            } catch (SocketException dropped) {
                // The endpoint hung up with input unread.
            }
        }
        assertAdmitsItsMember(host);
    }

    @Test
    void aMalformedFrameEndsTheLinkWithItsReason() throws IOException {
        Endpoint host = endpoint(0, Secret.NONE);
        LinkGroup group = host.open(0, BOTH, (_, _) -> 0);
        Socket member = connect(host);
        member.getOutputStream().write(hello(UUID.randomUUID()).array());
        member.getOutputStream().write(Arrays.copyOf(new byte[] {Hello.USE_SOCKET}, 33));
        member.getInputStream().readNBytes(57);
        var tooLong = ByteBuffer.allocate(36).order(ByteOrder.LITTLE_ENDIAN).putInt((Frame.MAX_PIECE + 1) << 8);
        member.getOutputStream().write(tooLong.array());
        assertThat(member.getInputStream().read()).isEqualTo(-1);
        await(() -> group.absence(1) != null);
        assertThat(group.absence(1)).isEqualTo(new Failure.Lost("it sent a malformed frame"));
    }

    @Test
    void theRingOfAClientThatDiesInMidHandshakeIsRemoved() throws IOException {
        UUID name = UUID.randomUUID();
        Socket client = connect(endpoint(0, Secret.NONE));
        client.getOutputStream().write(hello(name).array());
        client.getInputStream().readNBytes(24);
        keep(RingFile.create(folder, name));
        assertThat(ring(name)).exists();
        client.close();
        await(() -> !Files.exists(ring(name)));
    }

    @Test
    void anAbandonedRingIsSweptAndAFreshOneIsNot() throws IOException {
        UUID old = UUID.randomUUID();
        UUID fresh = UUID.randomUUID();
        keep(RingFile.create(folder, old));
        keep(RingFile.create(folder, fresh));
        Files.setLastModifiedTime(ring(old), FileTime.fromMillis(0));
        endpoint(0, Secret.NONE);
        assertThat(ring(old)).doesNotExist();
        assertThat(ring(fresh)).exists();
    }

    @Test
    void aRingIsPrivateAndOneThatIsNotStaysUnmapped() throws IOException {
        UUID name = UUID.randomUUID();
        keep(RingFile.create(folder, name));
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(ring(name))))
                .isEqualTo("rw-------");
        UUID alias = UUID.randomUUID();
        Files.createSymbolicLink(ring(alias), ring(name));
        assertThat(RingFile.open(folder, alias)).isNull();
        Files.setPosixFilePermissions(ring(name), PosixFilePermissions.fromString("rw-rw-rw-"));
        assertThat(RingFile.open(folder, name)).isNull();
    }

    private Path ring(UUID name) {
        return folder.resolve("ccl4j-ring-" + name);
    }

    private ByteBuffer hello(UUID nonce) {
        var out = ByteBuffer.allocate(48).put("ccl4".getBytes(UTF_8)).putInt(Endpoint.VERSION);
        out.putLong(job.getMostSignificantBits()).putLong(job.getLeastSignificantBits());
        out.putInt(1).putInt(0);
        return out.putLong(nonce.getMostSignificantBits())
                .putLong(nonce.getLeastSignificantBits())
                .flip();
    }

    private void assertAdmitsItsMember(Endpoint host) throws IOException {
        Endpoint member = endpoint(1, Secret.of(SECRET));
        host.introduce(List.of(new Endpoint.Peer(host.address(), true), new Endpoint.Peer(member.address(), true)));
        assertThat(finish(sendTo(member, host.address())).failure()).isNull();
        assertThat(finish(Requests.receiveBytes(host.open(0, BOTH, (_, _) -> 0), 1, 0, 0, 8))
                        .bytes())
                .containsExactly(42);
    }

    private static Request sendTo(Endpoint client, InetSocketAddress host) {
        client.introduce(List.of(new Endpoint.Peer(host, true), new Endpoint.Peer(client.address(), true)));
        return Requests.send(client.open(0, BOTH, (_, _) -> 0), 0, 0, 0, MemorySegment.ofArray(new byte[] {42}));
    }

    private static String reason(Request request) {
        return ((Failure.Lost) finish(request).failure()).reason();
    }

    private static byte[] relay(Socket from, Socket to, int count) throws IOException {
        byte[] bytes = from.getInputStream().readNBytes(count);
        to.getOutputStream().write(bytes);
        return bytes;
    }

    private Endpoint endpoint(int rank, Secret secret) throws IOException {
        return keep(new Endpoint(LOOPBACK, job, secret, rank, 2, folder));
    }

    private ServerSocket listen() throws IOException {
        ServerSocket server = keep(new ServerSocket(0, 8, LOOPBACK));
        server.setSoTimeout(20_000);
        return server;
    }

    private static InetSocketAddress address(ServerSocket server) {
        return new InetSocketAddress(LOOPBACK, server.getLocalPort());
    }

    private Socket connect(Endpoint endpoint) throws IOException {
        Socket socket = keep(new Socket(LOOPBACK, endpoint.address().getPort()));
        socket.setSoTimeout(20_000);
        return socket;
    }

    private <T extends AutoCloseable> T keep(T resource) {
        opened.addFirst(resource);
        return resource;
    }
}
