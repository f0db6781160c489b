package io.ccl4j.hccl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.ccl4j.spi.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The emulator has only two releases, so configs are held against the offsets in the vendor's header. */
class CommConfigTest {
    private static final Release NEWEST = new Release(Chip.ASCEND_910B, 12, "9.2.0");
    private static final Duration TIMEOUT = Duration.ofMinutes(10);

    private static Settings settings(Map<String, String> values) {
        return name -> Optional.ofNullable(values.get(name));
    }

    private static Optional<MemorySegment> config(
            Release release,
            Map<String, String> options,
            Map<String, String> environment,
            boolean forPair,
            Duration timeout) {
        Settings both = name ->
                settings(options).get(name).or(() -> settings(environment).get(name));
        return new CommSettings(release, both, settings(environment), true).config(Arena.ofAuto(), forPair, timeout);
    }

    @Test
    void aCannThatTakesNoConfigGetsNoneForALoneRank() {
        var settings = new CommSettings(NEWEST, settings(Map.of()), settings(Map.of()), false);
        assertThat(settings.smallestConfig(Arena.ofAuto(), TIMEOUT)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"0, 32, 1, 0", "2, 32, 1, 0", "3, 300, 5, 0", "5, 300, 5, -1", "12, 300, 5, -1"})
    void eachReleaseGetsAConfigThatItCanRead(int capability, long size, int version, int deterministic) {
        MemorySegment config =
                CommConfig.create(Arena.ofAuto(), new Release(Chip.ASCEND_910B, capability, ""), 7, Map.of());
        assertThat(config.get(JAVA_LONG, 0)).isEqualTo(size);
        assertThat(config.asSlice(8, 24).toArray(JAVA_INT))
                .containsExactly(0xF0F0F0F0, version, 0, 0, 7, deterministic);
        assertThat(config.asSlice(288, 36).toArray(JAVA_INT)).containsExactly(0, -1, -1, 0, 0, 0, 0, -1, 0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            HCCL_COMM_NAME         | tp_0                                   |  5 |  300 |   32 | tp_0
            HCCL_DETERMINISTIC     | True                                   |  5 |  300 |   28 | 1
            HCCL_DETERMINISTIC     | 2                                      |  5 |  300 |   28 | 2
            HCCL_OP_EXPANSION_MODE | aiv                                    |  5 |  300 |  288 | 3
            HCCL_RDMA_TC           | 132                                    |  5 |  300 |  292 | 132
            HCCL_RDMA_SL           | 0                                      |  5 |  300 |  296 | 0
            HCCL_EXEC_TIMEOUT      | 0                                      |  8 | 2104 |  316 | 0
            HCCL_ALGO              | level0:NA; level1:H-D_R                |  8 | 2104 |  320 | level0:NA;level1:H-D_R
            HCCL_OP_RETRY_ENABLE   | L1:1, L2:0                             |  8 | 2104 | 1920 | L1:1,L2:0
            HCCL_OP_RETRY_PARAMS   | MaxCnt:3, HoldTime:0, IntervalTime:10  |  8 | 2104 | 1970 | MaxCnt:3,HoldTime:0,IntervalTime:10
            HCCL_SDMA_QOS          | 7                                      | 10 | 2240 | 2228 | 7
            """)
    void anOptionIsWrittenInTheFirstVersionThatHasIt(
            String option, String value, int version, long size, long offset, String field) {
        MemorySegment config =
                config(NEWEST, Map.of(option, value), Map.of(), false, TIMEOUT).orElseThrow();
        assertThat(config.get(JAVA_LONG, 0)).isEqualTo(size);
        assertThat(config.get(JAVA_INT, 12)).isEqualTo(version);
        assertThat(field.matches("\\d+") ? String.valueOf(config.get(JAVA_INT, offset)) : config.getString(offset))
                .isEqualTo(field);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            HCCL_COMM_NAME         | tp          | ASCEND_910B |  2 | ''    | CANN 8.0.RC3
            HCCL_DETERMINISTIC     | strict      | ASCEND_910B |  5 | ''    | CANN 8.5
            HCCL_DETERMINISTIC     | strict      | ASCEND_910C | 12 | 9.0.0 | Ascend 910B
            HCCL_OP_EXPANSION_MODE | AIV         | ASCEND_910B |  3 | ''    | CANN 8.1
            HCCL_OP_EXPANSION_MODE | AIV         | ASCEND_310P | 12 | 9.0.0 | 910B or 910C
            HCCL_RDMA_TC           | 8           | ASCEND_910B |  3 | ''    | CANN 8.1
            HCCL_EXEC_TIMEOUT      | 60          | ASCEND_910B |  7 | ''    | CANN 8.5
            HCCL_EXEC_TIMEOUT      | 0           | ASCEND_910A | 12 | 9.0.0 | 910B or 910C
            HCCL_ALGO              | level1:ring | ASCEND_910B |  5 | ''    | CANN 8.5
            HCCL_OP_RETRY_ENABLE   | L1:1        | ASCEND_910C |  5 | ''    | CANN 8.5
            HCCL_SDMA_QOS          | 1           | ASCEND_910B | 12 | 8.5.0 | CANN 9.0
            """)
    void whatAReleaseLacksIsRefusedByName(
            String option, String value, Chip chip, int capability, String version, String needed) {
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        config(new Release(chip, capability, version), Map.of(option, value), Map.of(), false, TIMEOUT))
                .withMessageContainingAll(option, needed);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            HCCL_COMM_NAME         | two words
            HCCL_DETERMINISTIC     | 3
            HCCL_OP_EXPANSION_MODE | GPU
            HCCL_RDMA_TC           | 130
            HCCL_RDMA_SL           | 8
            HCCL_EXEC_TIMEOUT      | 2147483648
            HCCL_ALGO              | allreduse=level1:ring
            HCCL_OP_RETRY_ENABLE   | L1:1,L1:0
            HCCL_OP_RETRY_PARAMS   | MaxCnt:3,HoldTime:60001,IntervalTime:1
            HCCL_SDMA_QOS          | -1
            P2P_HCCL_BUFFSIZE      | much
            """)
    void aBadValueIsRefusedWithoutCann(String option, String value) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new HcclBackend().checkOptions(settings(Map.of(option, value))))
                .withMessageContainingAll(option, '"' + value + '"');
    }

    @Test
    void whatTheEnvironmentSaysIsLeftToHccl() {
        Map<String, String> environment = Map.of("HCCL_OP_EXPANSION_MODE", "HOST_TS", "HCCL_EXEC_TIMEOUT", "0.05");
        assertThat(config(NEWEST, Map.of(), environment, false, Duration.ofDays(1)))
                .isEmpty();
    }

    @Test
    void aConfigKeepsTheEnvironmentsDeterminismOnAReleaseThatWouldDropIt() {
        var old = new Release(Chip.ASCEND_910B, 3, "");
        MemorySegment config = config(
                        old, Map.of("HCCL_BUFFSIZE", "9"), Map.of("HCCL_DETERMINISTIC", "true"), false, TIMEOUT)
                .orElseThrow();
        assertThat(config.asSlice(24, 8).toArray(JAVA_INT)).containsExactly(9, 1);
    }

    @Test
    void aPairGetsTheNetworkOptionsAndALongTimeoutButNoName() {
        MemorySegment config = config(
                        NEWEST,
                        Map.of("HCCL_COMM_NAME", "tp", "HCCL_RDMA_SL", "3"),
                        Map.of(),
                        true,
                        Duration.ofHours(1))
                .orElseThrow();
        assertThat(config.getString(32)).isEmpty();
        assertThat(config.get(JAVA_INT, 296)).isEqualTo(3);
        assertThat(config.get(JAVA_INT, 316)).isEqualTo(3720);
    }

    @Test
    void variablesAreFilledInOnlyWhereTheUserHasSaidNothing() {
        var old = new Release(Chip.ASCEND_910B, 5, "");
        Optional<InetAddress> address = Optional.of(InetAddress.ofLiteral("192.0.2.7"));
        assertThat(HcclVariables.defaults(settings(Map.of()), old, Duration.ofHours(3), address))
                .isEqualTo(Map.of(
                        "HCCL_CONNECT_TIMEOUT",
                        "7200",
                        "HCCL_EXEC_TIMEOUT",
                        "10920",
                        "HCCL_HOST_SOCKET_PORT_RANGE",
                        "auto",
                        "HCCL_IF_IP",
                        "192.0.2.7"));
        Settings given = settings(
                Map.of("HCCL_CONNECT_TIMEOUT", "130", "HCCL_IF_BASE_PORT", "2000", "HCCL_SOCKET_IFNAME", "eth"));
        assertThat(HcclVariables.defaults(given, NEWEST, Duration.ofHours(3), address))
                .isEmpty();
        assertThat(HcclVariables.defaults(
                        settings(Map.of()),
                        new Release(Chip.ASCEND_310P, 12, "9.0.0"),
                        Duration.ofSeconds(5),
                        Optional.empty()))
                .isEqualTo(Map.of("HCCL_CONNECT_TIMEOUT", "120"));
    }

    @ParameterizedTest
    @CsvSource({"'', false", "8.5.0, false", "9.0.1, false", "9.1.0-beta.1, false", "9.1.0, true", "10.0.0, true"})
    void onlyNewReleasesTakeAPeerTwiceInABatch(String version, boolean expected) {
        assertThat(new Release(Chip.ASCEND_910B, 12, version).batchesRepeatPeers())
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({
        "Ascend310P3, ASCEND_310P",
        "Ascend910B, ASCEND_910A",
        "Ascend910ProB, ASCEND_910A",
        "Ascend910B4-1, ASCEND_910B",
        "Ascend910B2C, ASCEND_910B_BOX",
        "Ascend910_9382, ASCEND_910C"
    })
    void chipsAreToldApartByName(String name, Chip chip) {
        assertThat(Chip.named(name)).isEqualTo(chip);
    }
}
