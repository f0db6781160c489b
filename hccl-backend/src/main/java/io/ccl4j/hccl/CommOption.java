package io.ccl4j.hccl;

import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Settings;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The options of a group that go into its HcclCommConfig. Each has the name of HCCL's variable, where there is one.
 * HCCL ignores many bad values with a line in its log, so they are all checked here.
 */
enum CommOption {
    HCCL_COMM_NAME("1 to 127 ASCII letters, digits and punctuation marks"),
    HCCL_DETERMINISTIC("true, false or strict"),
    HCCL_OP_EXPANSION_MODE("HOST, AI_CPU, AIV or AIV_ONLY"),
    HCCL_RDMA_TC("a multiple of 4 from 0 to 252"),
    HCCL_RDMA_SL("a whole number from 0 to 7"),
    HCCL_EXEC_TIMEOUT("a whole number of seconds, or 0 for no limit"),
    HCCL_ALGO("like level0:NA;level1:ring, or like allreduce=level0:NA;level1:NHR/allgather=level0:NA;level1:ring"),
    HCCL_OP_RETRY_ENABLE("like L1:1,L2:0"),
    HCCL_OP_RETRY_PARAMS("like MaxCnt:3,HoldTime:5000,IntervalTime:1000, with 1 to 10 tries and at most 60000 ms"),
    HCCL_SDMA_QOS("a whole number from 0 to 7");

    // The words for a field's values, by number.
    static final List<String> DETERMINISM = List.of("FALSE", "TRUE", "STRICT");
    static final List<String> EXPANSION_MODES = List.of("DEFAULT", "HOST", "AI_CPU", "AIV", "AIV_ONLY");

    private static final String LEVEL =
            "level[0-3]:(null|ring|pipeline|fullmesh|H-D_R|pairwise|NHR|NHR_V1|AHC|AHC_BROKE|NB|NA)";
    private static final String LEVELS = LEVEL + "(;" + LEVEL + "){0,3}";
    private static final String OPERATION = "(broadcast|allreduce|reduce|send|receive|allgather|reducescatter|alltoall"
            + "|gather|scatter|sendrecv|others)=" + LEVELS;
    private static final String RETRY_PARAMS = "MaxCnt:([1-9]|10),HoldTime:(\\d{1,5}),IntervalTime:(\\d{1,5})";
    private static final int LONGEST_RETRY_MILLIS = 60_000;

    private final String expected;

    CommOption(String expected) {
        this.expected = expected;
    }

    /** The values that a config must carry, each in one spelling. What the environment says, HCCL reads by itself. */
    static Map<CommOption, String> read(Settings settings, Settings environment) {
        Map<CommOption, String> values = new EnumMap<>(CommOption.class);
        for (CommOption option : values()) {
            Optional<String> text = settings.get(option.name());
            boolean isVariable = option != HCCL_COMM_NAME && option != HCCL_SDMA_QOS;
            if (text.isEmpty() || (isVariable && text.equals(environment.get(option.name())))) continue;
            values.put(
                    option,
                    option.parse(text.get())
                            .orElseThrow(() -> new IllegalArgumentException(
                                    option + " must be " + option.expected + ", but is \"" + text.get() + "\"")));
        }
        return values;
    }

    /** The value in its one spelling, or nothing if it is bad. */
    Optional<String> parse(String text) {
        Optional<String> compact = Optional.of(text.replace(" ", ""));
        return switch (this) {
            case HCCL_COMM_NAME -> Optional.of(text).filter(name -> name.matches("\\p{Graph}{1,127}"));
            case HCCL_DETERMINISTIC -> word(text, DETERMINISM);
            case HCCL_OP_EXPANSION_MODE -> word(text, EXPANSION_MODES);
            case HCCL_RDMA_TC -> number(text, 255).filter(value -> Integer.parseInt(value) % 4 == 0);
            case HCCL_RDMA_SL, HCCL_SDMA_QOS -> number(text, 7);
            case HCCL_EXEC_TIMEOUT -> number(text, Integer.MAX_VALUE);
            case HCCL_ALGO ->
                compact.filter(value -> value.matches(LEVELS + "|" + OPERATION + "(/" + OPERATION + "){0,11}"));
            case HCCL_OP_RETRY_ENABLE ->
                compact.filter(value -> value.matches("(?!.*(L\\d).*\\1)L[0-2]:[01](,L[0-2]:[01]){0,2}"));
            case HCCL_OP_RETRY_PARAMS -> compact.filter(CommOption::isRetryParams);
        };
    }

