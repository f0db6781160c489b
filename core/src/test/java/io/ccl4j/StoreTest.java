package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class StoreTest {
    @Test
    void aClientSeesWhatTheHostWrote() {
        try (Store host = Store.host("127.0.0.1", 0);
                Store client = Store.connect("127.0.0.1", host.port())) {
            host.set("key", new byte[] {1});
            host.append("key", new byte[] {2});
            assertThat(client.get("key")).containsExactly(1, 2);
            assertThat(client.compareSet("key", new byte[] {1, 2}, new byte[] {3}))
                    .containsExactly(3);
            assertThat(host.add("count", 2) + client.add("count", 3)).isEqualTo(7);
            assertThat(client.size()).isEqualTo(2);
            assertThat(client.delete("key")).isTrue();
            assertThat(host.check("count", "key")).isFalse();
            assertThat(host.await(Duration.ofMillis(10), "key")).isFalse();
            assertThatThrownBy(() -> client.get("key", Duration.ofMillis(10))).isInstanceOf(CclTimeoutException.class);
        }
    }

    @Test
    void aTakenPortIsNamed() {
        try (Store host = Store.host("127.0.0.1", 0)) {
            assertThatThrownBy(() -> Store.host("127.0.0.1", host.port()))
                    .isInstanceOf(CclException.class)
                    .hasMessageContaining("127.0.0.1:" + host.port());
        }
    }

    @Test
    void aClosedStoreRefusesCalls() {
        Store store = Store.host("127.0.0.1", 0);
        store.close();
        store.close();
        assertThatIllegalStateException().isThrownBy(store::size);
    }
}
