package io.ccl4j.internal.util;

/** The time against which every deadline is measured. Tests supply one that they advance themselves. */
@FunctionalInterface
public interface Clock {
    Clock SYSTEM = new Clock() {
        private static final boolean HAS_COARSE = "Linux".equals(System.getProperty("os.name"))
                && Clock.class.getModule().isNativeAccessEnabled();

        @Override
        public long nanoTime() {
            return System.nanoTime();
        }

        @Override
        public long coarseNanoTime() {
            return HAS_COARSE ? CoarseTime.nanos() : System.nanoTime();
        }
    };

    /** Like {@link System#nanoTime()}: only differences between readings mean anything. */
    long nanoTime();

    /** Like {@link #nanoTime()}, for telling a quick call from a pause. It may be 10 ms behind, and is cheaper. */
    default long coarseNanoTime() {
        return nanoTime();
    }
}
