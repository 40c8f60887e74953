#include <atomic>
#include <ctime>

namespace shop
{
template <typename T> struct till {
	std::atomic<T> total;

	__attribute__((noinline)) void ring(int times)
	{
		for (int i = 0; i < times; i++)
			total.fetch_add(1); /* HOT */
	}
};
} // namespace shop

int main(int argc, char **)
{
	static shop::till<long> till;

	while (std::clock() < CLOCKS_PER_SEC / 8)
		till.ring(10000 * argc);
}
