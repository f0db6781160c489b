package io.ccl4j.junit;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;

/** Gives an annotated class a session for its set-up and tear-down, and each test a session inside that. */
final class EmulatorExtension
        implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback, ParameterResolver {
    private static final Namespace NAMESPACE = Namespace.create(EmulatorExtension.class);
    private static final int VIOLATIONS_SHOWN = 10;

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        begin(context, List.of());
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        begin(context, declared(context, EmulatedDevices::faults));
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException {
        end(context);
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        end(context);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == EmulatorSession.class;
    }

    @Override
    public EmulatorSession resolveParameter(ParameterContext parameter, ExtensionContext context) {
        EmulatorSession session = context.getStore(NAMESPACE).get(EmulatorSession.class, EmulatorSession.class);
        if (session != null && !(parameter.getDeclaringExecutable() instanceof Constructor)) return session;
        throw new ParameterResolutionException("a test's EmulatorSession does not exist yet; take it in a method");
    }

    /** A store also finds what the enclosing contexts hold, and so the outer session. */
    private static void begin(ExtensionContext context, List<String> faults) throws IOException {
        ExtensionContext.Store store = context.getStore(NAMESPACE);
        var session = new EmulatorSession(
                store.get(EmulatorSession.class, EmulatorSession.class), declared(context, EmulatedDevices::waive));
        store.put(EmulatorSession.class, session);
        session.begin(faults);
    }

    private static void end(ExtensionContext context) throws IOException {
        EmulatorSession session = context.getStore(NAMESPACE).remove(EmulatorSession.class, EmulatorSession.class);
        // Another extension may have failed before this one could begin.
        if (session == null) return;
        List<String> violations = session.end();
        if (violations.isEmpty()) return;
        String heading =
                "the emulator recorded " + (violations.size() == 1 ? "1 violation" : violations.size() + " violations");
        throw new AssertionError(
                violations.stream().limit(VIOLATIONS_SHOWN).collect(joining("\n  ", heading + ":\n  ", "")));
    }

    private static Stream<ExtensionContext> outwardsFrom(ExtensionContext context) {
        return Stream.concat(Stream.of(context), context.getParent().stream().flatMap(EmulatorExtension::outwardsFrom));
    }

    /** The values on the method come first, and then those on each class around it. */
    private static List<String> declared(ExtensionContext context, Function<EmulatedDevices, String[]> attribute) {
        return outwardsFrom(context)
                .flatMap(each -> each.getElement().stream())
                .distinct()
                .flatMap(element -> AnnotationSupport.findAnnotation(element, EmulatedDevices.class).stream())
                .flatMap(annotation -> Stream.of(attribute.apply(annotation)))
                .toList();
    }
}
