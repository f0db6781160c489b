package io.ccl4j;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Holds the layout that docs/architecture.md describes. */
class ArchitectureTest {
    private static final String INTERNAL = "io.ccl4j.internal.";

    /** Each package may use only those before it. */
    private static final List<String> LAYERS = List.of(
            "util",
            "mapped",
            "tensor",
            "reduce",
            "protocol",
            "config",
            "control",
            "call",
            "op",
            "status",
            "dispatch",
            "dispatch.host",
            "dispatch.fake",
            "dispatch.mixed",
            "dispatch.device.memory",
            "dispatch.device.lowering",
            "dispatch.device",
            "bootstrap",
            "group");

    private static final JavaClasses CORE = new ClassFileImporter().importPath(Path.of("target/classes"));

    @Test
    void everyInternalPackageIsALayerAndSaysWhatItIsFor() {
        assertThat(CORE.stream()
                        .map(type -> type.getPackageName())
                        .filter(name -> name.startsWith(INTERNAL))
                        .distinct())
                .containsExactlyInAnyOrderElementsOf(
                        LAYERS.stream().map(layer -> INTERNAL + layer).toList())
                .allMatch(name -> Files.exists(Path.of("src/main/java", name.replace('.', '/'), "package-info.java")));
    }

    @Test
    void aPackageUsesOnlyThoseBeforeIt() {
        for (int i = 0; i < LAYERS.size() - 1; i++) {
            String[] later =
                    LAYERS.stream().skip(i + 1).map(layer -> INTERNAL + layer).toArray(String[]::new);
            noClasses()
                    .that()
                    .resideInAPackage(INTERNAL + LAYERS.get(i))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(later)
                    .check(CORE);
        }
    }

    @Test
    void theFamiliesOfBackendsKnowNothingOfEachOther() {
        slices().matching(INTERNAL + "dispatch.(*)..")
                .should()
                .notDependOnEachOther()
                .check(CORE);
    }

    @Test
    void theInsideNeverCallsBackIntoTheFacades() {
        noClasses()
                .that()
                .resideInAPackage(INTERNAL + ".")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(
                        ProcessGroup.class, AsyncGroup.class, Batch.class, Tensor.class, Device.class, Store.class)
                .check(CORE);
    }

    @Test
    void dispatchersReachTheLinksOnlyThroughTheControlPackage() {
        noClasses()
                .that()
                .resideOutsideOfPackages(
                        "io.ccl4j",
                        INTERNAL + "mapped",
                        INTERNAL + "protocol",
                        INTERNAL + "config",
                        INTERNAL + "control",
                        INTERNAL + "bootstrap",
                        INTERNAL + "group")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.ccl4j.transport..")
                .check(CORE);
    }

    /**
     * The progress thread also sleeps while it has nothing to poll, and the rendezvous between requests to the store.
     */
    @Test
    void thereIsOneWayToWait() {
        noClasses()
                .that()
                .haveNameNotMatching(".*\\.(Wait|Backoff|ProgressThread|RendezvousStore)")
                .should()
                .callMethodWhere(target(nameMatching("park.*|yield|onSpinWait|sleep")))
                .check(CORE);
    }

    /** Every backend of this project is a module, so the compiler then keeps it out of the internal packages. */
    @Test
    void onlyTheApiAndTheSpiAreExported() throws IOException {
        try (var descriptor = Files.newInputStream(Path.of("target/classes/module-info.class"))) {
            assertThat(ModuleDescriptor.read(descriptor).exports())
                    .filteredOn(export -> !export.isQualified())
                    .extracting(ModuleDescriptor.Exports::source)
                    .containsExactlyInAnyOrder("io.ccl4j", "io.ccl4j.spi");
        }
    }
}
