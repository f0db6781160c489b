package io.ccl4j.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;

class NetworkHostsTest {
    @Test
    void containersWithAddressesOfTheirOwnBelongToTheirMachine() {
        assertThat(PeerInfo.networkHosts(List.of(peer("a", "10.0.0.1"), peer("a", "10.0.0.2"), peer("b", "10.0.0.3"))))
                .containsExactly("a", "a", "b");
    }

    @Test
    void ranksThatAllReportOneMachineAreToldApartByAddress() {
        assertThat(PeerInfo.networkHosts(List.of(peer("a", "10.0.0.1"), peer("a", "10.0.0.1"), peer("a", "10.0.0.2"))))
                .containsExactly("10.0.0.1", "10.0.0.1", "10.0.0.2");
    }

    private static PeerInfo peer(String machine, String address) {
        return new PeerInfo(
                0,
                3,
                new InetSocketAddress(InetAddress.ofLiteral(address), 1),
                machine,
                "h",
                "p",
                -1,
                false,
                "v",
                "",
                "cpu");
    }
}
