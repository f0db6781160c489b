package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource
@Timeout(60)
class LinkTest {
    enum Route {
        RING,
        SOCKET,
        /** Each end has a folder of its own, as containers do. */
        UNSHARED_FOLDERS,
        MISSING_FOLDER
    }

    private static final int[] BOTH = {0, 1};

    @Parameter
    Route route;

    @TempDir
    Path folder;

    private Endpoint first;
    private Endpoint second;
    private LinkGroup zero;
    private LinkGroup one;

    @BeforeEach
    void connect() throws IOException {
        UUID job = UUID.randomUUID();
        first = new Endpoint(InetAddress.getLoopbackAddress(), job, Secret.NONE, 0, 2, ringFolder("a"));
        second = new Endpoint(InetAddress.getLoopbackAddress(), job, Secret.NONE, 1, 2, ringFolder("b"));
        var peers = List.of(new Endpoint.Peer(first.address(), true), new Endpoint.Peer(second.address(), true));
        first.introduce(peers);
        second.introduce(peers);
        zero = first.open(0, BOTH, (_, _) -> 3);
        one = second.open(0, BOTH, (_, _) -> 7);
    }

    private Path ringFolder(String own) throws IOException {
        return switch (route) {
            case RING -> folder;
            case SOCKET -> null;
            case UNSHARED_FOLDERS -> Files.createDirectory(folder.resolve(own));
            case MISSING_FOLDER -> folder.resolve("missing");
        };
    }

    @AfterEach
    void leavesNoFileOrMapping() throws IOException {
        first.close();
        second.close();
        try (var files = Files.walk(folder)) {
            assertThat(files.filter(Files::isRegularFile)).isEmpty();
        }
        assertThat(mappings()).isEmpty();
    }

    @Test
    void usesRingsOnlyWhereBothEndsCanMapThem() throws IOException {
        transfer(zero, one, random(10));
        transfer(one, zero, random(10));
        assertThat(mappings()).hasSize(route == Route.RING ? 4 : 0).allMatch(line -> line.endsWith("(deleted)"));
    }

    @Test
    void carriesEverySizeAroundEachBoundary() {
        for (int boundary : new int[] {1, 24, 64, 32 << 10, Frame.MAX_PAYLOAD, Sender.EAGER_LIMIT, 3 << 20}) {
            for (int size = boundary - 1; size <= boundary + 1; size++) transfer(zero, one, random(size));
        }
    }

    @Test
    void fillsNativeMemoryAndNothingBesideIt() {
        for (int size : new int[] {200_000, Frame.MAX_PIECE, Frame.MAX_PIECE + 1, (3 << 20) - 1}) {
            try (Arena arena = Arena.ofShared()) {
                MemorySegment source = arena.allocate(size).copyFrom(MemorySegment.ofArray(random(size)));
                MemorySegment expected = arena.allocate(size + 2L);
                expected.asSlice(1, size).copyFrom(source);
                MemorySegment target = arena.allocate(size + 2L);
                Request receive = Requests.receive(one, 0, 0, 0, target.asSlice(1, size));
                Request send = Requests.send(zero, 1, 0, 0, source);
                until(() -> send.isDone() && receive.isDone(), receive, List.of(send));
                assertThat(target.mismatch(expected)).as("%d bytes", size).isEqualTo(-1);
            }
        }
    }

    @Test
    void matchesTagsInAnyOrderEvenBeyondItsCredit() {
        var random = new Random(1);
        List<byte[]> messages = IntStream.range(0, 300)
                .mapToObj(_ -> random(random.nextInt(1 << random.nextInt(20))))
                .toList();
        assertThat(messages.stream()
                        .filter(m -> m.length <= Sender.EAGER_LIMIT)
                        .mapToLong(m -> m.length)
                        .sum())
                .isGreaterThan(Sender.WINDOW);
        List<Request> sends = new ArrayList<>();
        List<Integer> order = new ArrayList<>();
        for (int tag = 0; tag < messages.size(); tag++) {
            sends.add(Requests.send(zero, 1, tag, 0, MemorySegment.ofArray(messages.get(tag))));
            order.add(tag);
        }
        Collections.shuffle(order, random);
        for (int tag : order) {
            Request receive = Requests.receiveBytes(one, 0, tag, 0, 1 << 20);
            until(receive::isDone, receive, sends);
            assertThat(Arrays.equals(receive.bytes(), messages.get(tag))).isTrue();
        }
        sends.forEach(send -> assertThat(finish(send).failure()).isNull());
    }

