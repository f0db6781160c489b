package io.ccl4j.bindings;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds everything in the generated packages, found by reflection, against the vendors' ABI and our headers. */
class GeneratedBindingsTest {
    private static final Map<Class<?>, String> KINDS =
            Map.of(byte.class, "8", int.class, "32", long.class, "64", MemorySegment.class, "ptr");

    private static final Map<String, FunctionDescriptor> functions = new TreeMap<>();
    private static final Map<String, Number> constants = new TreeMap<>();
    private static final Map<String, GroupLayout> structs = new TreeMap<>();
    private static final StringBuilder headers = new StringBuilder();

    @BeforeAll
    static void findWhatWasGenerated(@TempDir Path folder) throws Exception {
        // A descriptor can be read only once its symbol resolves.
        StubRoot stubs = new StubRoot(folder).with("liball.so", StubRoot.stubs(Abi.ALL, _ -> true));
        System.load(stubs.file("liball.so").toString());

        readPackageOf(acl_h.class);
        readPackageOf(cuda_h.class);
        Path include = Path.of("../native-headers/src/main/resources/META-INF/ccl4j/include");
        for (String header : list(include)) {
            headers.append(Files.readString(include.resolve(header)).replaceAll("(?s)/\\*.*?\\*/|//[^\n]*", ""));
        }
    }

    private static void readPackageOf(Class<?> header) throws Exception {
        Path generated = Path.of(
                        header.getResource(header.getSimpleName() + ".class").toURI())
                .getParent();
        for (String file : list(generated)) {
            if (file.contains("$")) continue;
            Class<?> type = Class.forName(header.getPackageName() + "." + file.replace(".class", ""));
            if (type.getName().endsWith("_h")) readHeaderClass(type);
            else
                structs.put(type.getSimpleName(), (GroupLayout)
                        type.getMethod("layout").invoke(null));
        }
    }

    private static List<String> list(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> file.getFileName().toString()).toList();
        }
    }

    private static void readHeaderClass(Class<?> header) throws ReflectiveOperationException {
        List<Method> methods = Stream.of(header.getDeclaredMethods())
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .toList();
        for (Method method : methods) {
            if (method.getReturnType() == FunctionDescriptor.class) {
                functions.put(method.getName().replace("$descriptor", ""), (FunctionDescriptor) method.invoke(null));
            }
        }
        for (Method method : methods) {
            if (!functions.containsKey(method.getName().replaceAll("\\$.*", ""))) {
                constants.put(method.getName(), (Number) method.invoke(null));
            }
        }
    }

    @Test
    void everyFunctionHasTheVendorsSignature() {
        assertThat(functions).containsOnlyKeys(Abi.ALL.functions().keySet()).allSatisfy((name, descriptor) -> {
            Abi.Signature fact = Abi.ALL.functions().get(name);
            assertThat(descriptor
                            .returnLayout()
                            .map(GeneratedBindingsTest::kind)
                            .orElse("void"))
                    .as(name)
                    .isEqualTo(signless(fact.returns()));
            assertThat(descriptor.argumentLayouts().stream().map(GeneratedBindingsTest::kind))
                    .as(name)
                    .isEqualTo(fact.params().stream()
                            .map(GeneratedBindingsTest::signless)
                            .toList());
        });
    }

    /** A struct that is passed by value must not be taken for a pointer, although both are segments in Java. */
    private static String kind(MemoryLayout layout) {
        if (layout instanceof ValueLayout value) return KINDS.get(value.carrier());
        return structs.keySet().stream()
                .filter(name -> structs.get(name).equals(layout))
                .map("struct:"::concat)
                .findFirst()
                .orElseThrow();
    }

    private static String signless(String type) {
        return type.replaceFirst("^[iu](?=\\d)", "");
    }

    @Test
    void everyConstantHasTheVendorsValue() {
        assertThat(constants).containsOnlyKeys(Abi.ALL.constants().keySet()).allSatisfy((name, value) -> {
            long fact = Abi.ALL.constants().get(name);
            boolean unsigned = value instanceof Integer && fact > Integer.MAX_VALUE;
            assertThat(unsigned ? Integer.toUnsignedLong(value.intValue()) : value.longValue())
                    .as(name)
                    .isEqualTo(fact);
        });
    }

    @Test
    void everyStructHasTheVendorsLayout() {
        assertThat(structs).containsOnlyKeys(Abi.ALL.structs().keySet()).allSatisfy((name, layout) -> {
            List<Abi.Member> members = layout.memberLayouts().stream()
                    .filter(member -> member.name().isPresent())
                    .map(member -> describe(layout, member))
                    .toList();
            assertThat(new Abi.Struct(layout.byteSize(), layout.byteAlignment(), members))
                    .isEqualTo(Abi.ALL.structs().get(name));
        });
    }

    private static Abi.Member describe(GroupLayout struct, MemoryLayout member) {
        String name = member.name().orElseThrow();
        return new Abi.Member(name, struct.byteOffset(PathElement.groupElement(name)), member.byteSize());
    }

    @Test
    void theLoaderDoesWithoutExactlyWhatSomeReleasesLack() {
        assertThat(Stream.concat(Cann.OPTIONAL_FUNCTIONS.stream(), Nvidia.OPTIONAL_FUNCTIONS.stream()))
                .containsExactlyInAnyOrderElementsOf(functions.keySet().stream()
                        .filter(name -> Abi.ALL.functions().get(name).optional())
                        .toList());
    }

    @Test
    void theBindingsHoldAllThatTheHeadersDeclare() {
        String stale = "the headers have changed: run scripts/generate-bindings";
        assertThat(functions).as(stale).containsOnlyKeys(declared("(\\w+)\\("));
        assertThat(structs).as(stale).containsOnlyKeys(declared("typedef (?:struct|union)[^{;]*\\{[^}]*} (\\w+);"));

        List<String> macros = declared("#define (\\w+)\\S* +\\S");
        Stream<String> enumerators = declared("enum[^{;]*\\{([^}]*)}").stream()
                .flatMap(body -> Stream.of(body.strip().split(",")))
                .map(enumerator -> enumerator.replaceAll("=.*", "").strip());
        assertThat(constants)
                .as(stale)
                .containsOnlyKeys(Stream.concat(macros.stream(), enumerators).toList());
    }

    private static List<String> declared(String pattern) {
        return Pattern.compile(pattern)
                .matcher(headers)
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
