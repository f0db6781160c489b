/** Holds no classes: the C headers are resources under {@code META-INF/ccl4j/include}. */
module io.ccl4j.headers {}
