package io.ccl4j.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class AtomicEnumTest {
    private enum Light {
        RED,
        AMBER {
            @Override
            public String toString() {
                return "a constant with a class of its own";
            }
        },
        GREEN
    }

    @Test
    void holdsTheLatestConstant() {
        var light = new AtomicEnum<>(Light.AMBER);
        assertThat(light.get()).isEqualTo(Light.AMBER);

        light.setRelease(Light.GREEN);
        assertThat(light.get()).isEqualTo(Light.GREEN);
    }

    @Test
    void changesOnlyFromTheExpectedConstant() {
        var light = new AtomicEnum<>(Light.RED);

        assertThat(light.compareAndSet(Light.AMBER, Light.GREEN)).isFalse();
        assertThat(light.get()).isEqualTo(Light.RED);
        assertThat(light.compareAndSet(Light.RED, Light.GREEN)).isTrue();
        assertThat(light.get()).isEqualTo(Light.GREEN);
    }
}
