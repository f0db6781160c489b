import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;

/** Rank 1 sends a FRACTAL_NZ tensor, and rank 0 receives its values into a plain one. */
class SendRecv {
    void main() {
        try (ProcessGroup world = ProcessGroup.init();
                Tensor plain = world.device().tensor(new float[] {1, 2, 3, world.rank()}, 2, 2);
                Tensor blocked = plain.toFormat(Format.FRACTAL_NZ)) {
            if (world.rank() == 1) {
                world.send(blocked, 0);
                IO.println("sent " + blocked);
            } else if (world.rank() == 0) {
                world.recv(plain, 1);
                IO.println("received " + plain);
            }
        }
    }
}
