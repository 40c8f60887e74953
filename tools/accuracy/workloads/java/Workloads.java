// Usage: java shop.Workloads WORKLOAD SECONDS [fixed] [moving]
//
// Two threads run one workload, or with "fixed" its twin, until they have run side by side for
// SECONDS. With "moving", the data stays in the young generation, which is collected many times a
// second. Java cannot place an object, so each workload takes turns between two pairs, of which at
// least one lies on one line.
package shop;

import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

class Hits { volatile long hits; }
class Stats extends Hits { volatile long misses; }
class HitsPadding extends Hits { long p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14; }
class PaddedStats extends HitsPadding { volatile long misses; }
class Session { volatile long requests; }
class Totals { static volatile int sent, received; }
class SentTotal { static volatile int sent; static long p0, p1, p2, p3, p4, p5, p6, p7; }
class ReceivedTotal { static volatile int received; static long p0, p1, p2, p3, p4, p5, p6, p7; }
class Account { long balance; }
class Slot { Object last; }
interface Priced {}
interface Stocked {}
class Item implements Priced, Stocked {}
class Coupon implements Priced, Stocked {}

public class Workloads {
    static final int BATCH = 2000;
    // In objects or elements: far enough for any of them to lie on lines of their own.
    static final int FAR = 32;
    // A tick is 2^19 ns. The last comes after 34 s, which ends the run in any case.
    static final int TICK_SHIFT = 19, TICKS = 1 << 16;
    static boolean fixed;
    static volatile Workload current;
    static volatile boolean stop;
    static volatile Object garbage;

    interface Workload { void run(int thread, int turn); }

    // Thread 0 uses the middle one of three neighbours, and thread 1 the others in turn.
    static int neighbour(int thread, int turn) {
        return 2 * FAR + (thread == 0 ? 0 : (2 * turn - 1) * (fixed ? FAR : 1));
    }

    static class Fields implements Workload {
        final Stats[] plain = { new Stats(), new Stats() };
        final PaddedStats padded = new PaddedStats();

        static void hit(Hits stats) { for (int i = 0; i < BATCH; i++) stats.hits++; }
        static void miss(Stats stats) { for (int i = 0; i < BATCH; i++) stats.misses++; }
        static void miss(PaddedStats stats) { for (int i = 0; i < BATCH; i++) stats.misses++; }

        public void run(int thread, int turn) {
            if (thread == 0) hit(fixed ? padded : plain[turn]);
            else if (fixed) miss(padded);
            else miss(plain[turn]);
        }
    }

    static class Neighbours implements Workload {
        final Session[] sessions = new Session[4 * FAR];
        { for (int i = 0; i < sessions.length; i++) sessions[i] = new Session(); }

        static void serve(Session session) { for (int i = 0; i < BATCH; i++) session.requests++; }

        public void run(int thread, int turn) { serve(sessions[neighbour(thread, turn)]); }
    }

    static class Slots implements Workload {
        // Far from the array's header, which every access reads for its length.
        static final int FIRST = 500;
        static final java.lang.invoke.VarHandle SLOT =
            java.lang.invoke.MethodHandles.arrayElementVarHandle(long[].class);
        final long[] counts = new long[1024];

        static void count(long[] counts, int slot) {
            for (int i = 0; i < BATCH; i++) SLOT.setVolatile(counts, slot, counts[slot] + 1);
        }

        public void run(int thread, int turn) { count(counts, FIRST + neighbour(thread, turn)); }
    }

    static class Atomics implements Workload {
        final AtomicLong[] cells = new AtomicLong[4 * FAR];
        { for (int i = 0; i < cells.length; i++) cells[i] = new AtomicLong(); }

        static void add(AtomicLong cell) { for (int i = 0; i < BATCH; i++) cell.incrementAndGet(); }

        public void run(int thread, int turn) { add(cells[neighbour(thread, turn)]); }
    }

    static class Statics implements Workload {
        static void send() { for (int i = 0; i < BATCH; i++) if (fixed) SentTotal.sent++; else Totals.sent++; }
        static void receive() {
            for (int i = 0; i < BATCH; i++) if (fixed) ReceivedTotal.received++; else Totals.received++;
        }

        public void run(int thread, int turn) { if (thread == 0) send(); else receive(); }
    }

    // The objects are 2 KB apart, so only their cards share a line. The twin is a flag of the JVM.
    static class Cards implements Workload {
        final Slot[] slots = new Slot[3];
        final byte[][] gaps = new byte[3][];
        { for (int i = 0; i < 3; i++) { slots[i] = new Slot(); gaps[i] = new byte[2048]; } }

