package io.ccl4j.nccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.ccl4j.spi.Settings;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NcclOptionsTest {
    private static Settings settings(Map<String, String> values) {
        return name -> Optional.ofNullable(values.get(name));
    }

    private static NcclOptions read(int version, Map<String, String> values) {
        return NcclOptions.read(settings(values), new NcclVersion(version));
    }

    @Test
    void callsBlockWhereThatCanBeAbortedUnlessAnOptionOrNcclsVariableSaysOtherwise() {
        assertThat(read(22105, Map.of()).blocking()).isFalse();
        assertThat(read(22203, Map.of()).blocking()).isTrue();
        assertThat(read(23007, Map.of("CCL4J_NCCL_BLOCKING", "off")).blocking()).isFalse();
        assertThat(read(23007, Map.of("CCL4J_NCCL_BLOCKING", "on", "NCCL_COMM_BLOCKING", "0"))
                        .blocking())
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "CCL4J_NCCL_PAIRS, some",
        "CCL4J_NCCL_BLOCKING, 2",
        "CCL4J_NCCL_HIGH_PRIORITY, high",
        "CCL4J_NCCL_PAIR_MAX_CTAS, 0",
        "CCL4J_NCCL_PAIR_MAX_CTAS, 65",
        "CCL4J_NCCL_PAIR_MAX_CTAS, 99999999999"
    })
    void aBadValueIsRefusedByNameWithNoLibraryLoaded(String name, String value) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new NcclBackend().checkOptions(settings(Map.of(name, value))))
                .withMessageContainingAll(name, '"' + value + '"');
    }

    @Test
    void oneAddressForAllCommunicatorsIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> read(23007, Map.of("NCCL_COMM_ID", "127.0.0.1:1")))
                .withMessageContainingAll("NCCL_COMM_ID", "NCCL_SOCKET_IFNAME");
    }
}