    /** Whether it also goes to the communicators of pairs, which run no collectives. */
    boolean servesPairs() {
        return this != HCCL_COMM_NAME
                && this != HCCL_DETERMINISTIC
                && this != HCCL_OP_EXPANSION_MODE
                && this != HCCL_ALGO;
    }

    /** Whether ranks that differ in it would not understand each other. */
    boolean mustAgree() {
        return !servesPairs() || this == HCCL_OP_RETRY_ENABLE;
    }

    /** Throws if the release or its chip would refuse the value, or ignore it. */
    void requireSupported(String value, Release release) {
        boolean isNewValue = (this == HCCL_DETERMINISTIC && value.equals("STRICT"))
                || (this == HCCL_OP_EXPANSION_MODE && value.equals("AIV_ONLY"));
        if (isNewValue) require(release.isAtLeast85(), value, "CANN 8.5 or later");
        switch (this) {
            case HCCL_COMM_NAME ->
                require(release.hasField(hccl_h.HCCL_COMM_CONFIG_COMM_NAME()), value, "CANN 8.0.RC3 or later");
            case HCCL_DETERMINISTIC -> require(!isNewValue || release.chip().is910B(), value, "an Ascend 910B");
            case HCCL_OP_EXPANSION_MODE -> {
                require(release.hasField(hccl_h.HCCL_COMM_CONFIG_OP_EXPANSION_MODE()), value, "CANN 8.1 or later");
                require(!release.chip().isOld(), value, "an Ascend 910B or 910C");
            }
            case HCCL_RDMA_TC, HCCL_RDMA_SL ->
                require(release.hasField(hccl_h.HCCL_COMM_CONFIG_SUPPORT_INIT_BY_ENV()), value, "CANN 8.1 or later");
            case HCCL_EXEC_TIMEOUT -> {
                require(release.isAtLeast85(), value, "CANN 8.5 or later");
                int seconds = Integer.parseInt(value);
                boolean fits = seconds > 0 && seconds <= release.chip().longestExecutionSeconds();
                require(fits || !release.chip().isOld(), value, "an Ascend 910B or 910C");
            }
            case HCCL_ALGO -> require(release.hasField(hccl_h.HCCL_COMM_CONFIG_ALGO()), value, "CANN 8.5 or later");
            case HCCL_OP_RETRY_ENABLE, HCCL_OP_RETRY_PARAMS ->
                require(release.hasField(hccl_h.HCCL_COMM_CONFIG_RETRY()), value, "CANN 8.5 or later");
            case HCCL_SDMA_QOS -> require(release.isAtLeast(9, 0), value, "CANN 9.0 or later");
        }
    }

    private void require(boolean condition, String value, String what) {
        if (!condition) throw new IllegalArgumentException("the option " + this + "=" + value + " needs " + what);
    }

    /** One of the words in any letter case, or its number, which is what torch_npu's hccl_config takes. */
    private static Optional<String> word(String text, List<String> words) {
        return number(text, words.size() - 1)
                .map(number -> words.get(Integer.parseInt(number)))
                .or(() -> Optional.of(text.toUpperCase(Locale.ROOT)).filter(words::contains));
    }

    private static Optional<String> number(String text, int most) {
        return Optional.of(text)
                .filter(digits -> digits.matches("\\+?\\d{1,10}"))
                .map(Long::valueOf)
                .filter(value -> value <= most)
                .map(String::valueOf);
    }

    private static boolean isRetryParams(String text) {
        Matcher parts = Pattern.compile(RETRY_PARAMS).matcher(text);
        return parts.matches()
                && Stream.of(parts.group(2), parts.group(3))
                        .allMatch(time -> Integer.parseInt(time) <= LONGEST_RETRY_MILLIS);
    }
}
