package io.ccl4j.torch.gloo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.MismatchException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class AddressTest {
    /** The host "ab" at 10.0.0.7:258. What follows the address in its 128 bytes is uninitialised. */
    private static final String LAZY = "0200000000000000" + "6162" + "8800000000000000" + "0200" + "0102" + "0a000007"
            + "e5".repeat(120) + "ff".repeat(8);

    private static InetSocketAddress at(String ip, int port) {
        return new InetSocketAddress(InetAddress.ofLiteral(ip), port);
    }

    private static Address decode(String hex, int size) {
        return Address.decode(HexFormat.of().parseHex(hex), 0, 1, size);
    }

    @Test
    void aCallerSendsTheNumberThatThePeerListsOrElseItsRank() {
        assertThat(decode(LAZY, 2)).isEqualTo(new Address(at("10.0.0.7", 258), 1, true));
        assertThat(decode(LAZY + "0800000000000000" + "0900000000000000", 2))
                .isEqualTo(new Address(at("10.0.0.7", 258), 9, false));
    }

    @Test
    void anIpv6AddressFollowsItsFlowLabel() {
        String ipv6 = LAZY.replace(
                "020001020a000007" + "e5".repeat(20),
                "0a000102" + "00000000" + "fd" + "00".repeat(14) + "07" + "00000000");
        assertThat(decode(ipv6, 2).socket()).isEqualTo(at("fd00::7", 258));
        assertThat(Address.decode(Address.encode(at("fd00::7", 258), 2), 0, 1, 2)
                        .socket())
                .isEqualTo(at("fd00::7", 258));
    }

    @Test
    void aPeerWithAnotherSizeOrAnOlderLayoutIsNamed() {
        assertThatThrownBy(() -> decode(LAZY + "00".repeat(24), 2))
                .isInstanceOf(MismatchException.class)
                .hasMessage("the group has 3 ranks on rank 0, but 2 on rank 1");
        assertThatThrownBy(() -> decode("020001020a000007" + "00".repeat(128), 2))
                .hasMessageContaining("PyTorch 2.4 or later");
    }

    @Test
    void theGreaterAddressCallsAndPortsCountWithTheirBytesSwapped() {
        Address peer = decode(LAZY, 2);
        assertThat(peer.isCalledBy(at("10.0.0.200", 1))).isTrue();
        assertThat(peer.isCalledBy(at("9.0.0.200", 0xffff))).isFalse();
        assertThat(peer.isCalledBy(at("10.0.0.7", 0x00f0))).isTrue();
        assertThat(peer.isCalledBy(at("10.0.0.7", 0xf001))).isFalse();
    }
}
