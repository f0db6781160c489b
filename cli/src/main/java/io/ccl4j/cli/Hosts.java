package io.ccl4j.cli;

import io.ccl4j.Store;
import java.util.concurrent.CompletableFuture;

/** The hosts of a job, as the launcher on one of them sees them, and the store through which their ranks meet. */
sealed interface Hosts extends AutoCloseable permits Hosts.One, SeveralHosts {
    Store store();

    /** The name or address by which this host's ranks call the store. */
    String master();

    /** The number of this host's first rank. */
    int firstRank();

    /** The number of ranks on all hosts. */
    int size();

    /** Gives a reason if another host ends the job. It fails if the store is lost. */
    CompletableFuture<String> stopped();

    /** Tells the other hosts to end the job. */
    void stopOthers(String reason);

    /** Reports how this host's ranks have ended, and returns the command's exit status. */
    int finish(int status);

    @Override
    void close();

    /** A job whose ranks are all here, with a store on a free loopback port. */
    record One(Store store, int size) implements Hosts {
        private static final String LOOPBACK = "127.0.0.1";

        One(int size) {
            this(Store.host(LOOPBACK, 0), size);
        }

        @Override
        public String master() {
            return LOOPBACK;
        }

        @Override
        public int firstRank() {
            return 0;
        }

        @Override
        public CompletableFuture<String> stopped() {
            return new CompletableFuture<>();
        }

        @Override
        public void stopOthers(String reason) {}

        @Override
        public int finish(int status) {
            return status;
        }

        @Override
        public void close() {
            store.close();
        }
    }
}
