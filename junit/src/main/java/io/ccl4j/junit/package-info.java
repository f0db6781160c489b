/** Unit tests on emulated NPUs and GPUs. Start at {@link io.ccl4j.junit.EmulatedDevices}. */
package io.ccl4j.junit;
