// C++: the standard library's threads, objects in tasks, exceptions, and the guards of the C API.
#include <cassert>
#include <condition_variable>
#include <emberline.hpp>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

int totals[4];

static int table_size()
{
    static const std::vector<int> table(100);
    return static_cast<int>(table.size());
}

__attribute__((noinline)) static void fill(int *items, int count)
{
    for (int i = 0; i < count; i++)
        items[i] = i;
    if (count == 3)
        throw count;
}

static void threads()
{
    auto shared = std::make_shared<std::vector<int>>(2);
    std::promise<int> promise;
    std::once_flag once;
    int set_once = 0, seen = 0;
    std::thread other([&, shared] {
        std::call_once(once, [&] { set_once = table_size(); });
        seen = set_once;
        promise.set_value((*shared)[0] = 1);
        totals[0] = 1; // races: after_the_promise
    });
    std::call_once(once, [&] { set_once = table_size(); });
    assert(promise.get_future().get() == (*shared)[0] && seen == 100);
    totals[0] = 2; // races: after_the_promise
    shared.reset();
    other.join();
    assert(std::async(std::launch::async, [&] { return ++seen; }).get() == 101);
}

static void tasks()
{
    std::vector<int> items(10);
    auto shared = std::make_shared<int>(1);
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 8; i++) {
#pragma omp task firstprivate(items, shared)
        {
            thread_local std::vector<int> scratch(16);
            fill(scratch.data(), 16);
            try {
                fill(items.data(), i);
            } catch (int) {
                assert(*shared == 1);
            }
            totals[1] += i; // races alone
        }
        items[0] = i;
    }
}

// Each copy that is made for a task is destroyed, though most of the tasks are cancelled.
static void cancelled_tasks()
{
    auto shared = std::make_shared<int>(1);
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    for (int i = 0; i < 50; i++) {
#pragma omp task firstprivate(shared)
        {
#pragma omp cancel taskgroup if (*shared == 1)
        }
    }
    assert(shared.use_count() == 1);
}

__attribute__((noinline)) static void body()
{
    int local[2];
    fill(local, 2);
}

static void guarded_tasks()
{
    const ember_task all[] = {EMBER_SPAWN("first"), EMBER_SPAWN("second")};
    for (ember_task task : all) {
        ember::task_scope running(task);
        body();
    }
}

int main() // NOLINT(bugprone-exception-escape)
{
    threads();
    tasks();
    cancelled_tasks();
    guarded_tasks();
}
