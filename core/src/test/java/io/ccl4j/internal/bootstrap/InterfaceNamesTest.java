package io.ccl4j.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.internal.bootstrap.LocalAddresses.OnInterface;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InterfaceNamesTest {
    private static final List<OnInterface> HOST = Stream.of(
                    "docker0 172.17.0.1",
                    "eth10 10.0.10.1",
                    "eth1 fd00::1",
                    "eth1 10.0.1.1",
                    "ib0 10.9.0.1",
                    "lo 127.0.0.1")
            .map(line -> line.split(" ", 2))
            .map(words -> new OnInterface(words[0], InetAddress.ofLiteral(words[1])))
            .toList();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        eth1            | 10.0.10.1 | 10.0.1.1
        eth1            | fd00::9   | fd00:0:0:0:0:0:0:1
        eth             | 10.0.1.1  | 10.0.1.1
        bond0, ib ,eth1 | 10.0.1.1  | 10.9.0.1
        =eth            | 10.0.1.1  | none
        ^docker,lo      | 10.9.0.1  | 10.9.0.1
        ^docker,eth     | 127.0.0.1 | 10.9.0.1
        ^=docker0,eth1  | 10.0.1.1  | 10.0.10.1
        lo              | 10.0.1.1  | 127.0.0.1
        ,               | 10.0.1.1  | none
        """)
    void namesAreReadAsNcclAndGlooReadThem(String names, String reachesStore, String expected) {
        assertThat(InterfaceNames.parse(names)
                        .choose(HOST, InetAddress.ofLiteral(reachesStore))
                        .map(InetAddress::getHostAddress)
                        .orElse("none"))
                .isEqualTo(expected);
    }
}
