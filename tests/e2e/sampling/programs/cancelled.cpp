/* Cancels threads that are blocked in the middle of a long write. Fails unless the destructors of
 * each have run. */
#include <chrono>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace
{

constexpr int PIPE_BYTES = 1 << 20;
char block[2 * PIPE_BYTES];
int ends[2];
int destroyed;

struct counted {
    ~counted()
    {
        destroyed++;
    }
};

/* It works first, so that a sample is due. Filling the pipe then takes long enough to meet one. */
void *write_too_much(void *unused)
{
    const counted guard;
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
    while (std::chrono::steady_clock::now() < end)
        continue;
    while (write(ends[1], block, sizeof block) > 0)
        continue;
    return unused;
}

} // namespace

int main()
{
    for (int round = 1; round <= 50; round++) {
        pthread_t thread;
        if (pipe(ends) != 0)
            return 2;
        fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
        pthread_create(&thread, nullptr, write_too_much, nullptr);
        for (int held = 0; held < fcntl(ends[1], F_GETPIPE_SZ); ioctl(ends[0], FIONREAD, &held))
            usleep(3000);
        pthread_cancel(thread);
        pthread_join(thread, nullptr);
        close(ends[0]);
        close(ends[1]);
        if (destroyed != round)
            return 1;
    }
    return 0;
}
