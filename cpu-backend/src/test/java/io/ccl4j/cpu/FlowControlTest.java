package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.Tensor;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(60)
class FlowControlTest {
    /** Each rank sends more than twice its credit, and no call of its own reads the link that returns the credit. */
    @ParameterizedTest
    @CsvSource({"128, 1", "128, 1000", "8192, 40"})
    void blockingSendsAroundARingOfRanksNeverRunOutOfCredit(int elements, int sendsAhead) {
        int messages = (9 << 20) / (elements * Long.BYTES);
        LocalRanks.run(3, group -> {
            try (Tensor tensor = group.device().zeros(DType.INT64, elements)) {
                for (int first = 0; first < messages; first += sendsAhead) {
                    for (int i = 0; i < sendsAhead; i++) group.send(tensor.fill(first + i), (group.rank() + 1) % 3);
                    for (int i = 0; i < sendsAhead; i++) {
                        group.recv(tensor, (group.rank() + 2) % 3);
                        assertThat(tensor.toLongArray()[elements - 1]).isEqualTo(first + i);
                    }
                }
            }
        });
    }
}
