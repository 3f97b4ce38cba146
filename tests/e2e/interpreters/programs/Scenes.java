// Scenes SCENE: threads that wait for each other or compute in known ways, and a heap that is
// collected.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

class Scenes {
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final CountDownLatch latch = new CountDownLatch(1);

    static void nap() {
        try {
            Thread.sleep(200);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void enter() {
        synchronized (monitor) { // the monitor
            latch.countDown();
        }
    }

    static void acquire() {
        lock.lock(); // the lock
        lock.unlock();
    }

    static void waits() throws InterruptedException {
        Thread entering = new Thread(Scenes::enter), acquiring = new Thread(Scenes::acquire);
        lock.lock();
        synchronized (monitor) {
            entering.start();
            acquiring.start();
            while (entering.getState() != Thread.State.BLOCKED || !lock.hasQueuedThreads())
                Thread.yield();
            nap();
        }
        lock.unlock();
        latch.await();
        acquiring.join();
    }

    static void collect() {
        List<int[]> kept = new ArrayList<>();
        for (int i = 0; i < 1_500_000; i++)
            kept.add(new int[4]);
        System.gc();
        System.out.println(kept.size());
    }

    public static void main(String[] args) throws InterruptedException {
        switch (args[0]) {
            case "waits" -> waits();
            case "collect" -> collect();
            case "compute" -> compute(ManagementFactory.getThreadMXBean());
            case "descend" -> descend(2000);
            case "contend" -> contend();
            case "count" -> count();
            default -> throw new AssertionError(args[0]);
        }
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
    }

    static volatile long result;
    static final AtomicLong counter = new AtomicLong();

    static long mix(long x, int count) {
        for (int i = 0; i < count; i++) x = (x ^ x >>> 31) * 0x9e3779b97f4a7c15L + i; // the loop
        return x;
    }

    static long heavy(long x) {
        return mix(x, 30_000); // three quarters
    }

    static long light(long x) {
        return mix(x, 10_000); // one quarter
    }

    static void compute(ThreadMXBean clock) {
        long end = clock.getCurrentThreadCpuTime() + 400_000_000;
        while (clock.getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 20; i++)
                result = light(heavy(result));
    }

    static void descend(int depth) {
        if (depth == 0)
            compute(ManagementFactory.getThreadMXBean());
        else
            descend(depth - 1);
    }

    static void add() {
        for (int i = 0; i < 15_000_000; i++)
            counter.addAndGet(i); // the shared counter
    }

    static void count() throws InterruptedException {
        Thread other = new Thread(Scenes::add);
        other.start();
        add();
        other.join();
    }

    static void takeTurns() {
        for (int i = 0; i < 1_000_000; i++)
            synchronized (monitor) { // the busy monitor
                result++;
            }
    }

    static void contend() throws InterruptedException {
        Thread other = new Thread(Scenes::takeTurns);
        other.start();
        takeTurns();
        other.join();
    }
}
