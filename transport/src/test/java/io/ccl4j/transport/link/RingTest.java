package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class RingTest {
    private static final int RACES = 50_000;

    private final MemorySegment memory = Arena.ofAuto().allocate(Ring.BYTES, 128);
    private final AtomicInteger wakeUps = new AtomicInteger();
    private final Ring.Writer writer = new Ring.Writer(memory, wakeUps::incrementAndGet);
    private final Ring.Reader reader = new Ring.Reader(memory);
    private final Frame frame = Frame.of(Frame.Kind.EAGER, 0, 0, 0, 0);

    /** The sizes cross the most that a slot holds, where the payload touches the stamp. */
    @Test
    void framesOfEverySmallSizeArriveWholeLapAfterLap() {
        var random = new Random(1);
        for (int i = 0; i < 3 * Ring.SLOTS; i++) {
            byte[] sent = new byte[i % 71];
            random.nextBytes(sent);
            long tag = random.nextLong();
            frame.set(Frame.Kind.EAGER, sent.length, ~tag, tag, sent.length, -tag);
            assertThat(reader.looksEmpty()).isTrue();
            assertThat(writer.tryWrite(frame, MemorySegment.ofArray(sent), 0)).isTrue();

            assertThat(reader.poll((read, payload, offset) -> {
                        assertThat(read).usingRecursiveComparison().isEqualTo(frame);
                        assertThat(read.copyPayload(payload, offset)).isEqualTo(sent);
                    }))
                    .isTrue();
        }
    }

    @Test
    void onlyTheFirstFrameAfterTheAskingWakesTheReader() {
        write();
        assertThat(reader.askToBeWoken()).isFalse();
        read();
        assertThat(wakeUps).hasValue(0);

        assertThat(reader.askToBeWoken()).isTrue();
        for (int i = 0; i < 2 * Ring.SLOTS; i++) {
            write();
            read();
            assertThat(wakeUps).hasValue(1);
        }
    }

    @Test
    void aReaderThatRacesWithTheWriterSeesTheFrameOrIsWoken() {
        var begun = new AtomicInteger();
        var written = new AtomicInteger();
        var writing = CompletableFuture.runAsync(
                () -> {
                    while (written.get() < RACES) {
                        spinUntil(() -> begun.get() > written.get());
                        write();
                        written.incrementAndGet();
                    }
                },
                Thread.ofPlatform().daemon()::start);

        int missed = 0;
        for (int race = 0; race < RACES; race++) {
            int before = wakeUps.get();
            begun.incrementAndGet();
            for (int delay = race % 16; delay > 0; delay--) Thread.onSpinWait();
            boolean sleeps = reader.askToBeWoken();
            spinUntil(() -> written.get() == begun.get());
            if (sleeps && wakeUps.get() == before) missed++;
            read();
        }
        writing.join();
        assertThat(missed).isZero();
    }

    @SuppressWarnings("ThreadPriorityCheck") // The other thread may need this core.
    private static void spinUntil(BooleanSupplier condition) {
        for (int polls = 0; !condition.getAsBoolean(); polls++) {
            if (polls > 1000) Thread.yield();
        }
    }

    private void write() {
        assertThat(writer.tryWrite(frame, MemorySegment.NULL, 0)).isTrue();
    }

    private void read() {
        assertThat(reader.poll((_, _, _) -> {})).isTrue();
    }
}
