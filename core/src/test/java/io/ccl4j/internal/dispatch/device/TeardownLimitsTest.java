package io.ccl4j.internal.dispatch.device;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TeardownLimitsTest {
    @ParameterizedTest(name = "a timeout of {0} s, and a vendor that waits for {1} s")
    @CsvSource({"2, 0, 15, 15", "2, 140, 15, 145", "60, 140, 60, 155", "600, 0, 600, 630", "600, 620, 600, 650"})
    void aDeviceOutlastsTheTimeoutAndTheVendorsOwnWait(int timeout, int connect, int destroy, int call) {
        var limits = new TeardownLimits(ofSeconds(timeout), ofSeconds(connect));

        assertThat(limits.localCall()).hasSeconds(destroy);
        assertThat(limits.call()).hasSeconds(call);
    }
}
