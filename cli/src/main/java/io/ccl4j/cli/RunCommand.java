package io.ccl4j.cli;

import io.ccl4j.Store;
import java.io.IOException;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "run",
        description = "Start ranks of a program on this machine, label their output, and stop all when one fails.",
        abbreviateSynopsis = true)
final class RunCommand implements Callable<Integer> {
    private static final String LOOPBACK = "127.0.0.1";

    @Option(
            names = {"-n", "--ranks"},
            required = true,
            paramLabel = "N",
            description = "The number of ranks.")
    private int size;

    @Mixin
    private BackendOptions backends = new BackendOptions();

    @Option(
            names = {"-cp", "--class-path"},
            paramLabel = "PATH",
            description = "Further JARs and folders, as for java. ccl4j itself is always there.")
    private @Nullable String classPath;

    @Option(
            names = {"-J", "--jvm-option"},
            paramLabel = "OPTION",
            description = "An option for each rank's JVM, such as -J-Xmx4g. May be repeated.")
    private List<String> jvmOptions = new ArrayList<>();

    @Parameters(index = "0", paramLabel = "PROGRAM", description = "Program.java, app.jar or a class name.")
    private String programName = "";

    @Parameters(index = "1..*", paramLabel = "ARG", description = "Passed to the program untouched.")
    private List<String> arguments = new ArrayList<>();

    @Override
    public Integer call() throws IOException {
        if (size < 1) throw new UsageException("-n must be at least 1, not " + size);
        ClassPath libraries = ClassPath.parse(classPath != null ? classPath : System.getenv("CLASSPATH"));
        try (URLClassLoader loader = libraries.plus(Program.jarOf(programName)).open()) {
            backends.check(BackendOptions.available(loader));
        }
        try (StopSignal signal = new StopSignal();
                Program program = Program.prepare(programName, libraries, jvmOptions);
                Store store = Store.host(LOOPBACK, 0)) {
            List<String> command = command(program);
            List<Map<String, String>> environments = IntStream.range(0, size)
                    .mapToObj(rank -> environment(rank, store.port()))
                    .toList();
            return new Job(backends.emulating()).run(command, environments, signal.received());
        }
    }

    private List<String> command(Program program) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(RankJvm.options());
        command.addAll(jvmOptions);
        command.addAll(List.of("-cp", program.classPath().toString(), program.mainClass()));
        command.addAll(arguments);
        return command;
    }

    private Map<String, String> environment(int rank, int port) {
        Map<String, String> variables = new HashMap<>(backends.environment());
        variables.put("RANK", String.valueOf(rank));
        variables.put("LOCAL_RANK", String.valueOf(rank));
        variables.put("WORLD_SIZE", String.valueOf(size));
        variables.put("LOCAL_WORLD_SIZE", String.valueOf(size));
        variables.put("MASTER_ADDR", LOOPBACK);
        variables.put("MASTER_PORT", String.valueOf(port));
        variables.put("CCL4J_EXTERNAL_STORE", "1");
        // Where HCCL's allow-list is on by default, it refuses every peer that is not in a file.
        variables.put("HCCL_WHITELIST_DISABLE", System.getenv().getOrDefault("HCCL_WHITELIST_DISABLE", "1"));
        return variables;
    }
}
