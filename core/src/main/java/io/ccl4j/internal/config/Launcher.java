package io.ccl4j.internal.config;

import static java.util.stream.Collectors.toCollection;

import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The launchers that have their own names for {@code RANK} and the rest, which torchrun and {@code ccl4j run} set.
 * Launchers nest, so they are listed from the innermost outwards.
 */
enum Launcher {
    ASCEND_SCRIPT("RANK_ID", "RANK_SIZE") {
        // The script names a device, which serves as a local rank does: a rank table overrules it.
        @Override
        OptionalInt localRank(Options settings) {
            OptionalInt device = settings.number("DEVICE_ID", 0, Integer.MAX_VALUE);
            OptionalInt other = settings.number("ASCEND_DEVICE_ID", 0, Integer.MAX_VALUE);
            if (device.isPresent() && other.isPresent() && !device.equals(other)) {
                throw new IllegalArgumentException(settings.quote("DEVICE_ID") + " contradicts "
                        + settings.quote("ASCEND_DEVICE_ID") + "; set one of them, or both alike");
            }
            return device.isPresent() ? device : other;
        }

        // Hosts may keep the table under different names, and save it in different ways and orders, but the same
        // numbers occur in it.
        @Override
        Optional<String> job(Options settings) {
            return RankTableFile.await(settings)
                    .map(text -> Stream.of(text.split("\\D+", -1))
                            .filter(digits -> !digits.isEmpty())
                            .map(BigInteger::new)
                            .collect(toCollection(TreeSet::new))
                            .toString());
        }
    },

    OPEN_MPI("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE") {
        @Override
        OptionalInt localRank(Options settings) {
            return below(localSize(settings), "OMPI_COMM_WORLD_LOCAL_RANK", settings);
        }

        @Override
        OptionalInt localSize(Options settings) {
            return settings.number("OMPI_COMM_WORLD_LOCAL_SIZE", 1, Integer.MAX_VALUE);
        }

        @Override
        Optional<String> likelyFirstHost(Options settings) {
            return SlurmLists.firstHostOfJob(settings);
        }

        @Override
        Optional<String> job(Options settings) {
            return settings.get("PMIX_NAMESPACE");
        }
    },
    /** MPICH and Intel MPI. */
    PMI("PMI_RANK", "PMI_SIZE") {
        @Override
        OptionalInt localRank(Options settings) {
            return below(localSize(settings), "MPI_LOCALRANKID", settings);
        }

        @Override
        OptionalInt localSize(Options settings) {
            return settings.number("MPI_LOCALNRANKS", 1, Integer.MAX_VALUE);
        }

        @Override
        Optional<String> likelyFirstHost(Options settings) {
            return SlurmLists.firstHostOfJob(settings);
        }
    },
    /** A batch script has SLURM_NTASKS too, though it is only one process, so the size of the step comes first. */
    SLURM("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS") {
        @Override
        OptionalInt localRank(Options settings) {
            return below(localSize(settings), "SLURM_LOCALID", settings);
        }

        @Override
        OptionalInt localSize(Options settings) {
            return SlurmLists.tasksOnThisNode(settings);
        }

        @Override
        Optional<String> firstHost(Options settings) {
            return SlurmLists.firstHost(settings);
        }

        @Override
        Optional<String> job(Options settings) {
            return settings.get("SLURM_JOB_ID")
                    .map(job -> job + "." + settings.get("SLURM_STEP_ID").orElse(""));
        }
    },
    /** An indexed job, whose pods are not told how many they are. */
    KUBERNETES("JOB_COMPLETION_INDEX", Options.SIZE);

    private final String rankName;

    @SuppressWarnings("ImmutableEnumChecker") // made by List.of
    private final List<String> sizeNames;

    Launcher(String rankName, String... sizeNames) {
        this.rankName = rankName;
        this.sizeNames = List.of(sizeNames);
    }

    String rankName() {
        return rankName;
    }

    /** The first variable for the size that is set, or else the one that should be. */
    String sizeName(Options settings) {
        return sizeNames.stream().filter(settings::has).findFirst().orElse(sizeNames.getFirst());
    }

    /** Whether this launcher's own variables give both a rank and a size. */
    boolean givesRankAndSize(Options settings) {
        return this != KUBERNETES && settings.has(rankName) && settings.has(sizeNames.getFirst());
    }

    OptionalInt localRank(Options settings) {
        return OptionalInt.empty();
    }

    OptionalInt localSize(Options settings) {
        return OptionalInt.empty();
    }

    /** The host of rank 0. */
    Optional<String> firstHost(Options settings) {
        return Optional.empty();
    }

    /** Where this launcher puts rank 0 unless it is told otherwise. */
    Optional<String> likelyFirstHost(Options settings) {
        return Optional.empty();
    }

    /** Text that all ranks of a job have, and that tells it from other jobs on its hosts. */
    Optional<String> job(Options settings) {
        return Optional.empty();
    }

    private static OptionalInt below(OptionalInt count, String name, Options settings) {
        return settings.number(name, 0, count.isPresent() ? count.getAsInt() - 1 : Integer.MAX_VALUE);
    }
}
