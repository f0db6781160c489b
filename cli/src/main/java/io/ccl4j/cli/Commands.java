package io.ccl4j.cli;

import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;

/** The full syntax of the command line, with its help and its messages. */
@Command(
        name = "ccl4j",
        description = "Collective communication for the JVM.",
        subcommands = {
            RunCommand.class,
            StatusCommand.class,
            DoctorCommand.class,
            ConformanceCommand.class,
            BenchCommand.class,
            CacheCommand.class,
            EmulatorCommand.class
        },
        mixinStandardHelpOptions = true,
        versionProvider = Commands.Version.class,
        sortOptions = false,
        scope = ScopeType.INHERIT)
final class Commands {
    private Commands() {}

    /** Runs the command that the arguments name, and returns its exit status. */
    static int execute(String[] args) {
        return parser().execute(args);
    }

    static CommandLine parser() {
        CommandLine command = new CommandLine(new Commands())
                // These two settings pass all arguments after the program's name to the program unchanged.
                .setExpandAtFiles(false)
                .setStopAtPositional(true)
                .setParameterExceptionHandler((e, _) -> explainSyntax(e))
                .setExecutionExceptionHandler((e, _, _) -> Main.explainFailure(e));
        Objects.requireNonNull(command.getSubcommands().get("bench")).setStopAtPositional(false);
        CommandLine emulator = Objects.requireNonNull(command.getSubcommands().get("emulator"));
        Objects.requireNonNull(emulator.getSubcommands().get("install")).setStopAtPositional(false);
        return command;
    }

    private static int explainSyntax(ParameterException e) {
        CommandLine command = e.getCommandLine();
        Main.printMessage(String.valueOf(e.getMessage()));
        if (!command.getSubcommands().isEmpty()) command.usage(System.err);
        else System.err.printf("See '%s --help'.%n", command.getCommandSpec().qualifiedName());
        return Main.BAD_USAGE;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Main.class.getPackage().getImplementationVersion();
            return new String[] {"ccl4j " + Objects.requireNonNullElse(version, "(version unknown)")};
        }
    }
}
