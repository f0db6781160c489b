package io.ccl4j.internal.device;

import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A step whose messages all travel over host links.
 *
 * @param connects whether the group's communicator is then made
 */
record Meeting(List<Integer> partners, Supplier<Task> messages, boolean connects) implements Primitive {
    @Override
    public Task agree() {
        return messages.get();
    }

    @Override
    public boolean isEmpty() {
        return !connects;
    }

    @Override
    public List<View> views() {
        return List.of();
    }

    @Override
    public Object kind() {
        return Meeting.class;
    }

    @Override
    public Consumer<Communicator> stage(Staging staging, StreamWork work) {
        // Every step connects before it queues anything.
        return _ -> {};
    }
}
