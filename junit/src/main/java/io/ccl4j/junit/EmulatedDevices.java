package io.ccl4j.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.ResourceLock;

/**
 * Runs a test, or each test of a class, on the emulator. The test fails if it breaks one of the vendor's rules, even if
 * the code under test catches the exception. A test may take an {@link EmulatorSession} as a parameter.
 *
 * <p>The emulator serves the whole JVM, so JUnit runs these tests one at a time. The faults and waivers of a method add
 * to those of its class.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(EmulatorExtension.class)
@ResourceLock("io.ccl4j.emulator")
@SuppressWarnings("exports") // Only JUnit needs the extension's class, and the package is open to it.
public @interface EmulatedDevices {
    /**
     * Faults to inject, as in {@code CCL4J_EMULATOR_FAULTS}, such as {@code "HcclAllReduce:fail:device=1:call=3"}. They
     * last from before {@code @BeforeEach} until after {@code @AfterEach}, and each test counts its calls afresh.
     */
    String[] faults() default {};

    /** Rules to waive, as in {@code CCL4J_EMULATOR_WAIVE}, such as {@code "race"} or {@code "aclrtFree:bad-address"}. */
    String[] waive() default {};
}
