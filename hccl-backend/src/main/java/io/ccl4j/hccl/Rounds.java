package io.ccl4j.hccl;

import io.ccl4j.spi.Communicator.Message;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Cuts a batch into rounds, none of which sends to a rank twice or receives from it twice. */
final class Rounds {
    private record Direction(boolean isSend, int peer) {}

    private Rounds() {}

    /** Round k has the k-th message of each direction. Both ends put a message in the same round, so none can deadlock. */
    static List<List<Message>> of(List<Message> batch) {
        List<List<Message>> rounds = new ArrayList<>();
        Map<Direction, Integer> seen = new HashMap<>();
        for (Message message : batch) {
            int round = seen.merge(new Direction(message.isSend(), message.peer()), 1, Integer::sum) - 1;
            if (round == rounds.size()) rounds.add(new ArrayList<>());
            rounds.get(round).add(message);
        }
        return rounds;
    }
}
