// Scenes SCENE: threads that wait for each other in known ways, and a heap that is collected.
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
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
        if (args[0].equals("waits"))
            waits();
        else
            collect();
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
    }
}
