// Locks and barriers that libraries and programs build from futexes, semaphores and conditions.
// In each round the main thread holds the other up until that one is asleep.
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <fstream>
#include <glib.h>
#include <latch>
#include <mutex>
#include <semaphore.h>
#include <string>
#include <thread>
#include <unistd.h>

static std::atomic<pid_t> waiter;
static std::thread other;

static bool waiter_is_asleep()
{
    std::string stat;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(waiter) + "/stat"), stat);
    return stat.find(") S") != std::string::npos;
}

template <typename Call> static void start_waiter(Call call)
{
    if (other.joinable())
        other.join();
    waiter = 0;
    other = std::thread([call] {
        waiter = gettid();
        call();
    });
    for (int looks = 0; looks < 3; looks = waiter_is_asleep() ? looks + 1 : 0)
        usleep(1000);
}

static GMutex glib_mutex;
static std::barrier<> barrier(2); // NOLINT(cert-err58-cpp): to throw is to fail the test
static std::latch latch(2);
static std::once_flag once;
static sem_t guard, items;

class Barrier
{
    std::mutex mutex;
    std::condition_variable all_came;
    int count = 0;

  public:
    void wait()
    {
        std::unique_lock<std::mutex> lock(mutex);
        if (++count == 2)
            all_came.notify_all();
        all_came.wait(lock, [this] { return count == 2; }); /* @own */
    }
};

int main()
{
    g_mutex_lock(&glib_mutex);
    start_waiter([] { g_mutex_lock(&glib_mutex); }); /* @glib */
    g_mutex_unlock(&glib_mutex);

    start_waiter([] { barrier.arrive_and_wait(); }); /* @barrier */
    barrier.arrive_and_wait();

    start_waiter([] { latch.wait(); }); /* @latch */
    latch.count_down(2);

    static Barrier own;
    start_waiter([] { own.wait(); });
    own.wait();

    std::call_once(once, [] {
        start_waiter([] { std::call_once(once, [] {}); }); /* @once */
    });

    sem_init(&guard, 0, 1);
    sem_wait(&guard);
    sem_post(&guard);
    sem_wait(&guard);
    start_waiter([] { sem_wait(&guard); }); /* @guard */
    sem_post(&guard);

    // A worker that takes an item and adds another looks like a lock's holder, but for the first
    // post.
    sem_init(&items, 0, 0);
    sem_post(&items);
    sem_wait(&items);
    sem_post(&items);
    sem_wait(&items);
    start_waiter([] { sem_wait(&items); }); /* @items */
    sem_post(&items);
    other.join();
}
