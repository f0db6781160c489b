package io.ccl4j.hccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VisibleDevicesTest {
    @TempDir
    Path dev;

    @Test
    void aContainerNumbersTheDevicesThatItWasGivenFromZero() throws IOException {
        for (String name : List.of("davinci10", "davinci4", "davinci6", "davinci_manager")) {
            Files.createFile(dev.resolve(name));
        }
        assertThat(VisibleDevices.of(dev, null).physical()).containsExactly(4, 6, 10);
        assertThat(VisibleDevices.of(dev, "1,2").indexOf(10, 0)).isOne();
        assertThat(VisibleDevices.of(dev, "0, 1").physical()).containsExactly(4);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> VisibleDevices.of(dev, "1,2").indexOf(4, 3))
                .withMessageContaining("rank 3 the device_id 4");
    }
}
