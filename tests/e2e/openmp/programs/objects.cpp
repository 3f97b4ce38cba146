// Every copy that a task gets must be made once, lie where its type wants, and be destroyed.
#include <atomic>
#include <cstdint>
#include <cstdio>

namespace
{

std::atomic<int> alive, misplaced, sum;

class alignas(16) Object
{
    const Object *self = this;
    int value = 5;

  public:
    Object()
    {
        alive++;
    }
    Object(const Object &other) : value(other.value)
    {
        alive++;
    }
    ~Object()
    {
        alive--;
    }

    void use() const
    {
        const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
        misplaced += self != this || address % alignof(Object) != 0;
        sum += value;
    }
};

} // namespace

int main()
{
#pragma omp parallel
#pragma omp single
    {
        Object object;
        for (int i = 0; i < 300; i++) {
#pragma omp task firstprivate(object) /* at:task */
            object.use();
        }
#pragma omp taskloop firstprivate(object) num_tasks(4)
        for (int i = 0; i < 100; i++)
            object.use();
    }
    std::printf("%d %d %d\n", sum.load(), alive.load(), misplaced.load());
}
