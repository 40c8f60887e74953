// Two threads each rotate a queue of their own. Every reference that is stored marks a card.
import java.util.ArrayDeque;

public class Queues {
    static final int LENGTH = 256, TURNS = 600_000_000;

    static void rotate(ArrayDeque<Object> queue) {
        for (int turn = 0; turn < TURNS; turn++)
            queue.addLast(queue.pollFirst());
    }

    public static void main(String[] arguments) {
        for (int worker = 0; worker < 2; worker++) {
            ArrayDeque<Object> queue = new ArrayDeque<>(2 * LENGTH);

            while (queue.size() < LENGTH)
                queue.add(new Object());
            new Thread(() -> rotate(queue)).start();
        }
    }
}
