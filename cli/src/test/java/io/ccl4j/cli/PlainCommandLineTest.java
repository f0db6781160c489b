package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A command line of {@code run} means the same with the option parser and without it. */
class PlainCommandLineTest {
    @ParameterizedTest
    @ValueSource(
            strings = {"run -n 2 A", "run --emulate -J-Xmx1g -cp a:b -J-Da=b --backend hccl -n 16 A.java -n 3 -- --help"
            })
    void theUsualOptionsAreReadAsTheParserReadsThem(String line) {
        Object parsed = Commands.parser()
                .parseArgs(line.split(" "))
                .subcommand()
                .commandSpec()
                .userObject();
        assertThat(RunCommand.parsePlain(List.of(line.split(" "))))
                .usingRecursiveComparison()
                .isEqualTo(parsed);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "bench -n 2 A",
                "run A",
                "run -n 2",
                "run -n 0 A",
                "run -n 9999999999 A",
                "run -n 2 -n 3 A",
                "run -n 2 --help",
                "run -n 2 --share-gpu A",
                "run -n 2 -cp --emulate A",
                "run -n 2 -- A"
            })
    void anyOtherLineIsLeftToTheParser(String line) {
        assertThat(RunCommand.parsePlain(List.of(line.split(" ")))).isNull();
    }
}
