package io.ccl4j.hccl;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HcclPortsTest {
    @TempDir
    Path root;

    @BeforeEach
    void layOutADefaultLinux() throws IOException {
        write("proc/sys/net/ipv4/ip_local_port_range", "32768\t60999\n");
        write("proc/sys/net/ipv4/ip_local_reserved_ports", "\n");
    }

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text);
    }

    private List<String> advice(boolean choosesPorts, Map<String, String> variables) {
        return new HcclPorts(name -> Optional.ofNullable(variables.get(name)), choosesPorts, root).advice();
    }

    @Test
    void portsThatTheSystemChoosesOrNeverHandsOutNeedNothing() {
        assertThat(advice(true, Map.of())).isEmpty();
        assertThat(advice(true, Map.of("HCCL_HOST_SOCKET_PORT_RANGE", "auto", "HCCL_IF_BASE_PORT", "50000")))
                .isEmpty();
        assertThat(advice(false, Map.of("HCCL_IF_BASE_PORT", "61000"))).isEmpty();
    }

    @Test
    void fixedPortsAreToBeReservedBesideThoseThatAlreadyAre() throws IOException {
        assertThat(advice(false, Map.of())).singleElement().asString().endsWith("reserved_ports=60000-60031");

        write("proc/sys/net/ipv4/ip_local_reserved_ports", "8080,60000-60031\n");
        assertThat(advice(false, Map.of())).isEmpty();
        assertThat(advice(true, Map.of("HCCL_HOST_SOCKET_PORT_RANGE", "60030-60040,60150")))
                .singleElement()
                .asString()
                .endsWith("=8080,60000-60031,60030-60040,60150");
    }

    @Test
    void aClosedConnectionHoldsNoPort() throws IOException {
        write("proc/net/tcp", "heading\n 0: 0100007F:EE48 0100007F:0050 06 0\n 1: 0100007F:EE49 0100007F:0050 01 0\n");

        assertThat(advice(true, Map.of("HCCL_IF_BASE_PORT", "61000")))
                .singleElement()
                .asString()
                .contains("61000-61031", "hold 61001.", "HCCL_IF_BASE_PORT");
    }

    @Test
    void aSocketOfThisMachineIsFound() throws IOException {
        root = Path.of("/");
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String port = String.valueOf(socket.getLocalPort());

            assertThat(advice(true, Map.of("HCCL_HOST_SOCKET_PORT_RANGE", port)))
                    .first()
                    .asString()
                    .contains("hold " + port);
        }
    }
}
