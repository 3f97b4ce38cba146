// The standard library's threads, whose calls reach pthreads from system headers and libraries.
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

namespace shop
{
class Till
{
    std::mutex mutex;
    std::condition_variable opened;
    std::promise<void> arrived;
    bool is_open = false;

  public:
    void queue()
    {
        std::unique_lock<std::mutex> lock(mutex);
        arrived.set_value();
        opened.wait(lock, [this] { return is_open; }); /* @wait */
    }

    void open()
    {
        arrived.get_future().wait();
        const std::lock_guard<std::mutex> lock(mutex);
        is_open = true;
        opened.notify_one(); /* @notify */
    }
};
} // namespace shop

int main()
{
    shop::Till till;
    std::thread customer([&till] { till.queue(); });           /* @create */
    std::this_thread::sleep_for(std::chrono::milliseconds(5)); /* @sleep */
    till.open();
    customer.join(); /* @join */
}
