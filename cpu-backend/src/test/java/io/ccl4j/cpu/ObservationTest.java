package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.MismatchException;
import io.ccl4j.OperationRecord;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class ObservationTest {
    private static void work(ProcessGroup world) {
        Tensor tensor = world.device().zeros(DType.FLOAT32, 3);
        world.allReduce(tensor);
        if (world.rank() == 0) world.send(tensor, 1, 5);
        else world.recv(tensor, 0, 5);
        assertThatThrownBy(() -> world.newGroup().broadcast(tensor, world.rank()))
                .isInstanceOf(MismatchException.class)
                .hasMessageContainingAll(
                        "The last operations here",
                        "allReduce (collective 1 of group world), 12 bytes: done",
                        "with tag 5 (transfer 1 of group world), 12 bytes: done",
                        "broadcast (collective 1 of group world[0, 1]), 12 bytes: unfinished");
    }

    @Test
    void aListenerHearsEveryOperationInOrderAndHoldsUpNone() {
        LocalRanks.run(2, world -> {
            List<OperationRecord> heard = new CopyOnWriteArrayList<>();
            var gate = new Semaphore(0);
            world.addListener(record -> {
                gate.acquireUninterruptibly();
                heard.add(record);
            });
            work(world);
            gate.release(4);
            world.close();
            assertThat(heard)
                    .extracting(OperationRecord::operation)
                    .containsExactly("allReduce", world.rank() == 0 ? "send" : "recv", "newGroup", "broadcast");
            assertThat(heard.get(1).peer()).hasValue(1 - world.rank());
            assertThat(heard.get(1).bytes()).isEqualTo(12);
            assertThat(heard.get(1).duration()).isPositive();
            assertThat(heard.get(1).failure()).isEmpty();
            assertThat(heard.get(3).failure()).containsInstanceOf(MismatchException.class);
        });
    }

    @Test
    void aFlightRecordingHasAnEventForEachOperation(@TempDir Path folder) throws IOException {
        try (var recording = new Recording()) {
            recording.enable("io.ccl4j.Operation");
            recording.start();
            LocalRanks.run(2, ObservationTest::work);
            recording.dump(folder.resolve("job.jfr"));
        }
        assertThat(RecordingFile.readAllEvents(folder.resolve("job.jfr")))
                .filteredOn(event -> event.getEventType().getName().equals("io.ccl4j.Operation"))
                .filteredOn(event -> event.getInt("rank") == 1)
                .extracting(event -> event.getString("operation") + " " + event.getLong("bytes") + " "
                        + (event.getString("failure") == null))
                .containsExactlyInAnyOrder(
                        "init 0 true", "allReduce 12 true", "recv 12 true", "newGroup 0 true", "broadcast 12 false");
    }
}
