package io.ccl4j.transport.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/** Answers one client. The protocol has no error reply, so any fault closes the connection. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which ends the session
final class Session extends SimpleChannelInboundHandler<Command> {
    private final Channel channel;
    private final Table table;
    private final Table.Waiter waiter;

    /** Netty copies what it is given, so replies wait here, as references, for a client that reads slowly. */
    private final Queue<byte[]> outbox = new ArrayDeque<>();

    /** Commands that have been decoded but not run. They wait while a reply is unsent, so replies cannot pile up. */
    private final Queue<Command> inbox = new ArrayDeque<>();

    private final TransferTimeout timeout;
    private long added;
    private boolean closing;
    private boolean draining;

    Session(Channel channel, Table table, TransferTimeout timeout) {
        this.timeout = timeout;
        this.channel = channel;
        this.table = table;
        this.waiter = new Table.Waiter(() -> {
            replyReady(true);
            // Queued, since this client's next commands must not run in the middle of the command that woke it.
            channel.eventLoop().execute(this::drain);
        });
    }

    /** Takes no more requests, and closes the connection after sending the replies made so far. */
    void finish() {
        closing = true;
        inbox.clear();
        table.cancel(waiter);
        drain();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, Command command) {
        if (closing) return;
        inbox.add(command);
        drain();
    }

    private void serve(Command command) {
        long before = table.weight();
        if (command.opcode().mayGrow()) Quota.checkRoom(before, added, Command.weight(command.fields()));
        answer(command);
        added += table.weight() - before;
    }

    private void answer(Command command) {
        List<byte[]> fields = command.fields();
        switch (command.opcode()) {
            case VALIDATE -> {} // checked by the decoder
            case PING -> outbox.add(fields.getFirst());
            case SET, MULTI_SET -> {
                for (int i = 0; i < fields.size(); i += 2) table.set(text(fields.get(i)), fields.get(i + 1));
            }
            case GET, MULTI_GET -> keys(command).forEach(key -> replyBytes(table.get(key)));
            case APPEND -> table.append(key(command), fields.get(1));
            case COMPARE_SET -> replyBytes(table.compareSet(key(command), fields.get(1), fields.get(2)));
            case ADD -> replyLong(table.add(key(command), Field.toLong(fields.get(1))));
            case DELETE_KEY -> replyLong(table.delete(key(command)) ? 1 : 0);
            case CHECK -> replyReady(keys(command).stream().allMatch(table::has));
            case NUM_KEYS -> replyLong(table.keys().size());
            case LIST_KEYS -> {
                replyLong(table.keys().size());
                table.keys().forEach(key -> replyBytes(key.getBytes(ISO_8859_1)));
            }
            case WAIT -> table.await(keys(command), idleWaiter());
            case BARRIER -> table.arrive(key(command), Field.toLong(fields.get(1)), idleWaiter());
            case CANCEL_WAIT -> {
                table.cancel(waiter);
                replyReady(false);
            }
            case QUEUE_PUSH -> table.push(key(command), fields.get(1));
            case QUEUE_LEN -> replyLong(table.queueLength(key(command)));
            case QUEUE_POP -> {
                int length = table.queueLength(key(command));
                replyLong(length);
                if (length > 0) replyBytes(table.pop(key(command)));
            }
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        drain();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        timeout.cancel();
        table.cancel(waiter);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        finish();
        channel.close();
    }

    private Table.Waiter idleWaiter() {
        if (waiter.isWaiting()) throw new IllegalStateException("a connection carries one wait at a time");
        return waiter;
    }

    private void replyReady(boolean ready) {
        outbox.add(new byte[] {ready ? Opcode.READY : Opcode.NOT_READY});
    }

    private void replyLong(long value) {
        outbox.add(Field.int64(value));
    }

    private void replyBytes(byte[] value) {
        replyLong(value.length);
        outbox.add(value);
    }

    private void drain() {
        if (draining) return; // writing and flushing both report changes of writability
        draining = true;
        try {
            while (write() && !inbox.isEmpty()) serve(inbox.remove());
        } catch (RuntimeException refused) {
            inbox.clear();
            closing = true;
            channel.close();
        } finally {
            draining = false;
        }
        if (outbox.isEmpty() && channel.isWritable()) timeout.cancel();
        else timeout.start();
        // A closing session reads on: input left unread would reset the connection and lose the last replies.
        channel.config().setAutoRead(closing || outbox.isEmpty());
        if (closing && outbox.isEmpty()) {
            channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
        }
    }

    /** Returns whether Netty has taken every reply. */
    private boolean write() {
        while (!outbox.isEmpty() && channel.isWritable()) {
            channel.write(Unpooled.wrappedBuffer(outbox.remove()));
            if (outbox.isEmpty() || !channel.isWritable()) channel.flush();
        }
        return outbox.isEmpty();
    }

    private static String key(Command command) {
        return text(command.fields().getFirst());
    }

    private static List<String> keys(Command command) {
        return command.fields().stream().map(Session::text).toList();
    }

    /** Keys are opaque bytes, and Latin-1 maps those to characters one for one. */
    private static String text(byte[] key) {
        return new String(key, ISO_8859_1);
    }
}
