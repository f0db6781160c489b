package app;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class SumTest {
    @Test
    void itRunsWithoutTheHardware() {
        assertEquals(System.getProperty("backend") + " 3.0", Sum.compute());
    }
}
