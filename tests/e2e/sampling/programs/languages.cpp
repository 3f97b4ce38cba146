// A method of a template, called through std::thread.
#include <thread>

#include "burn.h"

namespace shop
{
template <typename Coin> struct Till {
    SEPARATE void count()
    {
        BURN_MS(200);
    }
};
} // namespace shop

int main()
{
    shop::Till<int> till;
    std::thread([&] { till.count(); }).join();
}
