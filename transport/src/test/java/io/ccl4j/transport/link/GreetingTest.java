package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.transport.Doorstep;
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
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class GreetingTest {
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
            assertThat(reason(call(endpoint(1, wrong), host.address()))).contains("disagree on CCL4J_SECRET");
        }
        assertAdmitsItsMember(host);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aCallerFromAnotherJobIsRefused() throws IOException {
        Endpoint host = endpoint(0, Secret.of(SECRET));
        Endpoint stranger = keep(new Endpoint(LOOPBACK, UUID.randomUUID(), Secret.of(SECRET), 1, 2, folder));
        assertThat(reason(call(stranger, host.address()))).contains("another job");
        assertAdmitsItsMember(host);
    }

    @Test
    void aRecordedGreetingHoldsNoSecretAndIsGoodOnlyOnce() throws IOException {
        ServerSocket middle = listen();
        Request send = call(endpoint(1, Secret.of(SECRET)), address(middle));
        Socket caller = keep(middle.accept());
        Socket answerer = connect(endpoint(0, Secret.of(SECRET)));
        byte[] hello = relay(caller, answerer, 48);
        byte[] challenge = relay(answerer, caller, 24);
        byte[] proof = relay(caller, answerer, 33);
        byte[] counterproof = relay(answerer, caller, 33);
        assertThat(finish(send).failure()).isNull();
        for (byte[] said : List.of(hello, challenge, proof, counterproof)) {
            assertThat(new String(said, UTF_8)).doesNotContain("sesame");
        }

        Socket replay = connect(endpoint(0, Secret.of(SECRET)));
        replay.getOutputStream().write(hello);
        replay.getOutputStream().write(proof);
        assertThat(replay.getInputStream().readAllBytes()[24]).isEqualTo(Hello.WRONG_SECRET);

        Request fooled = call(endpoint(1, Secret.of(SECRET)), address(middle));
        Socket impostor = keep(middle.accept());
        impostor.getOutputStream().write(challenge);
        impostor.getOutputStream().write(counterproof);
        assertThat(reason(fooled)).contains("no proof of CCL4J_SECRET");
    }

    @Test
    void anotherVersionIsRefusedByNameAtBothEnds() throws IOException {
        byte[] future =
                ByteBuffer.allocate(8).put("ccl4".getBytes(UTF_8)).putInt(99).array();
        Socket caller = connect(endpoint(0, Secret.NONE));
        caller.getOutputStream().write(future);
        assertThat(ByteBuffer.wrap(caller.getInputStream().readAllBytes()).getInt(4))
                .isEqualTo(Endpoint.VERSION);

        ServerSocket answerer = listen();
        Request send = call(endpoint(1, Secret.NONE), address(answerer));
        keep(answerer.accept()).getOutputStream().write(future);
        assertThat(reason(send)).contains("version 99", "version " + Endpoint.VERSION);
    }

    @Test
    void aMemberThatIsCutOffInMidGreetingCallsAgain() throws IOException {
        ServerSocket middle = listen();
        Request send = call(endpoint(1, Secret.of(SECRET)), address(middle));
        middle.accept().close();
        Socket caller = keep(middle.accept());
        Socket answerer = connect(endpoint(0, Secret.of(SECRET)));
        relay(caller, answerer, 48);
        relay(answerer, caller, 24);
        relay(caller, answerer, 33);
        relay(answerer, caller, 33);
        assertThat(finish(send).failure()).isNull();
    }

    @Test
    void silentCallersMakeRoomForAMember() throws IOException {
        Endpoint host = endpoint(0, Secret.of(SECRET));
        Socket oldest = connect(host);
        oldest.setSoTimeout((int) Doorstep.PATIENCE.toMillis() / 2);
        for (int i = 0; i < Doorstep.ROOM; i++) connect(host);
        assertThat(oldest.getInputStream().read()).isEqualTo(-1);
        assertAdmitsItsMember(host);
    }

    @Test
    void fuzzedGreetingsLeaveTheMembersPlaceFree() throws IOException {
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
        var tooLong = ByteBuffer.allocate(36).order(ByteOrder.LITTLE_ENDIAN).putInt(65_537 << 8);
        member.getOutputStream().write(tooLong.array());
        assertThat(member.getInputStream().read()).isEqualTo(-1);
        while (group.absence(1) == null) pause();
        assertThat(group.absence(1)).isEqualTo(new Failure.Lost("it sent a malformed frame"));
    }

    @Test
    void theRingOfACallerThatDiesInMidGreetingIsRemoved() throws IOException {
        UUID name = UUID.randomUUID();
        Socket caller = connect(endpoint(0, Secret.NONE));
        caller.getOutputStream().write(hello(name).array());
        caller.getInputStream().readNBytes(24);
        keep(RingFile.create(folder, name));
        assertThat(ring(name)).exists();
        caller.close();
        while (Files.exists(ring(name))) pause();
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
        assertThat(finish(call(member, host.address())).failure()).isNull();
        assertThat(finish(Requests.receiveBytes(host.open(0, BOTH, (_, _) -> 0), 1, 0, 0, 8))
                        .bytes())
                .containsExactly(42);
    }

    private static Request call(Endpoint caller, InetSocketAddress host) {
        caller.introduce(List.of(new Endpoint.Peer(host, true), new Endpoint.Peer(caller.address(), true)));
        return Requests.send(caller.open(0, BOTH, (_, _) -> 0), 0, 0, 0, MemorySegment.ofArray(new byte[] {42}));
    }

    private static String reason(Request request) {
        return ((Failure.Lost) finish(request).failure()).reason();
    }

    private static Request finish(Request request) {
        while (!request.isDone()) {
            if (!request.poll()) pause();
        }
        return request;
    }

    private static void pause() {
        assertThat(Thread.currentThread().isInterrupted()).as("timed out").isFalse();
        LockSupport.parkNanos(1_000_000);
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
