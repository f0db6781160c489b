module app {
    requires io.ccl4j;
}