        // The read of `stop` keeps the JIT from merging the stores.
        static void remember(Slot slot) { for (int i = 0; i < 8 * BATCH && !stop; i++) slot.last = slot; }

        public void run(int thread, int turn) { remember(slots[thread == 0 ? 1 : 2 * turn]); }
    }

    static class Counter implements Workload {
        final AtomicLong total = new AtomicLong();
        final LongAdder adder = new LongAdder();

        static void add(AtomicLong total) { for (int i = 0; i < BATCH; i++) total.incrementAndGet(); }
        static void add(LongAdder total) { for (int i = 0; i < BATCH; i++) total.increment(); }

        public void run(int thread, int turn) { if (fixed) add(adder); else add(total); }
    }

    static class Locks implements Workload {
        final Account[] accounts = new Account[4 * FAR];
        { for (int i = 0; i < accounts.length; i++) accounts[i] = new Account(); }

        static void deposit(Account[] accounts, int which) {
            for (int i = 0; i < BATCH; i++) {
                Account account = accounts[which];
                synchronized (account) { account.balance++; }
            }
        }

        public void run(int thread, int turn) { deposit(accounts, FAR + (fixed ? thread * FAR : 0)); }
    }

    // Up to JDK 22, each check for another interface than the last rewrites a cache in the class.
    static class Supertypes implements Workload {
        final Object[] shared = { new Item(), new Item() }, own = { new Coupon(), new Coupon() };
        static { for (Object each : new Object[] { "", 1, 1L, 1.0 }) for (int i = 0; i < 9; i++) check(new Object[] { each, each }); }

        static int check(Object[] items) {
            int found = 0;
            for (int i = 0; i < BATCH; i++)
                found += (items[i & 1] instanceof Priced ? 1 : 0) + (items[~i & 1] instanceof Stocked ? 1 : 0);
            return found;
        }

        public void run(int thread, int turn) { if (check(fixed && thread == 1 ? own : shared) < 0) stop = true; }
    }

    static Workload create(String name) {
        switch (name) {
        case "fields": return new Fields();
        case "neighbours": return new Neighbours();
        case "slots": return new Slots();
        case "atomics": return new Atomics();
        case "statics": return new Statics();
        case "cards": return new Cards();
        case "counter": return new Counter();
        case "locks": return new Locks();
        case "supertypes": return new Supertypes();
        default: throw new IllegalArgumentException("no workload is called " + name);
        }
    }

    static long collections() {
        long count = 0;
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) count += collector.getCollectionCount();
        return count;
    }

    static int tickSince(long start) { return (int) (System.nanoTime() - start >> TICK_SHIFT); }

    public static void main(String[] args) throws InterruptedException {
        var words = java.util.List.of(args);
        boolean moving = words.contains("moving");
        long[] batches = new long[2];
        boolean[][] ran = new boolean[2][TICKS];
        Thread[] threads = new Thread[2];

        fixed = words.contains("fixed");
        current = create(args[0]);

        long start = System.nanoTime();
        for (int i = 0; i < 2; i++) {
            int thread = i;
            threads[i] = new Thread(() -> {
                long count = 0;
                boolean[] own = ran[thread];
                for (int tick; !stop && (tick = tickSince(start)) < TICKS; count++) {
                    own[tick] = true;
                    current.run(thread, tick >> 8 & 1);
                }
                batches[thread] = count;
            }, "worker-" + i);
            threads[i].start();
        }
        System.out.println("started");

        double seconds = Double.parseDouble(args[1]);
        long wanted = (long) (seconds * 1e9) >> TICK_SHIFT;
        for (int round = 1, tick = 0; wanted > 0 && tickSince(start) < TICKS; round++) {
            Thread.sleep(25);
            // The latest ticks are left alone, so that this thread shares no line with the others.
            for (int end = Math.min(tickSince(start), TICKS) - 80; tick < end; tick++)
                if (ran[0][tick] && ran[1][tick] && ran[0][tick + 1] && ran[1][tick + 1]) wanted--;
            // A young generation of 2 MB is full after this. An object leaves it at the age of 15.
            for (int i = 0; moving && i < 32; i++) garbage = new byte[65536];
            if (moving && round % 6 == 0) current = create(args[0]);
        }
        stop = true;
        for (Thread thread : threads) thread.join();
        System.out.println("rate " + (batches[0] + batches[1]) * BATCH * 1e9 / (System.nanoTime() - start));
        if (wanted > 0) System.out.println("starved");
        if (moving) System.out.println("collections " + collections());
    }
}
