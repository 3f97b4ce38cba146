// A thread pool in C++, recorded with the scope guards.
//
//     c++ pool.cpp $(pkg-config --cflags --libs emberline) -pthread -o pool
//     emberline record -- ./pool
#include <emberline.hpp>

#include <condition_variable>
#include <cstdio>
#include <deque>
#include <future>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace
{

class result
{
  public:
    result(ember_task task, std::future<long> future) : task_(task), future_(std::move(future))
    {
    }

    long get()
    {
        {
            EMBER_SCOPED_WAIT(EMBER_JOIN, nullptr);
            future_.wait();
        }
        ember_task_join(task_, sizeof(long));
        return future_.get();
    }

  private:
    ember_task task_;
    std::future<long> future_;
};

class pool
{
  public:
    explicit pool(unsigned size)
    {
        while (threads_.size() < size)
            threads_.emplace_back([this] { work(); });
    }

    ~pool()
    {
        {
            const std::lock_guard<std::mutex> held(lock_);
            closing_ = true;
        }
        news_.notify_all();
        for (std::thread &thread : threads_)
            thread.join();
    }

    // Takes its caller's site, so that reports name that line and not this one.
    template <typename Function> result submit(ember_site site, Function function)
    {
        const ember_task task = ember_task_spawn(site);
        std::packaged_task<long()> job([task, function] {
            const ember::task_scope running(task);
            return function();
        });
        result made(task, job.get_future());
        {
            const std::lock_guard<std::mutex> held(lock_);
            jobs_.push_back(std::move(job));
        }
        news_.notify_one();
        return made;
    }

  private:
    // Returns an empty job once the pool is closing and has no more.
    std::packaged_task<long()> next_job()
    {
        std::unique_lock<std::mutex> held(lock_);
        while (jobs_.empty()) {
            if (closing_)
                return {};
            const ember::idle_scope idle;
            news_.wait(held);
        }
        std::packaged_task<long()> job = std::move(jobs_.front());
        jobs_.pop_front();
        return job;
    }

    void work()
    {
        const ember::worker_scope worker;
        for (auto job = next_job(); job.valid(); job = next_job())
            job();
    }

    std::mutex lock_;
    std::condition_variable news_;
    std::deque<std::packaged_task<long()>> jobs_;
    bool closing_ = false;
    std::vector<std::thread> threads_;
};

long collatz_steps(long number)
{
    EMBER_SCOPED_SPAN("count steps");
    if (number < 1)
        throw std::domain_error("it never reaches 1");
    long steps = 0;
    for (; number != 1; steps++)
        number = number % 2 == 0 ? number / 2 : 3 * number + 1;
    return steps;
}

} // namespace

int main()
{
    pool workers(2);
    std::vector<result> results;
    for (long number = 0; number < 10; number++)
        results.push_back(
            workers.submit(EMBER_SITE("collatz"), [number] { return collatz_steps(number); }));

    // The first job throws, and its guards still end its span and its task.
    for (size_t number = 0; number < results.size(); number++) {
        try {
            std::printf("%zu: %ld steps\n", number, results[number].get());
        } catch (const std::exception &error) {
            std::printf("%zu: %s\n", number, error.what());
        }
    }
}
