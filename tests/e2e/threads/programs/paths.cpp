// More ways to one call than a thread remembers, all at the same depth of stack.
#include <chrono>
#include <thread>
#include <utility>

template <int N> void rest()
{
    std::this_thread::sleep_for(std::chrono::microseconds(1)); /* @rest */
}

// Calls rest<1> once, rest<2> twice, and so on.
template <int... N> void rest_in_turns(std::integer_sequence<int, N...>)
{
    for (int round = 0; round < int(sizeof...(N)); round++)
        ((round <= N ? rest<N + 1>() : void()), ...);
}

int main()
{
    rest_in_turns(std::make_integer_sequence<int, 40>());
}
