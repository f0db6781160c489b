package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecretTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 63, 64, 65, 200})
    void aSignatureIsTheHmacOfThePurposeAndTheMessage(int keyBytes) throws GeneralSecurityException {
        String key = "0123456789".repeat(20).substring(0, keyBytes);
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key.getBytes(UTF_8), "HmacSHA256"));

        assertThat(Secret.of(key).sign("purpose", "message".getBytes(UTF_8)))
                .isEqualTo(mac.doFinal("purpose\0message".getBytes(UTF_8)));
    }
}