    @Test
    void keepsTheOrderOfOneTagFromSeveralThreads() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        List<Integer> wrong = Collections.synchronizedList(new ArrayList<>());
        for (int tag : new int[] {1, 2, 3}) {
            threads.add(Thread.ofPlatform()
                    .start(() -> IntStream.range(0, 2000)
                            .forEach(i ->
                                    finish(Requests.send(zero, 1, tag, 0, MemorySegment.ofArray(new int[] {i}))))));
            threads.add(Thread.ofPlatform()
                    .start(() -> IntStream.range(0, 2000).forEach(i -> {
                        int[] value = {-1};
                        finish(Requests.receive(one, 0, tag, 0, MemorySegment.ofArray(value)));
                        if (value[0] != i) wrong.add(i);
                    })));
        }
        for (Thread thread : threads) thread.join();
        assertThat(wrong).isEmpty();
    }

    @Test
    void writesNothingIntoAReceiveOfAnotherSizeOrSignature() {
        byte[] target = new byte[8];
        finish(Requests.send(zero, 1, 0, 5, MemorySegment.ofArray(random(6))));
        finish(Requests.send(zero, 1, 0, 4, MemorySegment.ofArray(random(8))));
        assertThat(finish(Requests.receive(one, 0, 0, 5, MemorySegment.ofArray(target)))
                        .failure())
                .isEqualTo(new Failure.Mismatch(6, 5));
        assertThat(finish(Requests.receive(one, 0, 0, 5, MemorySegment.ofArray(target)))
                        .failure())
                .isEqualTo(new Failure.Mismatch(8, 4));
        assertThat(target).containsOnly(0);
    }

    @Test
    void deliversWhatAPeerSentBeforeItLeft() {
        byte[] message = random(100_000);
        finish(Requests.send(zero, 1, 0, 0, MemorySegment.ofArray(message)));
        first.close();
        until(() -> one.absence(0) != null, null, List.of());
        assertThat(finish(Requests.receiveBytes(one, 0, 0, 0, 1 << 20)).bytes()).isEqualTo(message);
        assertThat(finish(Requests.receiveBytes(one, 0, 0, 0, 1 << 20)).failure())
                .isInstanceOf(Failure.Lost.class);
    }

    @Test
    void failsAReceiveFromAPeerThatLeftBeforeAnyLinkWasMade() {
        first.close();
        assertThat(finish(Requests.receiveBytes(one, 0, 0, 0, 8)).failure()).isInstanceOf(Failure.Lost.class);
    }

    @Test
    void leavingOneGroupInMidMessageSparesTheOthers() {
        LinkGroup leaver = first.open(1, BOTH, (_, _) -> 0);
        LinkGroup stayer = second.open(1, BOTH, (_, _) -> 0);
        byte[] target = new byte[64 << 20];
        byte[] source = new byte[target.length];
        Arrays.fill(source, (byte) 1);
        Request send = Requests.send(leaver, 1, 0, 0, MemorySegment.ofArray(source));
        Request receive = Requests.receive(stayer, 0, 0, 0, MemorySegment.ofArray(target));
        until(() -> target[0] == 1, receive, List.of(send));
        leaver.leave(new byte[] {42});
        transfer(zero, one, random(1 << 20));

        // A socket moves bytes by itself, and so may have finished before the leave.
        Failure expected = send.failure() == null ? null : new Failure.Departed(ByteBuffer.wrap(new byte[] {42}));
        if (route == Route.RING) assertThat(send.failure()).isEqualTo(new Failure.Closed());
        if (finish(receive).failure() == null)
            assertThat(Arrays.equals(target, source)).isTrue();
        else assertThat(receive.failure()).isEqualTo(expected);
    }

    @Test
    void tellsAPeerThatConnectsLaterWhyItLeft() {
        zero.leave(new byte[] {1, 2});
        assertThat(finish(Requests.receiveBytes(one, 0, 0, 0, 8)).failure())
                .isEqualTo(new Failure.Departed(ByteBuffer.wrap(new byte[] {1, 2})));
    }

    @Test
    void memoryThatWasFreedFailsOnlyItsOwnRequest() {
        MemorySegment freed;
        try (Arena arena = Arena.ofShared()) {
            freed = arena.allocate(100);
        }
        assertThat(finish(Requests.send(zero, 1, 0, 0, freed)).failure()).isInstanceOf(Failure.Fault.class);
        transfer(zero, one, random(100));
    }

    @Test
    void answersTwoQuestionsWithoutBeingPolled() {
        LinkGroup asker = first.open(1, BOTH, (_, _) -> 0);
        second.open(1, BOTH, (member, question) -> 100 + 10 * question + member);
        assertThat(asker.answer(1, 2)).isEqualTo(-1);
        asker.ask(1, 2);
        asker.ask(1, 3);
        until(() -> asker.answer(1, 2) >= 0 && asker.answer(1, 3) >= 0, null, List.of());
        assertThat(List.of(asker.answer(1, 2), asker.answer(1, 3))).containsExactly(120L, 130L);
    }

    @Test
    void aRankThatHasNotOpenedTheGroupAnswersZero() {
        LinkGroup early = first.open(1, BOTH, (_, _) -> 5);
        early.ask(1, LinkGroup.PROGRESS);
        until(() -> early.answer(1, LinkGroup.PROGRESS) >= 0, null, List.of());
        assertThat(early.answer(1, LinkGroup.PROGRESS)).isZero();
    }

    @Test
    void refreshReadsWhatThePeerHasWritten() {
        transfer(zero, one, random(8));
        Request receive = Requests.receiveBytes(one, 0, 0, 0, 8);
        finish(Requests.send(zero, 1, 0, 0, MemorySegment.ofArray(random(8))));
        one.refresh(0);
        assertThat(receive.isDone()).isTrue();
        assertThat(receive.bytes()).isEqualTo(random(8));
        zero.leave(new byte[] {1});
        one.refresh(0);
        assertThat(one.absence(0)).isEqualTo(new Failure.Departed(ByteBuffer.wrap(new byte[] {1})));
    }

    @Test
    void reusedRequestsMoveSlicesAndMakeNoGarbageOverARing() throws ReflectiveOperationException {
        var send = new Request();
        var receive = new Request();
        var early = new Request();
        long[] words = new long[3];
        MemorySegment memory = MemorySegment.ofArray(words);
        int rounds = route == Route.RING ? 40_000 : 200;
        long allocated = 0;
        for (int round = -rounds; round < rounds; round++) {
            if (round == 0) allocated = -allocatedBytes();
            words[0] = round;
            // The message with tag 1 is read before its receive is posted.
            for (int tag = 1; tag <= 2; tag++) {
                zero.send(send, 1, tag, 0, memory, 0, 8);
                Requests.finish(send);
            }
            one.receive(receive, 0, 2, 0, memory, 8, 8);
            Requests.finish(receive);
            one.receive(early, 0, 1, 0, memory, 16, 8);
            if (words[1] != round || words[2] != round) throw new AssertionError("wrong value in round " + round);
        }
        allocated += allocatedBytes();
        assertThat(List.of(send.peer(), receive.peer())).containsExactly(1, 0);
        if (route == Route.RING) assertThat(allocated).isLessThan(rounds);
    }

    /** By reflection, since the module under test does not read the management modules. */
    private static long allocatedBytes() throws ReflectiveOperationException {
        Object threads = Class.forName("java.lang.management.ManagementFactory")
                .getMethod("getThreadMXBean")
                .invoke(null);
        return (long) Class.forName("com.sun.management.ThreadMXBean")
                .getMethod("getCurrentThreadAllocatedBytes")
                .invoke(threads);
    }

    private List<String> mappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains(folder.toString()))
                .toList();
    }

    private void transfer(LinkGroup from, LinkGroup to, byte[] message) {
        int sender = from.equals(zero) ? 0 : 1;
        byte[] target = new byte[message.length];
        Request send = Requests.send(from, 1 - sender, 9, 0, MemorySegment.ofArray(message));
        Request receive = Requests.receive(to, sender, 9, 0, MemorySegment.ofArray(target));
        until(() -> send.isDone() && receive.isDone(), receive, List.of(send));
        assertThat(send.failure()).isNull();
        assertThat(receive.failure()).isNull();
        assertThat(Arrays.equals(target, message))
                .as("%d bytes", message.length)
                .isTrue();
    }

    private static Request finish(Request request) {
        until(request::isDone, request, List.of());
        return request;
    }

    @SuppressWarnings("ThreadPriorityCheck") // lets the event loops run on a small machine
    private static void until(BooleanSupplier condition, Request request, List<Request> others) {
        while (!condition.getAsBoolean()) {
            assertThat(Thread.currentThread().isInterrupted()).as("timed out").isFalse();
            if (request != null) request.poll();
            others.forEach(Request::poll);
            Thread.yield();
        }
    }

    private static byte[] random(int size) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        return bytes;
    }
}
