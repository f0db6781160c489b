package io.ccl4j.cli;

import static java.util.stream.Collectors.joining;

import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "emulator",
        description = "Build and run any program on the emulator, in place of the vendor's libraries.",
        subcommands = {EmulatorCommand.Install.class, EmulatorCommand.Exec.class})
final class EmulatorCommand {
    private static final String PROFILE = "CCL4J_EMULATOR_PROFILE";

    private EmulatorCommand() {}

    static final class ProfileOption {
        @Option(
                names = "--emulator-profile",
                paramLabel = "NAME",
                description = "A profile of CANN, or cuda. Default: " + PROFILE + ", else cann-9.")
        private String name = System.getenv().getOrDefault(PROFILE, "").strip();

        EmulatorProfile get() throws IOException {
            return EmulatorProfile.named(name);
        }
    }

    @Command(name = "install", description = "Lay the emulator out in a folder, with set_env.sh, lib64 and include.")
    static final class Install implements Callable<Integer> {
        @Mixin
        private ProfileOption profile = new ProfileOption();

        @Parameters(paramLabel = "DIR", description = "Made if it is missing. An earlier emulator there is replaced.")
        private Path folder = Path.of("");

        @Override
        public Integer call() throws IOException {
            try {
                IO.println("To use the emulator, source " + EmulatorInstallation.install(profile.get(), folder));
                return 0;
            } catch (FileSystemException e) {
                String reason = Objects.requireNonNullElse(e.getReason(), "it is not writable");
                throw new UsageException("cannot install in %s: %s; choose another folder".formatted(folder, reason));
            }
        }
    }

    @Command(
            name = "exec",
            description = "Run a command on the emulator. Exit with 1 if any of its processes breaks a rule.",
            showEndOfOptionsDelimiterInUsageHelp = true)
    static final class Exec implements Callable<Integer> {
        private static final int VIOLATIONS_SHOWN = 10;
        private static final int GRACE_SECONDS = 5;

        @Mixin
        private ProfileOption profile = new ProfileOption();

        @Option(
                names = "--waive",
                paramLabel = "RULE",
                description = "Excuse a rule, such as race, or aclrtFree:bad-address for one function. Repeatable.")
        private List<String> waivers = new ArrayList<>();

        @Parameters(arity = "1..*", paramLabel = "COMMAND", description = "The program, and its arguments.")
        private List<String> command = new ArrayList<>();

        @Override
        public Integer call() throws IOException {
            EmulatorProfile chosen = profile.get();
            try (var signal = new StopSignal();
                    var folder = new TemporaryFolder("ccl4j-emulator-")) {
                Path script = EmulatorInstallation.install(chosen, folder.path());
                Path findings =
                        Files.createFile(folder.path().resolve("findings").toAbsolutePath());
                int status = await(start(chosen, script, findings), signal);
                return report(CallLog.read(findings)) ? status : 1;
            }
        }

        private Process start(EmulatorProfile chosen, Path script, Path findings) throws IOException {
            List<String> shell =
                    List.of("/bin/sh", "-c", ". \"$1\" && shift && exec \"$@\"", "ccl4j", script.toString());
            var builder = new ProcessBuilder(
                            Stream.concat(shell.stream(), command.stream()).toList())
                    .inheritIO();
            Map<String, String> environment = builder.environment();
            environment.put("CCL4J_EMULATOR_FINDINGS", findings.toString());
            if (chosen.isCuda()) environment.remove(PROFILE);
            else environment.put(PROFILE, chosen.name());
            for (String waiver : waivers) environment.merge("CCL4J_EMULATOR_WAIVE", waiver, (a, b) -> a + "," + b);
            return builder.start();
        }

        /** A signal to this process stops the command, and all that the command has started. */
        private static int await(Process process, StopSignal signal) {
            CompletableFuture.anyOf(process.onExit(), signal.received()).join();
            if (process.isAlive()) {
                List<ProcessHandle> tree = Stream.concat(Stream.of(process.toHandle()), process.descendants())
                        .toList();
                tree.forEach(ProcessHandle::destroy);
                process.onExit()
                        .completeOnTimeout(process, GRACE_SECONDS, TimeUnit.SECONDS)
                        .join();
                tree.forEach(ProcessHandle::destroyForcibly);
            }
            return process.onExit().join().exitValue();
        }

        /** Repeats the findings, since the command may have hidden its output. Returns whether no rule was broken. */
        private static boolean report(CallLog findings) {
            if (!findings.unsupported().isEmpty()) {
                Main.printMessage("the emulator does not support "
                        + findings.unsupported().stream().distinct().collect(joining(", ")));
            }
            if (!findings.waived().isEmpty()) Main.printMessage("waived " + counted(findings.waived()));
            List<String> violations = findings.violations();
            if (violations.isEmpty()) return true;
            Main.printMessage("the emulator recorded " + counted(violations) + ":");
            violations.stream().limit(VIOLATIONS_SHOWN).forEach(violation -> Main.printMessage("  " + violation));
            return false;
        }

        private static String counted(List<String> violations) {
            return violations.size() == 1 ? "1 violation" : violations.size() + " violations";
        }
    }
}
